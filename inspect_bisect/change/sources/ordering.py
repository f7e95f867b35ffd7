"""Settings compared as a model sees them. It fills in a schema's fields in the order in which they are written."""

from typing import Any


def differ(one: Any, other: Any) -> bool:
    return bool(one != other) or is_reordered(one, other)


def is_reordered(one: Any, other: Any) -> bool:
    """Whether the keys that two values share stand in another order, at any depth."""
    if isinstance(one, list) and isinstance(other, list):
        return any(map(is_reordered, one, other))
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return False
    shared = [key for key in one if key in other]
    return shared != [key for key in other if key in one] or any(is_reordered(one[key], other[key]) for key in shared)

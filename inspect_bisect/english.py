"""Counts and lists in words, for results and for errors."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listing(items: Iterable[object], limit: int = 12) -> str:
    """Such as `3, 7 and 9`."""
    names = [str(item) for item in items]
    if len(names) > limit:
        names[limit:] = [f"{len(names) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def named(noun: str, ids: Iterable[object]) -> str:
    """Such as `hunk 3` or `hunks 3 and 7`."""
    names = list(ids)
    return f"{noun}{'s' * (len(names) != 1)} {listing(names)}"


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))

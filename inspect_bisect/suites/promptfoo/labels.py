"""Labels, by which prompts and providers are told apart and picked."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from .documents import as_list


def distinct(labels: list[str]) -> list[str]:
    """The labels, with `:1`, `:2` and so on after those that repeat."""
    totals, seen = Counter(labels), Counter[str]()
    numbered = []
    for label in labels:
        seen[label] += 1
        numbered.append(f"{label}:{seen[label]}" if totals[label] > 1 else label)
    return numbered


def picks(references: Any, names: Iterable[str]) -> bool:
    """Whether a filter lets one of the names through. `a` also picks `a:b`, and `a*` all that start with `a`."""
    return references is None or any(
        name == reference or name.startswith(reference[:-1] if reference.endswith("*") else f"{reference}:")
        for name in names
        for reference in map(str, as_list(references))
    )

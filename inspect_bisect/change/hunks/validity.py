"""Try subsets, and merge the edits that turn out to be invalid apart.

The differ and the known dependencies already keep nearly every subset valid. This catches what only a parser can tell.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from .template import Template, render

# What is wrong with a text: a message by the name of the property that it lacks.
Faults = Mapping[str, str]
Group = list[int]
_IsValid = Callable[[set[int]], bool]

# Looking for the least that must be merged may cost this many times the trials. After that, everything is merged.
_PATIENCE = 40


@dataclass
class Validator:
    """Checks that a file or a string stays as valid as its two versions, whichever of its edits are applied."""

    label: str
    template: Template
    find_faults: Callable[[str], Faults]
    edits: range

    def problem(self, applied: set[int]) -> str | None:
        """Say what is wrong when these edits are applied, if anything."""
        for name, message in self._faults(applied).items():
            if name not in self._tolerated:
                return f"{self.label}: {message}"
        return None

    def passes(self, groups: Sequence[Group], trials: int) -> bool:
        """Say whether every subset of these groups that is tried is valid."""
        subsets = _subsets(len(groups), trials)
        return not any(self.problem({edit for index in chosen for edit in groups[index]}) for chosen in subsets)

    def merge_until_valid(self, groups: Sequence[Group], others: set[int], trials: int) -> list[Group]:
        """Merge groups until every subset that is tried, on top of the other edits, is valid."""
        groups = list(groups)
        checks = 0

        def is_valid(chosen: set[int]) -> bool:
            nonlocal checks
            checks += 1
            return self.problem({*others, *(edit for index in chosen for edit in groups[index])}) is None

        while failing := next((chosen for chosen in _subsets(len(groups), trials) if not is_valid(chosen)), None):
            patient = checks < _PATIENCE * trials
            merged = _conflict(failing, len(groups), is_valid) if patient else set(range(len(groups)))
            union = sorted(edit for index in merged for edit in groups[index])
            groups = sorted([union, *(group for index, group in enumerate(groups) if index not in merged)])
        return groups

    def _faults(self, applied: set[int]) -> Faults:
        return self.find_faults(render(self.template, applied))

    @cached_property
    def _tolerated(self) -> set[str]:
        return {*self._faults(set()), *self._faults(set(self.edits))}


def _subsets(count: int, trials: int) -> Iterator[set[int]]:
    """Yield subsets other than none and all: every one if there are few, and otherwise a seeded sample."""
    if count < trials.bit_length():
        yield from ({index for index in range(count) if bits >> index & 1} for bits in range(1, 2**count - 1))
        return
    random = Random(count)
    for trial in range(trials):
        share = (0.5, 0.25, 0.5, 0.75)[trial % 4]
        chosen = {index for index in range(count) if random.random() < share}
        if 0 < len(chosen) < count:
            yield chosen


def _conflict(failing: set[int], count: int, is_valid: _IsValid) -> set[int]:
    """Return two or more groups that depend on each other, given a subset that is invalid."""
    order = sorted(failing)
    size = bisect_left(range(len(order)), True, 1, key=lambda size: not is_valid(set(order[:size])))
    chosen, breaker = set(order[:size]), order[size - 1]
    nearest = sorted(set(range(count)) - {breaker}, key=lambda index: (abs(index - breaker), -index))
    for index in nearest:
        if is_valid(chosen ^ {index}):
            return {breaker, index}
    # It needs several at once. Add the nearest until it is valid, then drop those that were not needed.
    missing = [index for index in nearest if index not in chosen]
    enough = next((n for n in range(1, len(missing)) if is_valid(chosen.union(missing[:n]))), len(missing))
    needed = set(missing[:enough])
    for index in reversed(missing[: enough - 1]):
        if is_valid(chosen | needed - {index}):
            needed.remove(index)
    return {breaker, *(needed or nearest[:1])}

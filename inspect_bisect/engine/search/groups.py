"""The ways in which hunks do harm, and the claim that proves each."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from ...trials import Prompt
from ..arrays import Floats
from ..betting import Contrast
from ..proof import Claim
from ..tuning import LONGEST_BLOCK


class HunkGroup(NamedTuple):
    """One way in which a change does harm.

    Attributes:
        kind: `alone` is one hunk. `together` hunks harm only when all are applied, so reverting one mends it.
            Of `either` hunks any one is enough to harm, so all must be reverted. A `block` is adjacent hunks that
            were tested as one edit: reverting them all helps, though one of them may be harmless.
        hunks: Its hunks, in ascending order.
    """

    kind: Literal["alone", "together", "either", "block"]
    hunks: tuple[int, ...]

    @property
    def revert(self) -> Prompt:
        return frozenset(self.hunks[:1] if self.kind == "together" else self.hunks)

    def claim(self, base: Prompt) -> Claim:
        """What must hold for these hunks to be culprits in `base`, the bad prompt with earlier culprits reverted."""
        if self.kind == "together":
            return tuple(Contrast(base - {hunk}, base) for hunk in self.hunks)
        if self.kind == "either":
            # Beating every smaller revert keeps two hunks that only need each other from convicting each other.
            fewer = (part for size in range(len(self.hunks)) for part in combinations(self.hunks, size))
            return tuple(Contrast(base - self.revert, base - set(part)) for part in fewer)
        return (Contrast(base - self.revert, base),)


def fires(groups: Sequence[HunkGroup], applied: Floats) -> Floats:
    """By group and prompt, 1 if the prompt holds enough of the group to do its harm."""
    members = np.zeros((len(groups), applied.shape[1] + 1))
    members[[row for row, group in enumerate(groups) for _ in group.hunks], [h for g in groups for h in g.hunks]] = 1
    needed = np.array([len(group.hunks) if group.kind == "together" else 1 for group in groups])
    return np.asarray(members[:, 1:] @ applied.T >= needed[:, None], dtype=float)


def block_groups(blocks: Iterable[Sequence[int]]) -> list[HunkGroup]:
    """Every stretch of two or more hunks within a run of adjacent ones."""
    return [
        HunkGroup("block", tuple(block[start : start + length]))
        for block in map(sorted, blocks)
        for length in range(2, LONGEST_BLOCK + 1)
        for start in range(len(block) - length + 1)
    ]

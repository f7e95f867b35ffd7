"""Where a search stands: all that its policy may read."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...trials import GOOD, Prompt
from ..betting import Contrast
from ..proof import Claim, Standing
from .groups import HunkGroup
from .tally import Tally


@dataclass(frozen=True)
class Position:
    """Where a search stands.

    Attributes:
        tally: The scores.
        standing: The proof.
        culprits: What is confirmed, in order.
        blocks: The adjacent hunks that may be tested as one edit.
        min_drop: The smallest drop that must not be dismissed.
        calls: The trials so far.
        recent: The kind and the size of each round since the last culprit was confirmed.
        ranking: The hunks, the most harmful first, as of the last round.
        spared: The culprits that turned out not to need reverting.
    """

    tally: Tally
    standing: Standing
    culprits: list[HunkGroup]
    blocks: list[HunkGroup]
    min_drop: float
    calls: int
    recent: Sequence[tuple[str, int]]
    ranking: list[int]
    spared: Prompt

    @property
    def base(self) -> Prompt:
        """The bad prompt with the culprits reverted."""
        return self.tally.bad.difference(*(group.revert for group in self.culprits)) | self.spared

    @property
    def recent_calls(self) -> int:
        return sum(size for _, size in self.recent)

    def share_of(self, kind: str) -> float:
        """The share of all calls that went to rounds of this kind since the last culprit was confirmed."""
        return sum(size for each, size in self.recent if each == kind) / max(self.calls, 1)

    @property
    def no_drop(self) -> Claim:
        return (Contrast(self.tally.bad, GOOD, self.min_drop),)

    @property
    def drop_remains(self) -> Claim:
        return (Contrast(GOOD, self.base),)

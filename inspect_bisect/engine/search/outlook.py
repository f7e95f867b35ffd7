"""What the posterior says of each revert that could be proven next. Differences are sums over the cases."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...trials import GOOD, Prompt
from ..arrays import Floats
from ..proof import Claim
from . import tuning
from .case_model import Shift
from .groups import HunkGroup, fires
from .position import Position
from .posterior import Posterior


@dataclass(frozen=True)
class Option:
    """A revert and the claim that would prove it. The arrays hold posterior samples.

    Attributes:
        group: Its hunks.
        claim: The claim.
        gain: What it adds to the base.
        gap: How far the claim's weakest contrast holds.
        value: The gain of a single hunk that would be as cheap to prove, less if it leaves much to be mended.
        favour: Above 1 if the claim is partly proven, so that the search does not waver.
        nameable: False for a block that does not yet look like one edit. It may be raced, but not bet on.
    """

    group: HunkGroup
    claim: Claim
    gain: Floats
    gap: Floats
    value: Floats
    favour: float
    nameable: bool


class Outlook:
    """The options of one round.

    Attributes:
        size: The number of cases.
        least: `min_drop`, summed over them.
        totals: The posterior of the prompts that matter now.
        remaining: Posterior samples of how far the good prompt is above the base.
        tolerance: How much of that may be left unexplained.
        smallest: The smallest gain that is worth proving.
        options: The reverts.
        wins: For each option, the probability that it is the best.
        chances: For each option, the probability that it is nearly as good as the best, or good enough.
    """

    def __init__(self, position: Position, posterior: Posterior, rng: np.random.Generator) -> None:
        self.position, self.posterior, self._base = position, posterior, position.base
        self.size = int(posterior.included.sum())
        self.least = position.min_drop * self.size
        groups, culprits = self._groups(), [group.revert for group in position.culprits]
        suspects = [group.revert for group in groups if group.kind != "together"]
        self.totals = posterior.update(self._prompts(groups), suspects, culprits, self.least, rng)

        self.remaining = self.totals.difference(GOOD, self._base)
        drop = max(self.totals.mean(prompt, position.tally.bad) for prompt in (GOOD, self._base))
        tolerance = tuning.UNEXPLAINED * max(drop, self.least)
        if posterior.cases.steady > 0.5 and (posterior.noisy or posterior.churn < 1):
            # Where most edits leave the suite alone, a second cause stands out even beside a much larger one.
            tolerance = min(tolerance, tuning.NEAR_BEST * self.least)
        self.smallest = tolerance / 2
        # Less than half of one case is never worth another search.
        self.tolerance = max(tolerance, min(drop, 1) / 2) if culprits else self.least / 2

        needed = max(float(self.remaining.mean()) - tolerance, self.smallest)
        self.options = [self._option(group, needed) for group in groups]
        values = np.array([option.value for option in self.options]).reshape(-1, tuning.SAMPLES)
        # There are so many pairs that one of them always might be the best. They are rivals only once they look it.
        means, pairs = values.mean(axis=1), np.array([group.kind == "either" for group in groups], dtype=bool)
        rivals = values * (~pairs | (means > means.max(initial=0, where=~pairs)))[:, None]
        best, enough = rivals.max(axis=0, initial=0), max(self.remaining.mean(), 0 if culprits else self.least)
        self.wins: Floats = ((rivals == best) & (best > 0)).mean(axis=1)
        self.chances: Floats = (values > tuning.NEAR_BEST * np.minimum(best, enough)).mean(axis=1)

    def gaps(self, claim: Claim) -> Floats:
        """By contrast and posterior sample, how far it holds."""
        return np.array([self.totals.difference(high, low) + margin * self.size for high, low, margin in claim])

    def harm(self, hunk: int) -> float:
        """What reverting a hunk is expected to gain: from the base, or from the bad prompt once it is reverted."""
        start = self._base if hunk in self._base else self.position.tally.bad
        return self.totals.mean(start - {hunk}, start)

    def harm_of(self, shift: Shift) -> float:
        """How far a cause in the model of the cases lowers the base, or 0 if it is lost among the other flips."""
        posterior = self.posterior
        active = fires(posterior.cases.triggers, self.position.tally.applied([self._base]))[:, 0]
        harm = float(-(shift.triggers * active) @ shift.sizes)
        plain = harm > max(2 * (posterior.churn - 1), posterior.cases.noise / 2)
        return harm * self.size / len(posterior.seen) if plain else 0

    def _groups(self) -> list[HunkGroup]:
        base, position = self._base, self.position
        leaders = sorted([hunk for hunk in position.ranking if hunk in base][: tuning.ROUND_PROMPTS])
        groups = [
            *(HunkGroup("alone", (hunk,)) for hunk in sorted(base)),
            *position.blocks,
            *(HunkGroup("either", pair) for pair in combinations(leaders, 2)),
            *(shift.likeliest for shift in self.posterior.cases.shifts if self._may_be_group(shift)),
        ]
        groups = [group for group in dict.fromkeys(groups) if base.issuperset(group.hunks)]
        unscorable = position.tally.unscorable([base, *(base - group.revert for group in groups)])
        return [group for group, cells in zip(groups, unscorable[1:], strict=True) if not cells.all()]

    @staticmethod
    def _may_be_group(shift: Shift) -> bool:
        return shift.harmful and shift.real * float(shift.triggers.max()) > 0.5

    def _prompts(self, groups: list[HunkGroup]) -> list[Prompt]:
        """Those that a claim could need, and some random ones for a race to choose from."""
        base, bad, hunks = self._base, self.position.tally.bad, np.array(sorted(self._base), dtype=np.int64)
        # The same ones in every round, since a provider answers a prompt that it has cached sooner and for less.
        rng = np.random.default_rng(0)
        return [
            base,
            *(base | {hunk} for hunk in sorted(bad - base)),
            *(bad - group.revert for group in self.position.culprits),
            *(start - {hunk} for start in (base, bad) for hunk in sorted(start)),
            *(prompt for group in groups for contrast in group.claim(base) for prompt in contrast[:2]),
            *(frozenset(hunks[rng.random(len(hunks)) < 0.5].tolist()) for _ in range(4 * tuning.ROUND_PROMPTS)),
        ]

    def _option(self, group: HunkGroup, needed: float) -> Option:
        claim, open_claims = group.claim(self._base), self.position.standing.log_worth
        if group.kind == "alone" and self.posterior.noisy:
            # A hunk may do more harm beside the culprits than without them, and is then cheaper to prove there.
            beside = group.claim(self.position.tally.bad)
            cheaper = tuning.LIKELY * self.totals.mean(*beside[0][:2]) > self.totals.mean(*claim[0][:2])
            claim = beside if claim not in open_claims and (cheaper or beside in open_claims) else claim
        gain, gaps = self.totals.difference(self._base - group.revert, self._base), self.gaps(claim)
        # A contrast costs 1 / gap ** 2, and several cost less than their sum, as they share a prompt.
        cost = (np.maximum(gaps, 1e-9) ** -2).mean(axis=0) * (1 + len(gaps) ** 0.5) ** 2 / 4
        value = cost**-0.5 * np.clip(gain / needed, 0, 1)
        # The fewer hunks the better, though a block reads as one edit.
        value /= len(group.revert) ** (0.25 if group.kind == "block" else 0.5)
        nameable = group.kind != "block" or claim in open_claims or self._is_one_edit(group.hunks)
        favour = 1 / tuning.NEAR_BEST if claim in open_claims else 1
        return Option(group, claim, gain, gaps[gaps.mean(axis=1).argmin()], value, favour, nameable)

    def _is_one_edit(self, block: tuple[int, ...]) -> bool:
        """Not if one hunk does most of the block's harm, or a hunk at either end adds next to nothing."""
        parts = block, block[1:], block[:-1]
        whole, *shorter = (self.totals.difference(self._base - set(part), self._base) for part in parts)
        ends_count = min((gain < whole * (1 - 1 / (4 * len(block)))).mean() for gain in shorter)
        # Where repeats agree it is cheap to be sure of that.
        sure = ends_count > (0.5 if self.posterior.noisy else tuning.LIKELY)
        return bool(sure and max(map(self.harm, block)) < tuning.LIKELY * whole.mean())

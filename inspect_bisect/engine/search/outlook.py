"""What the posterior says of each revert that could be proven next. Differences are sums over the cases."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...trials import GOOD, Prompt
from .. import tuning
from ..arrays import Floats
from ..proof import Claim
from .causes import Shift
from .groups import HunkGroup, fires
from .position import Position
from .posterior import Posterior

_NATS = 3  # The evidence that proves a claim at an error rate of 5%.


@dataclass(frozen=True)
class Option:
    """A revert and the claim that would prove it. The arrays hold posterior samples.

    Attributes:
        group: Its hunks.
        claim: The claim.
        gain: What it adds to the base.
        ready: False if it may be raced but not bet on: it seems to gain little, or is a block but not one edit.
    """

    group: HunkGroup
    claim: Claim
    gain: Floats
    ready: bool


class Outlook:
    """The options of one round.

    Attributes:
        size: The number of cases.
        least: `min_drop`, summed over them.
        totals: The posterior of the prompts that matter now.
        remaining: Posterior samples of how far the good prompt is above the base.
        tolerance: Posterior samples of how much of that may be left unexplained.
        effort: The calls that would prove a gain of about that size, which is the search's unit of cost.
        hope: From 1 down to 0, as calls go by and the posterior's forecasts fail to come true.
        options: The reverts.
    """

    def __init__(self, position: Position, posterior: Posterior, rng: np.random.Generator) -> None:
        self.position, self.posterior, self._base = position, posterior, position.base
        self.size = int(posterior.included.sum())
        self.least = position.min_drop * self.size
        groups, culprits = self._groups(), [group.revert for group in position.culprits]
        suspects = [group.revert for group in groups if group.kind != "together"]
        self.totals = posterior.update(self._prompts(groups), suspects, culprits, self.least, rng)
        self.remaining = self.totals.difference(GOOD, self._base)

        # Where repeats agree, what is not known of a cell is learnt in one call, and need not be averaged out.
        variances = posterior.forecast([self._base]).variances[0, posterior.included]
        noise = 8 * np.sqrt(variances).sum() ** 2
        self._noise = noise * (1 if posterior.noisy else posterior.repeat_share)
        mended = self.totals.mean(self._base, position.tally.bad)
        tolerance = tuning.UNEXPLAINED * np.maximum(
            self.totals.difference(GOOD, position.tally.bad), max(mended, self.least)
        )
        scale = tolerance.mean()
        if posterior.calm:
            # A second cause then stands out even beside a much larger one.
            plain = tuning.NEAR_BEST * self.least
            tolerance, scale = np.minimum(tolerance, plain), max(scale, plain)
        # Less than half of one case is never worth another search.
        self.tolerance: Floats = np.maximum(tolerance, min(max(self.remaining.mean() + mended, self.least), 1) / 2)
        # Finding such a gain takes calls even where repeats agree, so more of the noise counts here.
        noise *= 1 if posterior.noisy else posterior.repeat_share**0.5
        self.effort = _NATS * float(noise / scale**2 + self.size / scale)
        spent = (position.calls + position.recent_calls * bool(position.culprits)) / self.effort
        self.hope = 1 / (1 + (spent / tuning.LONG_SEARCH) ** 8)

        # Hunks that harm only together are named together, if all gain alike.
        partners = [group for group in groups if group.kind == "together" and self._gain_alike(group)]
        members = {hunk for group in partners for hunk in group.hunks}
        groups = [group for group in groups if group.kind != "together" and members.isdisjoint(group.hunks)]
        self.options = [option for group in groups + partners for option in self._options(group)]

    def calls_per_nat(self, gaps: Floats) -> Floats:
        """Averaging out the noise of two prompts, and looking at each case often enough to notice a surprise."""
        gaps = np.maximum(gaps, 1e-6)
        return np.asarray(self._noise / gaps**2 + self.size / gaps)

    def gaps(self, claim: Claim) -> Floats:
        """By contrast and posterior sample, how far it holds."""
        return np.array([self.totals.difference(high, low) + margin * self.size for high, low, margin in claim])

    def holds(self, claim: Claim) -> bool:
        """Whether each of its contrasts is expected to hold."""
        return all(self.totals.mean(higher, lower) + margin * self.size > 0 for higher, lower, margin in claim)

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

    def _options(self, group: HunkGroup) -> list[Option]:
        claim, open_claims = group.claim(self._base), self.position.standing.log_worth
        gain = self.totals.difference(self._base - group.revert, self._base)
        ready = group.kind != "block" or claim in open_claims or self._is_one_edit(group.hunks)
        ready = ready and gain.mean() > tuning.UNEXPLAINED * self.tolerance.mean()
        # A hunk may do more harm beside the culprits than without them, and is then cheaper to prove there.
        beside = [group.claim(self.position.tally.bad)] if group.kind == "alone" and ready else []
        return [Option(group, each, gain, ready and self.holds(each)) for each in dict.fromkeys([claim, *beside])]

    def _gain_alike(self, group: HunkGroup) -> bool:
        gaps = self.gaps(group.claim(self._base)).mean(axis=1)
        return bool(gaps.min() > tuning.NEAR_BEST * gaps.max())

    def _is_one_edit(self, block: tuple[int, ...]) -> bool:
        """Not if one hunk does most of the block's harm, or a hunk at either end adds next to nothing."""
        parts = block, block[1:], block[:-1]
        whole, *shorter = (self.totals.difference(self._base - set(part), self._base) for part in parts)
        ends_count = min((gain < whole * (1 - 1 / (4 * len(block)))).mean() for gain in shorter)
        # Where repeats agree it is cheap to be sure of that.
        sure = ends_count > (0.5 if self.posterior.noisy else tuning.LIKELY)
        return bool(sure and max(map(self.harm, block)) < tuning.LIKELY * whole.mean())

"""Which round to run next. It reads the scores and the standing of the proof, and can change neither."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from ...trials import GOOD, Prompt
from ..arrays import Floats
from ..betting import Contrast
from ..proof import Claim, Plan, Standing
from ..stakes import best_odds
from . import rounds, tuning
from .case_model import Shift
from .groups import HunkGroup, fires
from .posterior import Posterior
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
    """

    tally: Tally
    standing: Standing
    culprits: list[HunkGroup]
    blocks: list[HunkGroup]
    min_drop: float
    calls: int
    recent: Sequence[tuple[str, int]]
    ranking: list[int]

    @property
    def base(self) -> Prompt:
        """The bad prompt with the culprits reverted."""
        return self.tally.bad.difference(*(group.revert for group in self.culprits))

    @property
    def no_drop(self) -> Claim:
        return (Contrast(self.tally.bad, GOOD, self.min_drop),)

    @property
    def drop_remains(self) -> Claim:
        return (Contrast(GOOD, self.base),)


@dataclass(frozen=True)
class Move:
    """The next round, or why there is none. `group` is what a round of bets would show to be a culprit."""

    kind: Literal["screen", "probe", "measure", "race", "bet", "explained", "spread", "stuck"]
    plan: Plan | None = None
    group: HunkGroup | None = None


class Policy:
    """One decision. Differences are sums over the cases.

    Attributes:
        groups: The reverts that could be proven next.
        totals: The posterior of the prompts that matter now.
        remaining: Posterior samples of how far the good prompt is above the base.
        tolerance: How much of that may be left unexplained.
        values: By posterior sample and group, how good a next step it is.
        chances: For each group, the probability that it is nearly as good as the best.
    """

    def __init__(self, position: Position, posterior: Posterior, rng: np.random.Generator) -> None:
        self.position, self.posterior, self._rng = position, posterior, rng
        self._base, bad = position.base, position.tally.bad
        self._size = int(posterior.included.sum())
        self.least = position.min_drop * self._size
        self.groups = self._candidates()
        culprits = [group.revert for group in position.culprits]
        self.totals = posterior.update(self._prompts(), [g.revert for g in self.groups], culprits, self.least, rng)

        self.remaining = self.totals.difference(GOOD, self._base)
        drop = max(self.totals.mean(GOOD, bad), self.totals.mean(self._base, bad))
        tolerance = tuning.UNEXPLAINED * max(drop, self.least)
        plain = [self._harm(shift) for shift in posterior.cases.shifts if shift.real > tuning.LIKELY]
        if culprits and max(plain, default=0) > tuning.LIKELY * self.least:
            tolerance = min(tolerance, self.least / 2)
        self._smallest = tuning.SMALLEST_CULPRIT * tolerance
        # Less than half of one case is never worth another search.
        self.tolerance = max(tolerance, min(drop, 1) / 2) if culprits else self.least / 2
        self._needed = max(self.remaining.mean() - tolerance, self._smallest)
        self._claims = [self._cheapest_claim(group) for group in self.groups]
        self.values = np.zeros((tuning.SAMPLES, len(self.groups)))
        for index, group in enumerate(self.groups):
            self.values[:, index] = self._value(group, self._claims[index])
        enough = max(self.remaining.mean(), 0 if culprits else self.least)
        best = np.minimum(self.values.max(axis=1, keepdims=True, initial=0), enough)
        self.chances: Floats = (self.values > tuning.NEAR_BEST * best).mean(axis=0)

    def next_move(self) -> Move:
        position = self.position
        remains = float((self.remaining > self.tolerance).mean())
        effort = tuning.IMPATIENCE * sum(size for kind, size in position.recent if kind == "measure")
        effort /= max(position.calls, 1)
        if position.culprits and remains < min(tuning.UNLIKELY + effort, 0.5):
            return Move("explained")
        # A hunk that helps can hide one that harms. That is only worth pursuing if the harm is plain.
        wanted = self._smallest if remains > 0.5 else np.inf if position.culprits else self.least
        leader, probe = self._bet_on_leader(wanted), self._probe()
        # Beside a bet a probe is often cheap, and it may show that the leader has a partner.
        if probe and not (leader and probe.design.rates.sum() > self._round_calls() / 2):
            return Move("probe", probe)
        if leader:
            return leader
        if not position.culprits and remains < 1 - tuning.LIKELY:
            return self._bet(position.no_drop)
        if position.culprits and remains < max(tuning.LIKELY - effort, 0.5):
            return Move("measure", self.measure_remaining())
        gains = np.array([self._gain(group) for group in self.groups]).reshape(-1, tuning.SAMPLES).T
        if ((gains > self._smallest) & (self.values > self._smallest / 2)).any(axis=1).mean() > 1 - tuning.LIKELY:
            return Move("race", self._race())
        # Every revert has been tried, and none is worth proving.
        if position.drop_remains in position.standing.confirmed:
            return Move("spread")
        small = not position.culprits and self.remaining.mean() < tuning.LIKELY * self.least
        return self._bet(position.no_drop if small else position.drop_remains)

    def harm(self, hunk: int) -> float:
        """What reverting a hunk is expected to gain: from the base, or from the bad prompt once it is reverted."""
        start = self._base if hunk in self._base else self.position.tally.bad
        return self.totals.mean(start - {hunk}, start)

    def measure_remaining(self) -> Plan:
        return rounds.measure(self.remaining[:, None], self.totals, self._round_calls(), self.posterior)

    def _candidates(self) -> list[HunkGroup]:
        base, position = self._base, self.position
        leaders = sorted([hunk for hunk in position.ranking if hunk in base][: tuning.ROUND_PROMPTS])
        groups = [
            *(HunkGroup("alone", (hunk,)) for hunk in sorted(base)),
            *position.blocks,
            *(HunkGroup("either", pair) for pair in combinations(leaders, 2)),
            *(s.likeliest for s in self.posterior.cases.shifts if s.harmful and s.likeliest.kind == "either"),
        ]
        groups = [group for group in dict.fromkeys(groups) if base.issuperset(group.hunks)]
        unscorable = position.tally.unscorable([base, *(base - group.revert for group in groups)])
        return [group for group, cells in zip(groups, unscorable[1:], strict=True) if not cells.all()]

    def _prompts(self) -> list[Prompt]:
        """Those that a claim could need, and some random ones for a race to choose from."""
        base, bad, hunks = self._base, self.position.tally.bad, np.array(sorted(self._base), dtype=np.int64)
        return [
            base,
            *(bad - group.revert for group in self.position.culprits),
            *(start - {hunk} for start in (base, bad) for hunk in sorted(start)),
            *(prompt for group in self.groups for contrast in group.claim(base) for prompt in contrast[:2]),
            *(frozenset(hunks[self._rng.random(len(hunks)) < 0.5].tolist()) for _ in range(4 * tuning.ROUND_PROMPTS)),
        ]

    def _gain(self, group: HunkGroup) -> Floats:
        return self.totals.difference(self._base - group.revert, self._base)

    def _gaps(self, claim: Claim) -> Floats:
        """By contrast and posterior sample, how far it holds."""
        return np.array([self.totals.difference(high, low) + margin * self._size for high, low, margin in claim])

    def _cheapest_claim(self, group: HunkGroup) -> Claim:
        """A hunk may do more harm beside the culprits than without them, and is then easier to prove there."""
        starts = (self._base, self.position.tally.bad) if group.kind == "alone" else (self._base,)
        return max(
            (group.claim(start) for start in starts), key=lambda c: self.totals.mean(*c[0][:2]) * self._favour(c)
        )

    def _favour(self, claim: Claim) -> float:
        """A claim that is partly proven is preferred, so that the search does not waver."""
        return 1 / tuning.NEAR_BEST if claim in self.position.standing.log_worth else 1

    def _value(self, group: HunkGroup, claim: Claim) -> Floats:
        """The gain of a single hunk that would be as cheap to prove, less if it leaves much to be mended."""
        gaps = self._gaps(claim)
        # A contrast costs 1 / gap ** 2, and several cost less than their sum, as they share a prompt.
        ease = ((np.maximum(gaps, 1e-9) ** -2).sum(axis=0) * len(gaps) ** -0.35) ** -0.5
        ease /= np.sqrt(len(group.hunks)) if group.kind == "block" else 1
        return np.asarray(ease * np.clip(self._gain(group) / self._needed, 0, 1) ** 0.75)

    def _bet_on_leader(self, wanted: float) -> Move | None:
        """Bet on the best group that is likely to be a good next step, and to gain more than `wanted`."""
        favours = np.array([self._favour(self._with_partners(index)[1]) for index in range(len(self.groups))])
        gains = np.array([self._gain(group).mean() for group in self.groups])
        ready = (self.chances * favours >= tuning.LIKELY) & (gains > wanted)
        if not ready.any():
            return None
        group, claim = self._with_partners(int(np.argmax(self.values.mean(axis=0) * favours * ready)))
        return self._bet(claim, group)

    def _with_partners(self, index: int) -> tuple[HunkGroup, Claim]:
        """A group and its claim, widened to the hunks that harm only together with it, as the same bets prove those."""
        group = self.groups[index]
        for shift in self.posterior.cases.shifts:
            partners = shift.likeliest
            related = group.kind == "alone" and partners.kind == "together" and group.hunks[0] in partners.hunks
            if related and shift.harmful and shift.triggers.max() > 0.5 and self._base.issuperset(partners.hunks):
                gaps = self._gaps(partners.claim(self._base)).mean(axis=1)
                if gaps.min() > tuning.LIKELY * gaps.max():
                    return partners, partners.claim(self._base)
        return group, self._claims[index]

    def _bet(self, claim: Claim, group: HunkGroup | None = None) -> Move:
        tally, gaps = self.position.tally, self._gaps(claim)
        forecast = self.posterior.forecast(list(dict.fromkeys(prompt for contrast in claim for prompt in contrast[:2])))
        # A trial that fails for good counts against the claim.
        lost, scored = (tally.of(table, forecast.prompts)[:, forecast.included] for table in (tally.lost, tally.count))
        gaps -= self._size * lost[scored > 0].sum() / max(scored.sum(), 1)
        odds = best_odds(claim, forecast, gaps.mean(axis=1))
        if odds.growth.min() <= 0:
            return Move("stuck")
        chance = float((gaps.min(axis=0) > gaps.mean(axis=1).min() / 2).mean()) ** 1.5
        plan = rounds.bet(claim, forecast, odds, chance, self.position.standing, 2 * self._round_calls())
        return Move("bet", plan, group)

    def _probe(self) -> Plan | None:
        """Follow up cases that look broken, while that could lead to a revert that matters."""
        tally, posterior = self.position.tally, self.posterior
        if sum(kind == "probe" for kind, _ in self.position.recent) >= tuning.PROBE_ROUNDS:
            return None
        for shift in posterior.cases.shifts:
            unsure = shift.real < 0.5 or shift.triggers.max() < 1 - tuning.INTERACTION / 5
            if unsure and shift.real > tuning.UNLIKELY and self._harm(shift) > self._smallest:
                return rounds.probe(shift, self._base, posterior, tally, self._rng)
        return None

    def _harm(self, shift: Shift) -> float:
        """How far a cause in the model of the cases lowers the base."""
        active = fires(self.posterior.cases.triggers, self.position.tally.applied([self._base]))[:, 0]
        return float(-(shift.triggers * active) @ shift.sizes * self._size / len(self.posterior.seen))

    def _race(self) -> Plan:
        """Tell apart the reverts that could be the best, with an eye on how much there is to mend."""
        wins = np.bincount(self.values.argmax(axis=1), self.values.max(axis=1) > 0, len(self.groups))
        gaps = np.array([self._gaps(claim)[np.argmin(self._gaps(claim).mean(axis=1))] for claim in self._claims])
        gains = np.array([self._gain(group) for group in self.groups])
        weights = np.sqrt(wins / wins.sum() / 2)
        questions = np.column_stack([gaps.T * weights, gains.T * weights, self.remaining / 3])
        return rounds.measure(questions, self.totals, self._round_calls(), self.posterior)

    def _round_calls(self) -> float:
        return tuning.ROUND_GROWTH * max(self.position.calls, 3 * min(self._size, tuning.SCREEN_CASES))

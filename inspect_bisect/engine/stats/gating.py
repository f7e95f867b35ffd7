"""The gate: draws until a change is shown to be safe or harmful."""

import math
from collections.abc import Collection

import numpy as np

from ...trials import Evaluate, Interval, OutOfBudget
from ..arrays import Floats, Ints, Mask
from . import cases
from .comparison import Comparison, GateRules, verdict
from .draws import Draws
from .intervals import score_level
from .passes import Pass, mean_difference, weighted_mean
from .tables import indices, means


def gate(
    evaluate: Evaluate,
    good: frozenset[int],
    bad: frozenset[int],
    n_cases: int,
    *,
    alpha: float = 0.05,
    min_drop: float = 0.02,
    min_change: float = 0.5,
    max_regression_rate: float = 0.01,
    must_hold: Collection[int] = (),
    require_improvement: bool = False,
    seed: int = 0,
) -> Comparison:
    """Decide whether `bad` may replace `good`.

    The first round is one pass of each prompt. Later rounds add passes while the mean is undecided and retest the
    cases that are in doubt.

    Args:
        evaluate: Runs one round of trials. On `OutOfBudget` the gate concludes from what it has.
        good: The hunks of the prompt in use.
        bad: The hunks of the candidate.
        n_cases: The size of the suite.
        alpha: Bounds the chance of failing a change that harms no case, over the mean and all cases together. It also
            bounds the chance of passing a drop of `min_drop`, or a fall of `min_change` in a case that must hold.
        min_drop: The drop in the mean that must be ruled out for a pass. Any confirmed drop fails.
        min_change: The least measured change of a win or a loss.
        max_regression_rate: The share of cases that may be lost, rounded down to whole cases.
        must_hold: The cases of which none may be lost.
        require_improvement: Pass only on a confirmed gain. Once a gain of `min_drop` is ruled out the gate stops,
            inconclusive.
        seed: Sets the order of trials in a round.
    """
    draws = Draws(evaluate, (good, bad), n_cases, seed)
    rules = GateRules(n_cases, alpha, min_drop, min_change, max_regression_rate, must_hold, require_improvement)
    passes = [Pass.first(n_cases)]
    try:
        draws.fill(passes[0].stop)
        while True:
            standing = _Standing(draws, passes, rules)
            wanted = standing.retests()
            if standing.needs_pass():
                passes.append(standing.next_pass())
                draws.fill(np.maximum(wanted, passes[-1].stop * standing.scored))
            elif not draws.fill(wanted):
                return standing.result(out_of_budget=False)
    except OutOfBudget:
        return _Standing(draws, passes, rules).result(out_of_budget=True)


class _Standing:
    """What the draws so far show, and which to buy next."""

    def __init__(self, draws: Draws, passes: list[Pass], rules: GateRules) -> None:
        self.rules, self.scores = rules, draws.scores
        self.counts, self.pairs = draws.counts, draws.counts.min(axis=0)
        self.given_up = draws.given_up.any(axis=0)
        self.scored = (self.pairs > 0) & ~self.given_up
        # The budget may have cut the last pass short.
        self.passes = [each for each in passes if (each.stop <= self.pairs)[self.scored].all()]
        # Only a drop fails, so the mean spends half of alpha on a false failure. The cases get the other half.
        self.delta = mean_difference(self.scores[1] - self.scores[0], self.scored, self.passes, rules.alpha)

        good, bad = draws.scores
        self.good_means, self.bad_means = means(draws.scores)
        self.drop = self.good_means - self.bad_means
        self.worse = cases.evidence_of_drop(good, bad)
        # Where the good prompt was not drawn it counts as perfect, which can only lower the evidence.
        self.holding = cases.evidence_of_holding(np.nan_to_num(good, nan=1), bad, rules.min_change)
        self.fell = self.scored & cases.fell(self.drop, rules.min_change)
        self.rose = self.scored & cases.fell(-self.drop, rules.min_change)
        self.won = cases.nearly_all_confirmed(cases.evidence_of_drop(bad, good), self.rose, rules.alpha / 2)
        self.lost = cases.each_confirmed(self.worse, self.fell, rules.alpha / 2)
        if rules.failures(self.delta, self.lost):
            # The verdict no longer rests on the list, so the cheaper standard can complete it.
            self.lost = cases.nearly_all_confirmed(self.worse, self.fell, rules.alpha / 2)
        self.failures = rules.failures(self.delta, self.lost)
        self.missing = ~self.scored
        self.open = self.scored & ~self.lost
        self.spare_losses = rules.allowed_losses - int((self.lost | self.missing).sum())
        suspect = self.rose | cases.may_have_fallen(self.drop, self.pairs, rules.min_change)
        self.suspect = self.open & ~self.won & suspect & (self.pairs < cases.max_retests(rules.min_change))

    def evidence_to_hold(self, excused: int) -> Floats:
        """What each case must show, if `excused` open ones are counted as lost."""
        return self.rules.evidence_to_hold(self.rules.allowed_losses - self.spare_losses + excused)

    def unresolved(self, excused: int) -> Mask:
        """The scored cases that are neither lost nor shown to hold."""
        return np.asarray(self.open & (self.fell | (self.holding < self.evidence_to_hold(excused))))

    def cases_hold(self) -> bool:
        """Whether the rules on cases are met even if every unresolved case is lost."""
        excused = 0
        while (unresolved := self.unresolved(excused)).sum() > excused:
            excused = int(unresolved.sum())
        return excused <= max(self.spare_losses, 0) and not (unresolved & self.rules.protected).any()

    def likely_to_fail(self) -> bool:
        """Whether it has failed, or the retests under way look set to fail it, so that other draws can wait."""
        likely_lost = self.suspect & self.fell & (self.worse > -math.log(self.rules.alpha))
        return bool(self.failures or self.rules.breaches(self.lost | likely_lost))

    def needs_pass(self) -> bool:
        """Whether a narrower `delta` could change the verdict."""
        rules, delta = self.rules, self.delta
        bar = rules.passing_delta(int(self.missing.sum()))
        if rules.breaches(self.lost | self.missing) or delta.high <= bar:
            bar = -rules.min_drop  # passing is out of reach, which leaves only a drop to look for
        gain_too_small = rules.require_improvement and -rules.min_drop < delta.low and delta.high < rules.min_drop
        settled = delta.low > bar or gain_too_small or delta.high - delta.low < rules.finest_width
        return bool(self.scored.any()) and not settled and not self.likely_to_fail()

    def next_pass(self) -> Pass:
        growth = float(np.clip(self.rules.shortfall(self.delta, int(self.missing.sum())), 1.25, 2))
        weight = (growth - 1) * sum(each.weight for each in self.passes)
        return self.passes[-1].following(self.scores, self.scored, weight, self.rules.min_drop)

    def retests(self) -> Ints:
        """The draws that each prompt should have of each case in doubt after the next round, and 0 for the others."""
        rules = self.rules
        step = cases.next_retest(self.pairs, rules.min_change)
        if self.likely_to_fail() or self.needs_pass() or rules.breaches(self.lost | self.missing):
            return np.where(self.suspect, step, 0)
        # With the mean settled, what is left is to show that the cases hold.
        exhausted = int((self.unresolved(0) & (step <= self.pairs)).sum())
        fewest = cases.pairs_to_hold(self.evidence_to_hold(exhausted), rules.min_change)
        wanted = np.where(self.suspect, step, self.unresolved(exhausted) * np.where(self.pairs < fewest, fewest, step))
        # Losses raise the bar steeply. A case that the bad prompt always passes can then reach it on its own draws.
        alone = (self.bad_means == 1) & ~self.suspect & (self.counts[1] < fewest) & self.lost.any()
        return np.array([wanted * ~alone, wanted])

    def level(self, side: int) -> Interval | None:
        """One prompt's score, weighted like `delta` so that the two levels differ by its estimate."""
        if not self.scored.any():
            return None
        scores = self.passes[-1].so_far(self.scores[side])
        return score_level(weighted_mean(scores, self.scored, self.passes), scores[self.scored], self.rules.alpha)

    def result(self, out_of_budget: bool) -> Comparison:
        rules = self.rules
        doubts = rules.doubts(self.delta, self.lost, self.missing, self.cases_hold())
        calls_to_settle = None
        if doubts and out_of_budget and not self.failures:
            doubts.append("out_of_budget")
            next_round = int(np.maximum(self.retests() - self.counts, 0).sum())
            # A case that the budget never reached will get its score.
            pairs, unreached = int(self.passes[-1].stop[self.scored].sum()), int((self.missing & ~self.given_up).sum())
            for_mean = rules.calls_to_settle(self.delta, pairs, int(self.given_up.sum()))
            calls_to_settle = max(next_round + 2 * unreached, for_mean)
        status, reasons = verdict(self.failures, doubts)
        return Comparison(
            status=status,
            reasons=reasons,
            delta=self.delta,
            good=self.level(0),
            bad=self.level(1),
            good_means=tuple(self.good_means.tolist()),
            bad_means=tuple(self.bad_means.tolist()),
            wins=cases.changes(self.won, self.won, self.good_means, self.bad_means),
            losses=cases.changes(self.lost, self.lost, self.good_means, self.bad_means),
            missing=indices(self.missing),
            unresolved=indices(self.open & self.fell if self.failures else self.unresolved(0)),
            allowed_losses=rules.allowed_losses,
            calls_to_settle=calls_to_settle,
        )

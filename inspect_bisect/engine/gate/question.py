"""The gate as a question, and the public function around it."""

from collections.abc import Collection, Sequence

import numpy as np

from ...errors import BisectError
from ...trials import GOOD, Evaluate, Prompt, Scores
from .. import tuning
from ..betting import Batch
from ..loop import Loop, Rounds, draw_fully, drive
from ..model import CaseModel
from ..table import Table
from .evidence import Evidence
from .policy import Policy
from .rules import Comparison, GateRules
from .standing import Standing

_CANDIDATE = frozenset({1})


def check_change(
    evaluate: Evaluate,
    n_cases: int,
    alpha: float = 0.05,
    min_drop: float = 0.02,
    max_regression_rate: float = 0.01,
    max_calls: int | None = None,
    seed: int = 0,
    earlier: Scores = (),
    quick: bool = False,
    *,
    min_change: float = 0.5,
    must_hold: Collection[int] = (),
    accepted: Collection[int] = (),
    weights: Sequence[float] | None = None,
    require_improvement: bool = False,
) -> Comparison:
    """Decide whether a candidate, `frozenset({1})`, may replace the base, `frozenset()`.

    With probability at least `1 - alpha` it does not pass if the mean falls by `min_drop`, or if more cases than are
    allowed fall by `min_change`. With that probability it does not fail if the mean holds, and no more cases than are
    allowed fall by over half of `min_change`. The verdict's `status` is `passed`, `failed` or `inconclusive`.

    Args:
        evaluate: Runs one round of trials. It may raise `OutOfBudget`.
        n_cases: Cases in the suite, counted from 0.
        alpha: The error rate.
        min_drop: The drop in the suite's mean score that a pass rules out.
        max_regression_rate: The share of cases that may be lost, rounded down to whole cases.
        max_calls: The budget. It is never exceeded, and changes nothing before the round that it cuts.
        seed: With the scores, it determines every trial.
        earlier: Trials and scores from other runs, on the base or on older prompts. They save calls and are never
            evidence, so they may be stale or wrong.
        quick: Run the candidate about once, and retest only what looks worse. A pass then has no guarantee, and its
            `could_have_missed` says how large a drop may have gone unseen.
        min_change: The least change of a case that counts as a win or a loss.
        must_hold: The cases of which none may be lost.
        accepted: The cases whose loss is accepted. They count neither as losses nor in the mean.
        weights: What each case counts for in the mean.
        require_improvement: Pass only on a confirmed gain in the mean.
    """
    limits = alpha, min_drop, min_change, max_regression_rate, must_hold, require_improvement
    gate = Gate(GOOD, _CANDIDATE, GateRules(n_cases, *limits, weights, accepted, quick), seed, earlier)
    drive(gate, evaluate, max_calls)
    return gate.verdict()


class Gate(Loop):
    """The `Question` whether `bad` may replace `good`.

    Args:
        good: The prompt in use.
        bad: The candidate.
        rules: What it must meet.
        seed: With the scores, it determines every trial.
        earlier: Scores of any prompts, to steer by. None of them may be told again as a trial's score.

    Attributes:
        expected_calls: The trials that the whole gate is likely to take, as of the last round that it asked for.
    """

    def __init__(self, good: Prompt, bad: Prompt, rules: GateRules, seed: int = 0, earlier: Scores = ()) -> None:
        if good == bad:
            raise BisectError("The gate was given one prompt twice. Give two that differ.")
        super().__init__(self._rounds(), seed)
        self._prompts, self._rules, self._evidence = (good, bad), rules, Evidence(good, bad, rules)
        self.expected_calls = 0
        self._fresh, self._earlier = Table(rules.n_cases), Table(rules.n_cases, earlier)

    def verdict(self) -> Comparison:
        standing = self._standing()
        expected = self.expected_calls if self.told < self.asked else self.told + Policy(standing).calls_left
        return standing.verdict(max(expected - self.told, self.asked - self.told) or None)

    def _standing(self) -> Standing:
        return Standing(self._prompts, self._rules, self._evidence, self._fresh, self._earlier)

    def _rounds(self) -> Rounds[None]:
        while (policy := Policy(standing := self._standing())).move:
            batch = Batch(policy.move.design, self._rng)
            self._evidence.place(batch, policy.move)
            self.expected_calls = self.asked + max(policy.calls_left, len(batch.places))
            if self._rules.quick and not self.asked:
                yield from self._one_run(batch, standing.model)
            else:
                yield from draw_fully(batch, self._fresh)

    def _one_run(self, batch: Batch, model: CaseModel) -> Rounds[None]:
        """The bad prompt first. The good one then counts as perfect, unless it has to be run to match a low score."""
        yield from draw_fully(batch, self._fresh, np.array([[False], [True]]))
        expected = np.where(model.known, model.means[0], 1)[batch.cases]
        needed = (batch.scores[1] < tuning.NEARLY_PERFECT) | (expected < 0.5) | ~self._rules.judged[batch.cases]
        yield from draw_fully(batch, self._fresh, np.array([needed, needed & False]))


def likely_gate_calls(rules: GateRules, earlier: Scores = ()) -> int:
    """The calls that a `Gate` is likely to take on a harmless change: as often fewer as more. It makes no trial."""
    fresh, stored = Table(rules.n_cases), Table(rules.n_cases, earlier)
    standing = Standing((GOOD, _CANDIDATE), rules, Evidence(GOOD, _CANDIDATE, rules), fresh, stored)
    if rules.quick:
        # The good prompt is run where the bad one scores low, which a graded score does more often than a pass.
        means, noise = standing.model.means[1], standing.model.noise[1]
        return rules.n_cases + round(float(np.minimum((1 - means) ** 2 * means / noise, 1).sum()))
    planned = Policy(standing).calls_left
    return planned + round(tuning.OVERRUN * stored.is_flaky * max(planned - rules.n_cases, 0))

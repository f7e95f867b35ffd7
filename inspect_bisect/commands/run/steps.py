"""The steps of a run: choose the cases, search the hunks, sweep the suite, narrow the culprits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...change.change import Change
from ...change.hunks import Hunk, Subset
from ...change.variant import Variant
from ...engine.search import Verdict, bisect_midpoint, find_culprits
from ...engine.stats import broken_cases, gain, level
from ...evals.draws import Measure
from ...evals.logged import logged_scores
from ...report.wording.phrases import count, named
from ...scale import Scale
from ...session.caveats import cases_without_score
from ...session.session import Session
from ...trials import OutOfBudget, Trial

_ONE_GLANCE = 80


def is_large(change: Change, number: int) -> bool:
    """Whether a hunk's parts are worth a search. One short line in two parts is quicker read."""
    if number in change.settings:
        return False
    hunk, parts = change.text.hunks[number - 1], len(change.text.parts(number))
    return parts > 2 or (parts == 2 and max(len(hunk.before), len(hunk.after)) > _ONE_GLANCE)


@dataclass
class _NoScores(Exception):
    cases: list[int]


class Bisection:
    """The steps of a run.

    Attributes:
        cases: The cases that are searched.
        bad: The hunks of the variant that a revert is measured against.
    """

    def __init__(self, session: Session, min_drop: float, seed: int) -> None:
        self.session, self.change, self.evaluator = session, session.change, session.evaluator
        self.min_drop, self.seed = min_drop, seed
        self.cases = list(range(len(session.cases)))
        self.bad = self.change.all

    def find(self, alpha: float) -> Verdict:
        """Search the hunks. Cases that the bad prompt gets no score on would hold that up, so they are set aside."""
        unscored: list[int] = []
        verdict = None
        while self.cases and not verdict:
            try:
                verdict = self._search(alpha)
            except _NoScores as signal:  # The search that it ended made no claim, so its alpha is unspent.
                unscored += signal.cases
                self.cases = [case for case in self.cases if case not in signal.cases]
        verdict = verdict or Verdict("inconclusive")
        if not unscored:
            return verdict
        self.session.notes.append("The scores leave out the cases on which the bad prompt's calls kept failing.")
        failing = self._hunks_that_fail(unscored, alpha)
        return replace(verdict, suspects=tuple(dict.fromkeys(failing + verdict.suspects)))

    def _search(self, alpha: float) -> Verdict:
        change = self.change
        earlier = [*self._logged(), *self._seen({hunks: hunks for hunks in (frozenset(), change.all)}, self.cases)]

        def evaluate(trials: Sequence[Trial]) -> Sequence[float]:
            if unscored := set(cases_without_score(self.evaluator, change)) & set(self.cases):
                raise _NoScores(sorted(unscored))
            return self.evaluator.view(change.variant, self.cases)(trials)

        sizes = len(change.all), len(self.cases)
        return find_culprits(evaluate, *sizes, alpha=alpha, min_drop=self.min_drop, seed=self.seed, earlier=earlier)

    def _hunks_that_fail(self, cases: list[int], alpha: float) -> tuple[int, ...]:
        """Search with getting a score at all as the score. The hunks are only suspects, as an error is not a zero."""
        scored = Measure(Scale(), "scored", lambda draw: not math.isnan(self.evaluator.measure(draw)))
        evaluate, sizes = self.evaluator.view(self.change.variant, cases, scored), (len(self.change.all), len(cases))
        failing = find_culprits(evaluate, *sizes, alpha=alpha, min_drop=0.5, seed=self.seed).culprits
        if failing and not self.evaluator.out_of_budget:
            causes = ["the new model"] * (self.change.model_hunk in failing)
            if hunks := [number for number in failing if number != self.change.model_hunk]:
                causes.append(named("hunk", hunks))
            self.session.notes.append(f"Those calls fail because of {' and '.join(causes)}.")
        return failing

    def bisect(self, alpha: float, epochs: int) -> Verdict:
        evaluate, sizes = self.evaluator.view(self.change.variant, self.cases), (len(self.change.all), len(self.cases))
        return bisect_midpoint(evaluate, *sizes, epochs=epochs, alpha=alpha, min_drop=self.min_drop)

    def keep_regressed_cases(self, alpha: float) -> bool:
        """Narrow the cases to those that the change broke, and say whether there are any.

        A sweep can miss a case that breaks only at times, so finding none is no all-clear.
        """
        evaluate, ends = self.evaluator.view(self.change.variant), (frozenset[int](), self.change.all)
        sweep = broken_cases(evaluate, *ends, len(self.cases), alpha=alpha, seen=self._logged(), seed=self.seed)
        if not sweep.broken:
            self.session.notes.append(
                "No single case was shown to have fallen by half the score range. So the search looked for a drop in "
                "the mean of the whole suite."
            )
            return False
        self.cases = sorted(change.case for change in sweep.broken)
        self.session.notes.append(
            f"The search covered only the {count(len(self.cases), 'case')} that regressed, not the whole suite. "
            "A hunk named here may help other cases."
        )
        return True

    def measure_revert(self, verdict: Verdict, alpha: float) -> Verdict:
        """Put a fresh run of the whole suite, with and without the revert, in place of the search's own figures."""
        bare = replace(
            verdict, drop=None, recovered=None, recovered_new_cases=None, remaining=None, levels={}, spread=False
        )
        if not verdict.revert:
            return bare
        ends = self.bad, self.bad - set(verdict.revert)
        trials = [(hunks, case) for case in range(len(self.session.cases)) for hunks in ends]
        try:
            scores = self.evaluator.view(self.change.variant)(trials)
        except OutOfBudget:
            return bare
        if self.evaluator.out_of_budget:
            return bare
        bad, repaired = ([[score] for score in scores[side::2]] for side in (0, 1))
        levels = {"bad": level(bad, alpha=alpha), "repaired": level(repaired, alpha=alpha)}
        known = {name: interval for name, interval in levels.items() if interval}
        return replace(bare, recovered=gain(bad, repaired, alpha=alpha), levels=known)

    def sweep(self, verdict: Verdict, alpha: float) -> list[int]:
        """The cases that the revert mends, from the whole suite."""
        if not verdict.revert:
            return []
        ends, n_cases = (self.bad - set(verdict.revert), self.bad), len(self.session.cases)
        seen = self._seen({hunks: hunks for hunks in ends}, list(range(n_cases)))
        evaluate = self.evaluator.view(self.change.variant)
        sweep = broken_cases(evaluate, *ends, n_cases, alpha=alpha, seen=seen, seed=self.seed)
        if not sweep.finished:
            self.session.notes.append("The budget ended before every case was checked, so more cases may be broken.")
        return [change.case for change in sweep.broken]

    def narrow(self, verdict: Verdict, alpha: float) -> list[Hunk]:
        """The parts at fault, from a search that adds the parts of one reverted hunk to the repaired prompt."""
        repaired = self.bad - set(verdict.revert)
        divisible = [number for number in verdict.revert if is_large(self.change, number)]
        return [part for number in divisible for part in self._narrow(number, repaired, alpha / len(divisible))]

    def _narrow(self, number: int, repaired: frozenset[int], alpha: float) -> list[Hunk]:
        parts = self.change.text.parts(number)

        def variant(applied: frozenset[int]) -> Variant:
            chosen = {number} if len(applied) == len(parts) else {parts[index - 1].id for index in applied}
            return self.change.variant(repaired | chosen)

        earlier = self._seen(
            {repaired: frozenset(), repaired | {number}: frozenset(range(1, len(parts) + 1))}, self.cases
        )
        evaluate, sizes = self.evaluator.view(variant, self.cases), (len(parts), len(self.cases))
        found = find_culprits(evaluate, *sizes, alpha=alpha, min_drop=self.min_drop, seed=self.seed, earlier=earlier)
        return [parts[index - 1] for index in found.culprits] if len(found.culprits) < len(parts) else []

    def _seen(self, names: dict[Subset, frozenset[int]], cases: list[int]) -> list[tuple[Trial, float]]:
        """This run's scores so far under some subsets, by the names that the next step has for those and the cases."""
        return [
            ((name, index), score)
            for hunks, name in names.items()
            for index, case in enumerate(cases)
            for draw in self.evaluator.history[self.change.variant(hunks), case]
            if not math.isnan(score := self.evaluator.measure(draw))
        ]

    def _logged(self) -> Iterator[tuple[Trial, float]]:
        logs = self.change.versions.logs
        if logs and (self.change.settings or not logs.model_changed):
            for hunks, logged in ((frozenset[int](), logs.good), (self.change.all, logs.bad)):
                scores = logged_scores(
                    logged, self.session.cases, self.evaluator.runner.suite.scorer, self.session.scale
                )
                yield from (((hunks, index), score) for index, case in enumerate(self.cases) for score in scores[case])

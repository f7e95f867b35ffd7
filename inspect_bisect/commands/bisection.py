"""The steps of a run: choose the cases, search the hunks, sweep the suite, narrow the culprits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..change.hunks import Change, Hunk, Subset
from ..engine.search import Verdict, bisect_midpoint, find_culprits
from ..engine.stats import broken_cases, gain, level
from ..evals.evaluator import Variant
from ..report.wording.phrases import count, named
from ..trials import OutOfBudget, Trial
from .findings import silenced_cases
from .logged import logged_scores
from .session import Session

_ONE_GLANCE = 80


def is_large(change: Change, number: int) -> bool:
    """Whether a hunk's parts are worth a search. One short line in two parts is quicker read."""
    hunk, parts = change.hunks[number - 1], len(change.parts(number))
    return parts > 2 or (parts == 2 and max(len(hunk.before), len(hunk.after)) > _ONE_GLANCE)


@dataclass
class _Silenced(Exception):
    cases: list[int]


@dataclass
class Bisection:
    """The steps of a run, all on one model and one set of cases."""

    session: Session
    min_drop: float
    seed: int
    cases: list[int]
    old_model: bool = False

    def variant(self, hunks: Subset) -> Variant:
        return Variant(hunks, self.old_model)

    def find(self, alpha: float) -> Verdict:
        """Search the hunks. Cases that the bad prompt gets no score on would hold that up, so they are set aside."""
        silenced: list[int] = []
        verdict = None
        while self.cases and not verdict:
            try:
                verdict = self._search(alpha)
            except _Silenced as signal:  # The search that it ended made no claim, so its alpha is unspent.
                silenced += signal.cases
                self.cases = [case for case in self.cases if case not in signal.cases]
        verdict = verdict or Verdict("inconclusive")
        if not silenced:
            return verdict
        self.session.notes.append("The scores leave out the cases on which the bad prompt's draws kept failing.")
        failing = self._hunks_that_fail(silenced, alpha)
        return replace(verdict, suspects=tuple(dict.fromkeys(failing + verdict.suspects)))

    def _search(self, alpha: float) -> Verdict:
        change, evaluator = self.session.change, self.session.evaluator
        earlier = [*self._logged(), *self._seen({hunks: hunks for hunks in (frozenset(), change.all)}, self.cases)]

        def evaluate(trials: Sequence[Trial]) -> Sequence[float]:
            if silenced := set(silenced_cases(evaluator)) & set(self.cases):
                raise _Silenced(sorted(silenced))
            return evaluator.view(self.variant, self.cases)(trials)

        sizes = len(change.hunks), len(self.cases)
        return find_culprits(evaluate, *sizes, alpha=alpha, min_drop=self.min_drop, seed=self.seed, earlier=earlier)

    def _hunks_that_fail(self, cases: list[int], alpha: float) -> tuple[int, ...]:
        """Search with getting a score at all as the score. The hunks are only suspects, as an error is not a zero."""
        session = self.session
        evaluate = session.evaluator.view(self.variant, cases)
        failing = find_culprits(
            lambda trials: [float(not math.isnan(score)) for score in evaluate(trials)],
            len(session.change.hunks),
            len(cases),
            alpha=alpha,
            min_drop=0.5,
            seed=self.seed,
        ).culprits
        if failing and not session.evaluator.out_of_budget:
            session.notes.append(f"Those draws fail because of {named('hunk', failing)}.")
        return failing

    def bisect(self, alpha: float, epochs: int) -> Verdict:
        evaluate = self.session.evaluator.view(self.variant, self.cases)
        sizes = len(self.session.change.hunks), len(self.cases)
        return bisect_midpoint(evaluate, *sizes, epochs=epochs, alpha=alpha, min_drop=self.min_drop)

    def keep_regressed_cases(self, alpha: float) -> bool:
        """Narrow the cases to those that the change broke, and say whether there are any.

        A sweep can miss a case that breaks only at times, so finding none is no all-clear.
        """
        session = self.session
        evaluate = session.evaluator.view(self.variant)
        sweep = broken_cases(
            evaluate, frozenset(), session.change.all, len(self.cases), alpha=alpha, seen=self._logged(), seed=self.seed
        )
        if not sweep.broken:
            session.notes.append(
                "No case was confirmed to have fallen by half the score range, so the search was on the suite's mean."
            )
            return False
        self.cases = sorted(change.case for change in sweep.broken)
        session.notes.append(
            f"The search covered only the {count(len(self.cases), 'case')} that regressed, not the whole suite. "
            "A hunk named here may help other cases."
        )
        return True

    def on_whole_suite(self, verdict: Verdict, alpha: float) -> Verdict:
        """Put a fresh pass over the suite in place of figures from chosen cases, which overstate the harm."""
        bare = replace(
            verdict, drop=None, recovered=None, recovered_new_cases=None, remaining=None, levels={}, spread=False
        )
        if not verdict.revert:
            # Cases did regress, so there is no all-clear.
            return replace(bare, status="inconclusive")
        session = self.session
        ends = session.change.all, session.change.all - set(verdict.revert)
        try:
            scores = session.evaluator.view(self.variant)(
                [(hunks, case) for case in range(len(session.cases)) for hunks in ends]
            )
        except OutOfBudget:
            return bare
        if session.evaluator.out_of_budget:
            return bare
        bad, repaired = ([[score] for score in scores[side::2]] for side in (0, 1))
        levels = {"bad": level(bad, alpha=alpha), "repaired": level(repaired, alpha=alpha)}
        known = {name: interval for name, interval in levels.items() if interval}
        return replace(bare, recovered=gain(bad, repaired, alpha=alpha), levels=known)

    def sweep(self, verdict: Verdict, alpha: float) -> list[int]:
        """The cases that the revert mends, from the whole suite."""
        if not verdict.revert:
            return []
        session = self.session
        ends = session.change.all - set(verdict.revert), session.change.all
        seen = self._seen({hunks: hunks for hunks in ends}, list(range(len(session.cases))))
        evaluate = session.evaluator.view(self.variant)
        sweep = broken_cases(evaluate, *ends, len(session.cases), alpha=alpha, seen=seen, seed=self.seed)
        if not sweep.finished:
            session.notes.append("The sweep for broken cases was cut short, so their list may be too.")
        return [change.case for change in sweep.broken]

    def narrow(self, verdict: Verdict, alpha: float) -> list[Hunk]:
        """The parts at fault, from a search that adds the parts of one reverted hunk to the repaired prompt."""
        change = self.session.change
        repaired = change.all - set(verdict.revert)
        divisible = [number for number in verdict.revert if is_large(change, number)]
        found = []
        for number in divisible:
            parts = change.parts(number)
            every_part = frozenset(range(1, len(parts) + 1))

            def variant(applied: frozenset[int], number: int = number, parts: tuple[Hunk, ...] = parts) -> Variant:
                chosen = {number} if len(applied) == len(parts) else {parts[index - 1].id for index in applied}
                return self.variant(repaired | chosen)

            earlier = self._seen({repaired: frozenset(), repaired | {number}: every_part}, self.cases)
            narrowed = find_culprits(
                self.session.evaluator.view(variant, self.cases),
                len(parts),
                len(self.cases),
                alpha=alpha / len(divisible),
                min_drop=self.min_drop,
                seed=self.seed,
                earlier=earlier,
            )
            if len(narrowed.culprits) < len(parts):
                found += [parts[index - 1] for index in narrowed.culprits]
        return found

    def _seen(self, names: dict[frozenset[int], frozenset[int]], cases: list[int]) -> list[tuple[Trial, float]]:
        """This run's scores so far under some subsets, by the names that the next step has for those and the cases."""
        evaluator = self.session.evaluator
        seen = [
            ((name, index), evaluator.score(draw))
            for hunks, name in names.items()
            for index, case in enumerate(cases)
            for draw in evaluator.history.get((self.variant(hunks), case), [])
        ]
        return [(trial, score) for trial, score in seen if not math.isnan(score)]

    def _logged(self) -> Iterator[tuple[Trial, float]]:
        session, logs = self.session, self.session.versions.logs
        if logs and not session.choice.old_model:
            for hunks, logged in ((frozenset[int](), logs.good), (session.change.all, logs.bad)):
                scores = logged_scores(
                    logged, session.cases, session.evaluator.runner.suite.scorer, session.evaluator.scale
                )
                yield from (((hunks, index), score) for index, case in enumerate(self.cases) for score in scores[case])

"""The steps of a run: choose the cases, search the hunks, and sweep the suite for broken cases."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from ...change.hunks import HunkId
from ...change.variant import Variant
from ...draws.draw import CaseId, Draw
from ...draws.evaluator import VariantOf
from ...draws.measure import Measure
from ...engine.loop import Followed
from ...engine.search import CulpritSearch, MidpointSearch, Verdict
from ...engine.stats import gain, level
from ...engine.sweep import CaseSweep
from ...experiment.cases import weighted_cases
from ...experiment.clearance import cases_without_score
from ...scale import Scale
from ...settings import Limits
from ...trials import Interval, OutOfBudget, Question, Trial
from ..shared.active_run import ActiveRun
from ..shared.numbering import Numbering, among, renumbered
from .live import LiveSearch

_BOOKMARK = "run"
_FLAKY_SWEEP_SHARE = 0.05  # Of the calls so far. A flaky case takes dozens of calls to confirm.
_GROWN_SHARE = 0.25  # Of an amount's cap. A case that grows by so much counts as broken.


class _Sweeping(NamedTuple):
    """A sweep for the cases that a revert mends, and what the repeated calls before it showed.

    Attributes:
        agreeing_repeats: Their number, if no score changed, so that no case is retested. Otherwise 0.
    """

    search: CaseSweep
    agreeing_repeats: int
    mostly_flaky: bool


class Bisection:
    """The steps of a run.

    Attributes:
        alpha: The command's error rate.
        alpha_left: The part of it that the searches so far have left for the next claim.
        hunks: Those that are searched.
        suite: All the cases in focus. Under a weighted metric, each is repeated in proportion to its weight.
        cases: Those that are searched.
        bad: The hunks of the variant that a revert is measured against.
        live: The search over the hunks, once it has begun.
    """

    def __init__(
        self, active: ActiveRun, alpha: float, min_drop: float, seed: int, focus: Sequence[int] | None
    ) -> None:
        self.active, self.evaluator = active, active.evaluator
        self.alpha = self.alpha_left = alpha
        self.min_drop, self.seed = min_drop, seed
        headline = active.experiment.suite.headline
        weighted = None if active.scale.amount or focus else weighted_cases(headline, active.cases)
        self.cases = self.suite = weighted or list(focus or range(len(active.cases)))
        self._is_weighted = bool(weighted)
        if headline and weighted:
            active.note("weighted", name=headline.name)
        self.change, self.hunks = active.change, active.experiment.tested
        self.bad, self._left_in = self.hunks, frozenset[int]()
        self.live: LiveSearch | None = None
        self._earlier: defaultdict[tuple[str, CaseId], list[Draw]] = defaultdict(list)
        self._sweeps: dict[tuple[int, ...], _Sweeping] = {}

    @property
    def calls(self) -> int:
        """The draws used so far. A resumed run has the same count at the same step, which the journal's is not."""
        return sum(map(len, [*self._earlier.values(), *self.evaluator.history.values()]))

    def variant(self, hunks: Iterable[HunkId]) -> Variant:
        return self.active.experiment.variant({*hunks, *self._left_in})

    def leave_in(self, hunk: int) -> None:
        """Have a hunk in every variant from now on, since none can be run without it."""
        self._left_in |= {hunk}
        self.hunks = self.bad = self.hunks - {hunk}

    def set_earlier_draws_aside(self) -> None:
        """Keep for steering what the folder held before its first search, such as the draws of a `blame`."""
        scale = self.active.scale
        for draw in self.evaluator.set_aside(scale.question if scale.amount else _BOOKMARK):
            self._earlier[draw.key.variant, draw.key.case].append(draw)

    def drive(
        self, search: Question[Verdict], variant: VariantOf, cases: list[int], measure: Measure | None = None
    ) -> Verdict:
        """Run a search that was given `alpha_left`, and keep what it leaves of that."""
        verdict = self.evaluator.drive(search, variant, cases, measure)
        self.alpha_left = verdict.alpha_left
        return verdict

    def find(self, quick: bool, then_sweep: bool) -> Verdict:
        """Search the hunks. With `then_sweep`, the sweep runs beside the search's last slow calls."""
        numbering, examples = Numbering(self.hunks), {key: draws[0] for (key, _), draws in self._earlier.items()}
        subsets = {frozenset[int](), self.hunks, *map(self.active.experiment.subset_of, examples.values())}
        names = {
            hunks: hunks for hunks in sorted((each & self.hunks for each in subsets if each is not None), key=sorted)
        }
        earlier = numbering.in_places(
            [*among(self.active.recalled_scores(), self.cases), *self.seen(names, self.cases)]
        )
        runs = [places for run in self.change.text.runs() if len(places := sorted(numbering.places(run))) > 1]
        search = CulpritSearch(
            len(self.hunks), len(self.cases), self.alpha_left, self.min_drop, self.seed, earlier, runs, quick
        )
        self.live = LiveSearch(search, numbering, self.active, self.calls, len(self.active.cases))

        def follow(verdict: Verdict) -> CaseSweep | None:
            return self._sweeping(verdict).search if then_sweep and verdict.revert else None

        everything = list(range(len(self.active.cases)))
        verdict = self.drive(Followed(self.live, self.cases, follow), self.variant, everything)
        verdict = replace(verdict, unscored=tuple(dict.fromkeys(self.cases[case] for case in verdict.unscored)))
        if self._is_weighted:  # The copies of a case are not new cases.
            verdict = replace(verdict, recovered_new_cases=None)
        lost = sorted(set(cases_without_score(self.active.experiment, self.evaluator)).intersection(self.cases))
        # After a quick search, further draws would take those that its proof is to resume with.
        if not lost or not verdict.finished or not self.alpha_left:
            return verdict
        return replace(verdict, suspects=tuple(dict.fromkeys(self._hunks_that_fail(lost) + verdict.suspects)))

    def _hunks_that_fail(self, cases: list[int]) -> tuple[int, ...]:
        """Search with getting a score at all as the score. The hunks are only suspects, as an error is not a zero."""
        scored = Measure(Scale(), reader=lambda draw: not math.isnan(self.evaluator.measure(draw)))
        numbering, model = Numbering(self.hunks), self.change.model_hunk
        search = CulpritSearch(len(self.hunks), len(cases), self.alpha_left, min_drop=0.5, seed=self.seed)
        found = self.drive(search, lambda places: self.variant(numbering.subset(places)), cases, scored)
        failing = numbering.numbers(found.culprits)
        if failing and not self.evaluator.stopped:
            self.active.note("failing_hunks", model=model in failing, numbers=[n for n in failing if n != model])
        return failing

    def bisect(self, epochs: int) -> Verdict:
        numbering, sizes = Numbering(self.hunks), (len(self.hunks), len(self.cases))
        search = MidpointSearch(*sizes, epochs, self.alpha, self.min_drop)
        verdict = self.evaluator.drive(search, lambda places: self.variant(numbering.subset(places)), self.cases)
        return renumbered(verdict, numbering.numbers)

    def keep_regressed_cases(self) -> bool:
        """Narrow the cases to those that the change broke, and say whether there are any.

        The search tests its claims on fresh draws of whichever cases are kept, so this spends none of the error rate.
        A sweep can miss a case that breaks only at times, so finding none is no all-clear.
        """
        ends = frozenset[int](), self.hunks
        self.cases = list(range(len(self.active.cases)))
        seen = [
            *among(self.active.recalled_scores(), self.cases),
            *self.seen({hunks: hunks for hunks in ends}, self.cases),
        ]
        question = CaseSweep(*ends, len(self.cases), alpha=self.alpha, seen=seen, seed=self.seed)
        sweep = self.evaluator.drive(question, self.variant)
        if not sweep.broken:
            self.active.note("no_broken_case")
            self.cases = self.suite
            return False
        self.cases = sorted(change.case for change in sweep.broken)
        return True

    def measure_revert(self, verdict: Verdict) -> Verdict:
        """Put a fresh run of the whole suite, with and without the revert, in place of the search's own figures."""
        bare = replace(
            verdict, drop=None, recovered=None, recovered_new_cases=None, remaining=None, levels={}, spread=False
        )
        if not verdict.revert:
            return bare
        ends = self.bad, self.bad - set(verdict.revert)
        trials = [(self.variant(hunks), case) for case in self.suite for hunks in ends]
        try:
            scores = [self.evaluator.measure(draw) if draw else math.nan for draw in self.evaluator.draws(trials)]
        except OutOfBudget:
            return bare
        if self.evaluator.stopped:
            return bare
        bad, repaired = ([[score] for score in scores[side::2]] for side in (0, 1))
        levels = {"bad": level(bad, alpha=self.alpha), "repaired": level(repaired, alpha=self.alpha)}
        known = {name: interval for name, interval in levels.items() if interval}
        return replace(bare, recovered=gain(bad, repaired, alpha=self.alpha), levels=known)

    def sweep(self, verdict: Verdict) -> list[int]:
        """The cases that the revert mends, from the whole suite."""
        if not verdict.revert:
            return []
        has_run, note = verdict.revert in self._sweeps, self.active.note
        search, agreeing_repeats, mostly_flaky = self._sweeping(verdict)
        sweep = search.verdict() if has_run else self.evaluator.drive(search, self.variant)
        if not sweep.finished:
            note("sweep_cut_short")
        elif agreeing_repeats and sweep.broken:
            note("sweep_not_retested", repeats=agreeing_repeats)
        elif mostly_flaky and sweep.unresolved:
            note("sweep_of_flaky_cases", cases=len(sweep.unresolved))
        return [change.case for change in sweep.broken]

    def as_observed(self, verdict: Verdict) -> Verdict:
        """Where repeats agree, a prompt that the sweep has run on every case has a score that needs no estimate."""
        prompts = {"good": frozenset[int](), "bad": self.bad, "repaired": self.bad - set(verdict.revert)}
        shifts = dict.fromkeys(prompts, 0.0)
        for name in verdict.levels if verdict.repeats_agree else ():
            scores = [
                self.evaluator.measure.scores(self.draws(self.variant(prompts[name]), case)) for case in self.suite
            ]
            if all(scores):
                shifts[name] = fmean(map(fmean, scores)) - verdict.levels[name].estimate

        def moved(figure: Interval | None, higher: str, lower: str) -> Interval | None:
            return figure and _shifted(figure, shifts[higher] - shifts[lower], floor=-1)

        return replace(
            verdict,
            levels={name: _shifted(each, shifts[name], floor=0) for name, each in verdict.levels.items()},
            drop=moved(verdict.drop, "good", "bad"),
            recovered=moved(verdict.recovered, "repaired", "bad"),
            recovered_new_cases=moved(verdict.recovered_new_cases, "repaired", "bad"),
            remaining=moved(verdict.remaining, "good", "repaired"),
        )

    def gain_from(self, cases: list[int], repaired: frozenset[int]) -> float:
        """What these cases add to the suite's gain from the bad prompt to `repaired`, by their scores so far."""
        ends, gains = [self.variant(hunks) for hunks in (self.bad, repaired)], {}
        for case in cases:
            before, after = (self.evaluator.measure.scores(self.draws(variant, case)) for variant in ends)
            if before and after:
                gains[case] = fmean(after) - fmean(before)
        return fmean(gains.get(case, 0.0) for case in self.suite)

    def _sweeping(self, verdict: Verdict) -> _Sweeping:
        if verdict.revert in self._sweeps:
            return self._sweeps[verdict.revert]
        ends, n_cases = (self.bad - set(verdict.revert), self.bad), len(self.active.cases)
        repeats = self._repeated_scores()
        flaky = {case for case, scores in repeats if min(scores) < max(scores)}
        agreeing = sum(len(scores) - 1 for _, scores in repeats) if verdict.repeats_agree and not flaky else 0
        mostly_flaky = len(flaky) > len({case for case, _ in repeats}) / 2
        seen = self.seen({hunks: hunks for hunks in ends}, list(range(n_cases)))
        sweep = CaseSweep(
            *ends,
            n_cases,
            alpha=self.alpha,
            seen=seen,
            seed=self.seed,
            min_change=_GROWN_SHARE if self.active.scale.amount else Limits.min_change,
            repeats_agree=bool(agreeing),
            retest_calls=round(_FLAKY_SWEEP_SHARE * self.calls) if mostly_flaky else None,
        )
        self._sweeps[verdict.revert] = _Sweeping(sweep, agreeing, mostly_flaky)
        return self._sweeps[verdict.revert]

    def draws(self, variant: Variant, case: int) -> list[Draw]:
        """A variant's draws on a case: those that were set aside, and this run's."""
        earlier = self._earlier.get((variant.key, self.active.cases[case].sample_id), [])
        return earlier + self.evaluator.history.get((variant, case), [])

    def seen(self, names: dict[frozenset[int], frozenset[int]], cases: list[int]) -> list[tuple[Trial, float]]:
        """The scores so far under some subsets, by the names that the next step has for those and the cases."""
        return [
            ((name, index), score)
            for hunks, name in names.items()
            for index, case in enumerate(cases)
            for score in self.evaluator.measure.scores(self.draws(self.variant(hunks), case))
        ]

    def _repeated_scores(self) -> list[tuple[int, list[float]]]:
        """The case and the scores, wherever one variant has been scored more than once on it."""
        scored = [
            (case, self.evaluator.measure.scores(self.draws(variant, case))) for variant, case in self.evaluator.history
        ]
        return [(case, scores) for case, scores in scored if len(scores) > 1]


def _shifted(figure: Interval, by: float, floor: float) -> Interval:
    return Interval(*(min(max(round(end + by, 9), floor), 1.0) for end in figure))

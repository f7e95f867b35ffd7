"""What `compare` makes of two prompts' draws, whether it bought them or read them from logs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from ...draws.draw import Draw
from ...draws.measure import Measure
from ...draws.runner import Case
from ...engine import stats
from ...engine.gate import Comparison
from ...experiment.cases import in_slices
from ...report.wording.compare import explain
from ...results import CaseRow, ComparedSlice, CompareResult, Reason, Tokens
from ...results.compare import FAILURES, ReasonCode
from ...results.rows import case_row, group_slices, passes
from ...runners.inspect.transcripts import Transcripts
from ...settings import Limits
from .growth import Growth, growth_reasons


@dataclass(frozen=True)
class Evidence:
    """Each case's draws under the good prompt and under the bad one."""

    cases: Sequence[Case]
    good: Sequence[Sequence[Draw]]
    bad: Sequence[Sequence[Draw]]
    measure: Measure
    transcripts: Transcripts | None = None

    def values(self, value: Callable[[Draw], float]) -> tuple[list[list[float]], list[list[float]]]:
        good, bad = ([[value(draw) for draw in draws] for draws in side] for side in (self.good, self.bad))
        return good, bad

    def row(self, case: int, transcripts: Transcripts | None = None) -> CaseRow:
        return case_row(self.cases[case], self.good[case], self.bad[case], self.measure, transcripts)

    def loses_scores(self, alpha: float) -> bool:
        """Whether the bad prompt's draws get a score less often. Retries would hide that from the mean."""
        got_score = self.values(lambda draw: not math.isnan(self.measure(draw)))
        return stats.gain(*got_score, alpha=alpha).high < 0

    def tokens(self) -> dict[Literal["good", "bad"], Tokens]:
        answered = [
            [[d for d in draws if d.amount("total_tokens") is not None] for draws in side]
            for side in (self.good, self.bad)
        ]
        pairs = [pair for pair in zip(*answered, strict=True) if all(pair)]

        def mean(side: int, kind: str) -> float:
            return fmean([fmean(getattr(draw, kind) for draw in pair[side]) for pair in pairs] or [0])

        good, bad = (Tokens(input=mean(side, "input_tokens"), output=mean(side, "output_tokens")) for side in (0, 1))
        return {"good": good, "bad": bad}


def conclude(
    comparison: Comparison,
    evidence: Evidence,
    limits: Limits,
    growth: Growth,
    doubts: Sequence[ReasonCode],
    rerun: bool = True,
) -> CompareResult:
    """The verdict with its figures. `doubts` are further reasons not to pass."""
    scale = evidence.measure.scale
    span = scale.high - scale.low
    codes: list[ReasonCode] = [*comparison.reasons, *growth_reasons(limits, growth), *doubts]
    if comparison.status == "failed":  # It completes its list of losses once the verdict is in.
        lost = {loss.case for loss in comparison.losses if loss.confirmed}
        codes += ["regression_rate"] if len(lost) > comparison.allowed_losses else []
        codes += ["must_hold"] if lost.intersection(in_slices(evidence.cases, limits.must_hold)) else []
    if "gain_not_confirmed" in codes:  # The gate does not settle single cases for a change that cannot pass.
        codes = [code for code in codes if code != "unresolved_cases"]
    if "blind_spot" not in codes and evidence.loses_scores(limits.alpha):
        codes.append("fewer_scores")
    failures = [code for code in codes if code in FAILURES]
    # A quick gate runs the good prompt only where the bad one fails, which gives it no fair score.
    levels = {"good": None if limits.quick else comparison.good, "bad": comparison.bad}

    def ids(cases: Sequence[int]) -> list[str | int]:
        return [evidence.cases[case].id for case in sorted(cases)]

    in_units: dict[str, Any] = vars(limits) | {
        "min_drop": limits.min_drop * span,
        "min_change": limits.min_change * span,
        "max_token_growth": limits.growth_limits.get("output_tokens"),
        "max_growth": {name: share for name, share in limits.max_growth.items() if name != "output_tokens"},
    }
    del in_units["accept"]
    bounded = {name: grown for name, grown in growth.items() if grown and math.isfinite(grown.high)}
    flips = (*comparison.losses, *comparison.wins)
    result = CompareResult(
        status="failed" if failures else "inconclusive" if codes else "passed",
        passed=not codes,
        rerun=rerun,
        scale=scale,
        n_cases=comparison.n_cases,
        delta=scale.gain(comparison.delta),
        levels={name: scale.level(level) for name, level in levels.items() if level},
        wins=len(comparison.wins),
        losses=len(comparison.losses),
        ties=comparison.ties,
        win_rate=comparison.win_rate,
        regression_rate=comparison.regression_rate,
        regressed_cases=ids([loss.case for loss in comparison.losses]),
        improved_cases=ids([win.case for win in comparison.wins]),
        unconfirmed_cases=ids([flip.case for flip in flips if not flip.confirmed]),
        unresolved_cases=ids(comparison.unresolved),
        missing_cases=ids(comparison.missing),
        cases=[evidence.row(loss.case, evidence.transcripts) for loss in comparison.losses],
        improved=[evidence.row(win.case) for win in comparison.wins],
        slices=_slices(comparison, evidence.cases, limits.must_hold) if comparison.bad else [],
        tokens=evidence.tokens(),
        output_growth=bounded.pop("output_tokens", None),
        growth=bounded,
        allowed_losses=comparison.allowed_losses,
        calls_to_settle=None if failures else comparison.calls_to_settle,
        accepted_cases=[case.id for case in evidence.cases if str(case.id) in map(str, limits.accept)],
        could_have_missed=comparison.could_have_missed and comparison.could_have_missed * span,
        **in_units,
    )
    result.reasons = [Reason(code=code, text=explain(code, result)) for code in dict.fromkeys(failures or codes)]
    return result


def _slices(comparison: Comparison, cases: Sequence[Case], must_hold: Sequence[str]) -> list[ComparedSlice]:
    won, lost = ({flip.case for flip in flips} for flips in (comparison.wins, comparison.losses))
    confirmed = {loss.case for loss in comparison.losses if loss.confirmed}
    unknown = {*comparison.missing, *comparison.unresolved}
    # The good prompt need not be run on a case that is shown to hold.
    before = [
        bad if math.isnan(good) else good for good, bad in zip(comparison.good_means, comparison.bad_means, strict=True)
    ]
    return [
        ComparedSlice(
            name=name,
            cases=len(members),
            passes_before=sum(passes(before[case]) for case in members),
            passes=sum(passes(comparison.bad_means[case]) for case in members),
            wins=len(won.intersection(members)),
            losses=len(lost.intersection(members)),
            verdict="FAIL" if confirmed.intersection(members) else "OPEN" if unknown.intersection(members) else "PASS",
            must_hold=name in must_hold,
        )
        for name, members in group_slices((case.slices for case in cases), must_hold).items()
    ]

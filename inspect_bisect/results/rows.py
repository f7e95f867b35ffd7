"""Hunks, cases and slices as a result shows them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from ..change.change import Change
from ..change.hunks import Hunk
from ..draws.draw import Draw
from ..draws.measure import Measure
from ..draws.runner import Case
from . import CaseRow, HunkRow, Side, SliceRow

if TYPE_CHECKING:  # It imports Inspect, which `hunks` must not wait for.
    from ..runners.inspect.transcripts import Transcripts

_FEW_VALUES = 5


def hunk_row(hunk: Hunk, change: Change | None = None) -> HunkRow:
    history = change.versions.history if change else None
    commits = [" ".join(commit) for commit in history.commits_of(hunk)] if history and hunk.line else []
    about = {name: getattr(hunk, name) for name in ("id", "kind", "heading", "before", "after")}
    file, line = change.place_of(hunk) if change else (hunk.file, hunk.line)
    return HunkRow(
        **about, file=file, line=line, words=hunk.word_diff(), commit=next(iter(commits), None), rewordings=commits[1:]
    )


def case_row(
    case: Case, before: Sequence[Draw], after: Sequence[Draw], measure: Measure, logs: "Transcripts | None" = None
) -> CaseRow:
    """A case under two variants, each shown by the draw that is nearest to its mean."""
    (first, old), (second, new) = typical(before, measure), typical(after, measure)
    row = CaseRow(**case.model_dump(include={"id", "input", "target", "slices"}), before=first, after=second)
    if old and new:
        was, now = (measure.result(draw).assertions for draw in (old, new))
        row.flipped_assertions = [name for name, held in was.items() if held and now.get(name) is False]
        row.transcripts = logs.compare(old, new) if logs else None
    return row


def typical(draws: Sequence[Draw], measure: Measure) -> tuple[Side, Draw | None]:
    """The draws' mean with the draw that is nearest to it, and that draw."""
    drawn = measure.scored(draws)
    if not drawn:
        return Side(score=None, output="", reason=""), None
    mean = fmean(score for score, _ in drawn)
    _, draw = min(drawn, key=lambda pair: abs(pair[0] - mean))
    return Side(score=measure.scale.value(mean), output=draw.output, reason=measure.result(draw).reason), draw


def group_slices(slices_by_case: Iterable[Sequence[str]], always: Collection[str] = ()) -> dict[str, list[int]]:
    """Each slice's cases. Metadata that mostly differs from case to case, such as a title, makes no slices."""
    by_key: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for case, names in enumerate(slices_by_case):
        for name in dict.fromkeys(names):
            by_key[name.partition("=")[0]][name].append(case)
    groups: dict[str, list[int]] = {}
    for values in by_key.values():
        shared = len(values) <= _FEW_VALUES or sum(map(len, values.values())) >= 2 * len(values)
        groups |= {name: values[name] for name in sorted(values) if shared or name in always}
    return groups


def passes(mean: float) -> bool:
    """Whether a mean score from 0 to 1 is in the better half. No score does not pass."""
    return mean > 0.5


def slice_rows(slices_by_case: Iterable[Sequence[str]], means: Sequence[float]) -> list[SliceRow]:
    """The table of one prompt, in which a slice passes if all its cases do."""
    rows = []
    for name, cases in group_slices(slices_by_case).items():
        known = [means[case] for case in cases if not math.isnan(means[case])]
        passing = sum(map(passes, known))
        rows.append(
            SliceRow(
                name=name,
                cases=len(cases),
                passes=passing,
                verdict="FAIL" if passing < len(known) else "OPEN" if passing < len(cases) else "PASS",
            )
        )
    return rows

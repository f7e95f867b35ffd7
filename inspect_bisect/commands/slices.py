"""The slices that a table shows, and how their cases do."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from ..results import SliceRow

_FEW_VALUES = 5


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

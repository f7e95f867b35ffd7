"""For a task whose cases hold their own assertions, so that a new case does not read as a changed scorer."""

from collections.abc import Mapping

CASE_SCORING = "inspect_bisect_scoring"
"""The key in a task's metadata of its `CaseScoring`."""

OUTPUT_SHAPING = "inspect_bisect_shaping"
"""The key of a digest of what the application does to each output. That is part of `CaseScoring`, but is under test."""

CaseScoring = Mapping[str, str | None]
"""By sample id, a digest of how the case is scored. It is None for a case that asserts nothing."""


def scored_alike(good: CaseScoring | None, bad: CaseScoring | None) -> bool:
    """Whether both sides say how they score each case, and agree on the cases that they share."""
    return bool(good and bad and all(good[case] == bad[case] for case in good.keys() & bad.keys()))

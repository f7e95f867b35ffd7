"""Which of a suite's cases are run, and how much each weighs."""

from collections.abc import Sequence

from ..change.scoring import CaseScoring
from ..change.sources import LoggedRun, LogPair
from ..draws.runner import Case, Headline
from ..errors import BisectError
from ..runners.inspect.logged import with_logged_ids
from ..settings import Settings

_LISTED = 20
_TOLERANCE = 0.02
_MOST_COPIES = 20_000


def choose_cases(
    cases: list[Case], settings: Settings, logs: LogPair | None = None, shuffled: bool = False
) -> list[Case]:
    if logs:
        cases = with_logged_ids(cases, logs.bad)
    if settings.limit is not None:
        cases = cases[slice(*settings.limit) if isinstance(settings.limit, tuple) else slice(settings.limit)]
    elif logs and not settings.cases:
        cases = _logged_cases(cases, logs.bad)
    if settings.cases:
        wanted = {str(name) for name in settings.cases}
        if unknown := wanted - {str(case.id) for case in cases}:
            ids = _some([str(case.id) for case in cases])
            raise BisectError(f"No case has the id {_some(sorted(unknown))}. The ids are {ids}.")
        cases = [case for case in cases if str(case.id) in wanted]
    for key in {name.partition("=")[0] for name in settings.slices}:
        alternatives = [name for name in settings.slices if name.partition("=")[0] == key]
        cases = [cases[index] for index in in_slices(cases, alternatives)]
    if not cases:
        raise BisectError("No case is left to run. Check the dataset and --limit.")
    # A resumed run must count its cases in the same order, however they were shuffled.
    return sorted(cases, key=lambda case: str(case.sample_id)) if shuffled else cases


def require_assertions(scoring: CaseScoring | None, cases: Sequence[Case]) -> None:
    """Refuse cases that all pass whatever the model says, since any change would then get an all-clear."""
    if scoring and not any(scoring.get(str(case.id), True) for case in cases):
        raise BisectError(
            "None of these tests has an assertion, so every answer would pass. Add an `assert` to the tests or to "
            "`defaultTest`. In a CSV file, add a column named `__expected`."
        )


def in_slices(cases: Sequence[Case], names: Sequence[str]) -> list[int]:
    """The indices of the cases that are in any of the slices, each named `key=value`."""
    known = sorted({name for case in cases for name in case.slices})
    for name in names:
        if name not in known:
            like = [other for other in known if other.startswith(name.partition("=")[0] + "=")] or known
            hint = f"The slices are {_some(like)}." if like else "The samples have no metadata to slice by."
            raise BisectError(f"No case is in the slice {name}. {hint}")
    return [index for index, case in enumerate(cases) if any(name in case.slices for name in names)]


def _logged_cases(cases: list[Case], run: LoggedRun) -> list[Case]:
    """The cases that a log holds, known by their content where possible, since a shuffle moves the ids."""
    from ..runners.inspect.loading import content_digest

    logged = {content_digest(sample) for sample in run.log.samples or []}
    if logged <= {case.content for case in cases}:
        return [case for case in cases if case.content in logged]
    return [case for case in cases if case.id in run.sample_ids] or cases


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def weighted_cases(headline: Headline | None, cases: Sequence[Case]) -> list[int] | None:
    """The cases, each repeated in proportion to its weight, so that their plain mean is the task's metric.

    None if it has no weights, or if only some of its cases are run, since a group's weights depend on its size.
    """
    if not (headline and headline.weights and len(headline.weights) == len(cases)):
        return None
    lightest = min(headline.weights.values())
    ratios = [headline.weights[str(case.sample_id)] / lightest for case in cases]
    for factor in range(1, int(_MOST_COPIES / sum(ratios)) + 1):
        copies = [round(factor * ratio) for ratio in ratios]
        errors = [number / ratio for number, ratio in zip(copies, ratios, strict=True)]
        if max(errors) <= (1 + _TOLERANCE) * min(errors):
            return [case for case, number in enumerate(copies) for _ in range(number)]
    return None

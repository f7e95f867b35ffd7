"""The scores, ids and settings in a user's own logs. Inspect is imported only once there is a log."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...change.sources import LoggedRun, LogPair
from ...digests import digest
from ...draws.draw import CaseId
from ...draws.runner import Case, Suite
from ...scale import Scale

_RECENT_LOGS = 4


def logged_scores(run: LoggedRun, cases: Sequence[Case], scorer: str, scale: Scale) -> list[list[float]]:
    """Each case's scores in a log, one for each epoch that has one. An amount's scale has none."""
    from .loading import content_digest

    by_content = {case.content: index for index, case in enumerate(cases)}
    by_id = {case.id: index for index, case in enumerate(cases)}
    scores: list[list[float]] = [[] for _ in cases]
    for sample in [] if scale.amount else run.log.samples or []:
        content, index = content_digest(sample), by_id.get(sample.id)
        # The id decides between samples that ask the same, and where the prompt is built into the input.
        if index is None or cases[index].content != content:
            index = by_content.get(content, index)
        if index is not None and not sample.error and scorer in (sample.scores or {}):
            assert sample.scores
            score = scale.score(sample.scores[scorer].value)
            scores[index] += [] if math.isnan(score) else [score]
    return scores


def recent_values(suite: Suite) -> Iterator[tuple[str, list[tuple[CaseId, dict[str, Any]]]]]:
    """The latest logs of this task and model that `inspect eval` has left, each with its samples' ids and values."""
    files = sorted(Path(os.environ.get("INSPECT_LOG_DIR", "logs")).glob("*.eval"), reverse=True)
    # A log's name starts with its time, and holds its task's name.
    task = re.sub(r"[_/:+]", "-", suite.name.rpartition("/")[2])
    for file in [file for file in files if task in file.name][:_RECENT_LOGS]:
        from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries

        with suppress(Exception):  # Zip, JSON and validation errors have no common base.
            if read_eval_log(file, header_only=True).eval.model == suite.model:
                samples = read_eval_log_sample_summaries(file)
                yield (
                    file.name,
                    [(each.id, {name: x.value for name, x in (each.scores or {}).items()}) for each in samples],
                )


def with_logged_ids(cases: list[Case], run: LoggedRun) -> list[Case]:
    """The cases under the ids that a log has for them. Inspect numbers samples after it has shuffled them."""
    from .loading import content_digest

    logged: defaultdict[str, dict[CaseId, str]] = defaultdict(dict)
    for sample in run.log.samples or []:
        logged[content_digest(sample)][sample.id] = digest(sample.metadata or {})
    if all(case.id in logged.get(case.content, [case.id]) for case in cases):
        return cases
    renamed = []
    for case in cases:
        alike = logged[case.content]
        # The metadata decides between samples that ask the same.
        id = next((id for id, details in alike.items() if details == case.details), next(iter(alike), None))
        if id is not None:
            del alike[id]
        shown = f"{case.id} (not in the log)" if id is None else id
        renamed.append(case.model_copy(update={"id": shown, "task_id": case.id}))
    return renamed


def logged_settings(logs: LogPair | None) -> list[Any]:
    """Everything that two logs were run with, and so every secret that they may repeat."""
    return [
        [run.log.eval.model_dump(exclude={"dataset"}, exclude_none=True), run.log.plan.model_dump(exclude_none=True)]
        for run in ((logs.good, logs.bad) if logs else ())
    ]

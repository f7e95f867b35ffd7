"""The scores in a user's own logs."""

import math
from collections.abc import Sequence

from ..change.sources import LoggedRun
from ..scale import Scale
from .records import Case
from .suite import content_digest


def logged_scores(run: LoggedRun, cases: Sequence[Case], scorer: str, scale: Scale) -> list[list[float]]:
    """Each case's scores in a log, one for each epoch that has one."""
    by_content = {case.content: index for index, case in enumerate(cases)}
    by_id = {case.id: index for index, case in enumerate(cases)}
    scores: list[list[float]] = [[] for _ in cases]
    for sample in run.log.samples or []:
        content, index = content_digest(sample), by_id.get(sample.id)
        # The id decides between samples that ask the same, and where the prompt is built into the input.
        if index is None or cases[index].content != content:
            index = by_content.get(content, index)
        if index is not None and not sample.error and scorer in (sample.scores or {}):
            assert sample.scores
            score = scale.score(sample.scores[scorer].value)
            scores[index] += [] if math.isnan(score) else [score]
    return scores

"""What was observed under each prompt, for showing them side by side. It describes, and claims nothing."""

from typing import NamedTuple

import numpy as np

from ..stats.tables import means
from .scoreboard import BAD, GOOD, REVERT, Scoreboard
from .survey import Survey


class Observed(NamedTuple):
    """One prompt's figures, as `results.PromptFigures` describes them. NaN stands for none."""

    scores: list[float]
    still_broken: int
    shown_score: float
    held_out_score: float
    gains_kept: float


def observed(board: Scoreboard, survey: Survey, prompt: int) -> Observed:
    own, bad, revert = (board.means(each) for each in (prompt, BAD, REVERT))
    still_broken = (survey.broken & (own < (bad + revert) / 2)).any(axis=1)
    shown, held_out = means(np.where(survey.broken[:, 0] & [~survey.held_out, survey.held_out], own[:, 0], np.nan))
    kept = gained = 0.0
    for each in survey.requirements:
        if each.goal in ("keep_culprit_gain", "keep_other_gain"):
            without = revert if each.goal == "keep_culprit_gain" else board.means(GOOD)
            kept += np.nansum((own - without)[each.cases, each.scorer])
            gained += np.nansum((bad - without)[each.cases, each.scorer])
    gains_kept = float(np.clip(kept / gained, 0, 1)) if gained > 0 else np.nan
    return Observed(means(own.T).tolist(), int(still_broken.sum()), shown, held_out, gains_kept)

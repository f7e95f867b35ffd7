"""`record`: score one prompt, and attach the scores to its commit."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from ..amounts import SCORE
from ..change.change import read_single
from ..engine import stats
from ..errors import BisectError
from ..experiment.clearance import untested
from ..results import Command, FailingCase, RecordResult
from ..results.rows import passes, slice_rows, typical
from ..settings import Limits, Settings
from ..spec import recorded
from ..store.history import Home, find_home, keep
from .shared.active_run import ActiveRun, start
from .shared.command_lines import eval_words
from .shared.epochs import choose_epochs, draw_epochs
from .shared.snapshots import snapshot_of

MOST_EPOCHS = 4


@recorded
def record(prompt: str, *, epochs: int | None = None, alpha: float = Limits.alpha, **settings: Any) -> RecordResult:
    """Score a prompt by slice, and attach the scores to its commit as a git note.

    Outside git, or if the prompt is not committed, it is scored all the same and nothing is attached.

    Args:
        prompt: A file, a folder, `REV:path`, or a version in a registry such as `mlflow:support/3`.
        epochs: The runs of the suite. Defaults to enough for 200 calls, and at most 4.
        alpha: The chance that the score's interval misses.
        **settings: How to run the eval. See `Settings`.

    Raises:
        BisectError: For bad input or a failed eval.
    """
    prompt = str(prompt)
    stats.check_alpha(alpha)
    options, change = Settings(**settings), read_single(prompt)
    if options.measure != SCORE:
        raise BisectError("`record` keeps the score, and the tokens with it. Leave out the measure.")
    with start(["record"], change, options) as active:
        home, cases, scale = find_home(prompt), active.cases, active.scale
        if home and not home.commit:
            active.progress.say(f"{prompt} is not committed as it stands, so its scores will not be recorded.")
        epochs = choose_epochs(epochs, len(cases), MOST_EPOCHS)
        draws = draw_epochs(active, epochs)
        scores = [[score for score, _ in row] for row in draws]
        means = [fmean(row or [math.nan]) for row in scores]
        level = stats.level(scores, alpha=alpha)
        status = _store(active, home, scores)
        snapshot = snapshot_of(active, home or Home(Path.cwd(), prompt, None), scores)
        return active.finish(
            RecordResult,
            status=status,
            alpha=alpha,
            commit=home.commit if home and status == "recorded" else None,
            score=level and scale.level(level),
            epochs=epochs,
            passes=sum(map(passes, means)),
            slices=slice_rows((case.slices for case in cases), means),
            failing_cases=[
                FailingCase(**case.model_dump(), draw=typical([draw for _, draw in row], active.evaluator.measure)[0])
                for case, row, mean in zip(cases, draws, means, strict=True)
                if row and not passes(mean)
            ],
            missing_cases=[case.id for case, row in zip(cases, scores, strict=True) if not row],
            fingerprint=snapshot.fingerprint,
            setup=snapshot.setup,
            commands=_next_steps(active, home, status, epochs),
        )


def _store(active: ActiveRun, home: Home | None, scores: Sequence[Sequence[float]]) -> str:
    if active.evaluator.stopped:
        return "unfinished"
    if home is None:
        return "outside_git"
    if not home.commit:
        why = "uncommitted"
    elif any(untested(active.experiment, active.evaluator)):
        why = "unsent"
    elif not any(scores):
        why = "unscored"
    else:
        active.noted.extend(keep(home, snapshot_of(active, home, scores)))
        return "recorded"
    active.note("not_recorded", why=why, name=active.change.names[1])
    return "refused"


def _next_steps(active: ActiveRun, home: Home | None, status: str, epochs: int) -> list[Command]:
    if home and status == "recorded":
        prompt = home.path if home.digest else os.path.relpath(home.repo / home.path)
        return [Command(label="History", words=["inspect-bisect", "log", prompt])]
    if home and status == "refused" and not home.commit:
        again = [*eval_words(active.settings), "--epochs", str(epochs), "--dir", str(active.folder)]
        return [Command(label="Once committed", words=["inspect-bisect", "record", active.change.names[1], *again])]
    if status == "outside_git":
        words = ["inspect-bisect", "noise", active.change.names[1], *eval_words(active.settings)]
        return [Command(label="Check the noise", words=words)]
    return []

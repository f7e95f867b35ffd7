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
from ..evals.choice import choose_eval
from ..results import Command, FailingCase, RecordResult
from ..session.command_lines import eval_words
from ..session.epochs import choose_epochs, draw_epochs
from ..session.rows import passes, slice_rows, typical
from ..session.session import Session, open_session
from ..session.snapshots import snapshot_of
from ..settings import Limits, Settings
from ..spec import recorded
from ..store.history import Home, find_home, keep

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
    with open_session("record", change, choose_eval(change.versions, options), options) as session:
        home, cases, scale = find_home(prompt), session.cases, session.scale
        if home and not home.commit:
            session.progress.say(f"{prompt} is not committed as it stands, so its scores will not be recorded.")
        epochs = choose_epochs(epochs, len(cases), MOST_EPOCHS)
        draws = draw_epochs(session, epochs)
        scores = [[score for score, _ in row] for row in draws]
        means = [fmean(row or [math.nan]) for row in scores]
        level = stats.level(scores, alpha=alpha)
        status = _store(session, home, scores)
        snapshot = snapshot_of(session, home or Home(Path.cwd(), prompt, None), scores)
        return session.finish(
            RecordResult,
            status=status,
            alpha=alpha,
            commit=home.commit if home and status == "recorded" else None,
            score=level and scale.level(level),
            epochs=epochs,
            passes=sum(map(passes, means)),
            slices=slice_rows((case.slices for case in cases), means),
            failing_cases=[
                FailingCase(**case.model_dump(), draw=typical([draw for _, draw in row], session.evaluator.measure)[0])
                for case, row, mean in zip(cases, draws, means, strict=True)
                if row and not passes(mean)
            ],
            missing_cases=[case.id for case, row in zip(cases, scores, strict=True) if not row],
            fingerprint=snapshot.fingerprint,
            setup=snapshot.setup,
            commands=_next_steps(session, home, status, epochs),
        )


def _store(session: Session, home: Home | None, scores: Sequence[Sequence[float]]) -> str:
    if session.evaluator.out_of_budget:
        return "unfinished"
    if home is None:
        return "outside_git"
    if not home.commit:
        prompt = session.change.names[1]
        why = f"{prompt} is not committed as it stands. Once it is, the command below records it with no new call"
    elif session.blind_spots:
        why = "part of that version never reached the model. Check out its commit, and record the prompt there"
    elif not any(scores):
        why = "no case got a score"
    else:
        session.notes += keep(home, snapshot_of(session, home, scores))
        return "recorded"
    session.notes.append(f"Nothing was recorded, since {why}.")
    return "refused"


def _next_steps(session: Session, home: Home | None, status: str, epochs: int) -> list[Command]:
    if home and status == "recorded":
        prompt = home.path if home.digest else os.path.relpath(home.repo / home.path)
        return [Command(label="History", words=["inspect-bisect", "log", prompt])]
    if home and status == "refused" and not home.commit:
        again = [*eval_words(session.settings), "--epochs", str(epochs), "--dir", str(session.folder)]
        return [Command(label="Once committed", words=["inspect-bisect", "record", session.change.names[1], *again])]
    if status == "outside_git":
        words = ["inspect-bisect", "noise", session.change.names[1], *eval_words(session.settings)]
        return [Command(label="Check the noise", words=words)]
    return []

"""`record`: score one prompt, and attach the scores to its commit."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from ..engine import stats
from ..evals.suite import digest
from ..results import Command, FailingCase, RecordResult
from ..settings import Settings
from ..store.history import Home, ScoredCase, Snapshot, attach, find_home
from ..store.redaction import without_secrets
from .rows import typical
from .session import Session, model_identity
from .single import choose_epochs, draw_epochs, open_prompt
from .slices import passes, slice_rows
from .suggestions import eval_words

_MOST_EPOCHS = 4


def record(prompt: str, *, epochs: int | None = None, alpha: float = 0.05, **settings: Any) -> RecordResult:
    """Score a prompt by slice, and attach the scores to its commit as a git note.

    Outside git, or if the prompt is not committed, it is scored all the same and nothing is attached.

    Args:
        prompt: A file, a folder or `REV:path`.
        epochs: The passes over the suite. Defaults to enough for 200 calls, and at most 4.
        alpha: The chance that the score's interval misses.
        **settings: How to run the eval. See `Settings`.

    Raises:
        BisectError: For bad input or a failed eval.
    """
    prompt = str(prompt)
    stats.check_alpha(alpha)
    with open_prompt("record", prompt, Settings(**settings)) as session:
        home, cases, scale = find_home(prompt), session.cases, session.evaluator.scale
        if home and not home.commit:
            session.settings.progress.say(
                f"{prompt} is not committed as it stands, so its scores will not be recorded."
            )
        epochs = choose_epochs(epochs, len(cases), _MOST_EPOCHS)
        draws = draw_epochs(session, epochs)
        scores = [[score for score, _ in row] for row in draws]
        means = [fmean(row or [math.nan]) for row in scores]
        level = stats.level(scores, alpha=alpha)
        status = _store(session, home, scores)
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
                FailingCase(**case.model_dump(), draw=typical([draw for _, draw in row], scale)[0])
                for case, row, mean in zip(cases, draws, means, strict=True)
                if row and not passes(mean)
            ],
            missing_cases=[case.id for case, row in zip(cases, scores, strict=True) if not row],
            fingerprint=_snapshot(session, home or Home(Path.cwd(), prompt, None), scores).fingerprint,
            commands=_next_steps(session, home, status, epochs),
        )


def attach_scores(session: Session, home: Home, scores: Sequence[Sequence[float]]) -> None:
    assert home.commit
    attach(home.repo, home.commit, _snapshot(session, home, scores))


def _store(session: Session, home: Home | None, scores: Sequence[Sequence[float]]) -> str:
    if session.evaluator.out_of_budget:
        return "unfinished"
    if home is None:
        return "outside_git"
    if not home.commit:
        why = f"{session.bad} is not committed as it stands. Once it is, the command below records it with no new call"
    elif session.blind_spots:
        why = "part of that version never reached the model. Check out its commit, and record the prompt there"
    elif not any(scores):
        why = "no case got a score"
    else:
        attach_scores(session, home, scores)
        return "recorded"
    session.notes.append(f"Nothing was recorded, since {why}.")
    return "refused"


def _snapshot(session: Session, home: Home, scores: Sequence[Sequence[float]]) -> Snapshot:
    suite, scale, settings = session.evaluator.runner.suite, session.evaluator.scale, session.settings
    cases = sorted(zip(session.cases, scores, strict=True), key=lambda pair: str(pair[0].id))
    model = model_identity(session.choice.model)
    return Snapshot(
        recorded=datetime.now(UTC).isoformat(timespec="seconds"),
        path=home.path,
        task=str(settings.task),
        model=suite.model,
        settings={"args": model["args"], "generate": model["generate"]},
        scorer=suite.scorer,
        scale=scale,
        dataset_digest=digest([(case.id, case.content, case.details) for case, _ in cases]),
        scorer_digest=digest([suite.scorer_digest, without_secrets(session.choice.roles), scale.model_dump()]),
        # The environment may name another model by the time that these are used.
        options=eval_words(replace(settings, model=settings.model or os.environ.get("INSPECT_EVAL_MODEL"))),
        folder=Path(os.path.relpath(Path.cwd().resolve(), home.repo)).as_posix(),
        cases=[ScoredCase(id=case.id, slices=case.slices, scores=list(row)) for case, row in cases],
    )


def _next_steps(session: Session, home: Home | None, status: str, epochs: int) -> list[Command]:
    if home and status == "recorded":
        return [Command(label="History", words=["inspect-bisect", "log", os.path.relpath(home.repo / home.path)])]
    if home and status == "refused" and not home.commit:
        again = [*eval_words(session.settings), "--epochs", str(epochs), "--dir", str(session.folder)]
        return [Command(label="Once committed", words=["inspect-bisect", "record", session.bad, *again])]
    return []

"""A active's scores in the form that a git note holds."""

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

from ...digests import digest
from ...draws.measure import amounts_by_case
from ...experiment.identity import dataset_digest
from ...store.history import Home, ScoredCase, Snapshot
from ...store.redaction import without_keys, without_secrets
from .active_run import ActiveRun
from .command_lines import eval_words


def snapshot_of(active: ActiveRun, home: Home, scores: Sequence[Sequence[float]]) -> Snapshot:
    suite, scale, settings = active.experiment.suite, active.scale, active.settings
    cases = sorted(zip(active.cases, scores, strict=True), key=lambda pair: str(pair[0].id))
    model = without_secrets(active.experiment.choice.model.identity())
    if prompt := active.change.versions.registered[1]:
        # A version's own settings are part of the prompt, and no reason not to compare it with another version.
        own = prompt.generate.keys() - settings.generate.keys()
        model["generate"] = {name: value for name, value in model["generate"].items() if name not in own}
    snapshot = Snapshot(
        recorded=datetime.now(UTC).isoformat(timespec="milliseconds"),
        path=home.path,
        task=str(settings.task or active.experiment.choice.task),
        model=suite.model,
        settings={"args": model["args"], "generate": model["generate"]},
        scorer=suite.scorer,
        scale=scale,
        dataset_digest=dataset_digest([case for case, _ in cases]),
        scorer_digest=digest([suite.scorer_digest, without_keys(active.experiment.choice.roles), scale.model_dump()]),
        # The environment may name another model by the time that these are used.
        options=eval_words(replace(settings, model=settings.model or os.environ.get("INSPECT_EVAL_MODEL"))),
        folder=Path(os.path.relpath(Path.cwd().resolve(), home.repo)).as_posix(),
        tokens=_mean_tokens(active),
        cases=[
            ScoredCase(
                id=case.id, slices=case.slices, scores=list(row), scoring=(suite.scoring or {}).get(str(case.id))
            )
            for case, row in cases
        ],
    )
    active.evaluator.journal.redact.within(snapshot)
    return snapshot


def _mean_tokens(active: ActiveRun) -> dict[str, float] | None:
    draws, means = active.evaluator.draws_of(active.experiment.bad), {}
    for kind in ("input", "output"):
        by_case = [fmean(row) for row in amounts_by_case(draws, f"{kind}_tokens") if row]
        means[kind] = round(fmean(by_case or [0]), 1)
    return means if any(means.values()) else None

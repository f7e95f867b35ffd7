"""What a folder's draws depend on. Stored folders hold these digests, so none of them may change."""

from collections.abc import Collection, Sequence
from typing import Any

from ..change.change import Change
from ..change.variant import ModelChoice
from ..settings import DELIVERY_SETTINGS, SAMPLE_LIMITS, TASK_OPTIONS
from ..store.folder import Identity
from ..store.redaction import without_keys, without_secrets
from .records import Case, EvalChoice, TaskOutline
from .suite import digest, portable_digest

_SHARING_A_FOLDER = ["run", "blame", "fix"]
_FIRST_DELIVERY_SETTINGS = DELIVERY_SETTINGS - {"stream_idle_timeout", "cache_prompt"}


def identity_of(
    command: str, change: Change, choice: EvalChoice, suite: TaskOutline, cases: Sequence[Case]
) -> Identity:
    text = change.text
    model = [suite.model, model_identity(choice.model), None]
    # The first folders had the old model in this digest, and knew fewer of the delivery settings.
    first = [
        suite.model,
        *(model_identity(each, _FIRST_DELIVERY_SETTINGS) for each in (choice.model, _old_model(change, choice))),
    ]
    # The gate needs every scorer's value in each draw. The other commands need only the first's.
    portable = suite.portable_scorer_digests[: None if command == "compare" else 1]
    scorers = [digest(portable)] if len(portable) > 1 else [*portable, suite.scorer_digest]
    identity = {
        "command": _SHARING_A_FOLDER if command in _SHARING_A_FOLDER else [command],
        "prompt": [digest([text.good, text.bad, [(hunk.line, hunk.before, hunk.after) for hunk in text.hunks]])],
        "dataset": [dataset_digest(cases)],
        "task": [
            digest([solvers, choice.options_in(SAMPLE_LIMITS), choice.gradings]) for solvers in suite.solver_digests
        ],
        "scorer": [digest([each, without_keys(choice.roles)]) for each in scorers],
        "solver, sandbox or approval": [portable_digest(without_secrets(choice.options_in(TASK_OPTIONS)))],
        "model": [digest(model), digest(first)],
    }
    if choice.outputs:
        identity["log of outputs"] = [portable_digest(choice.outputs)]
    if change.settings:
        good = [model_identity(change.good.model), without_keys(change.good.settings)]
        identity["good side's model or settings"] = [digest(good)]
    return identity


def _old_model(change: Change, choice: EvalChoice) -> ModelChoice | None:
    """In the first folders, a log's generation settings were part of its model, in the log's order."""
    logs = change.versions.logs
    if not (logs and any(name.startswith("generate.") for name in change.good.settings)):
        return change.good.model
    model = choice.under(change.good).model
    logged = {name: value for name, value in logs.good.generate_config.items() if name in model.generate}
    return model.model_copy(update={"generate": logged | model.generate})


def dataset_digest(cases: Sequence[Case]) -> str:
    return digest([(case.sample_id, case.content, case.details) for case in cases])


def model_identity(model: ModelChoice | None, ignored: Collection[str] = DELIVERY_SETTINGS) -> Any:
    if model is None:
        return None
    generate = {name: value for name, value in model.generate.items() if name not in ignored}
    return without_keys({"name": model.name, "url": model.base_url, "args": model.args, "generate": generate})

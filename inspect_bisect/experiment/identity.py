"""What a folder's draws depend on. Stored folders hold these digests, so none of them may change."""

from collections.abc import Sequence
from pathlib import Path

from ..change.change import MODEL, Change
from ..change.variant import ModelChoice, Variant
from ..digests import digest, portable_digest
from ..draws.journal import Journal
from ..draws.runner import Case
from ..errors import BisectError
from ..runners.choice import EvalChoice
from ..runners.reads import file_digest
from ..settings import DELIVERY_SETTINGS, SAMPLE_LIMITS, TASK_OPTIONS
from ..store.folder import Identity, changed_since
from ..store.redaction import without_keys, without_secrets
from .experiment import Experiment

_FIRST_DELIVERY_SETTINGS = DELIVERY_SETTINGS - {"stream_idle_timeout", "cache_prompt"}


def identity_of(experiment: Experiment, commands: Sequence[str], focus: Sequence[Case] = ()) -> Identity:
    """`commands` are those that may share the folder. It may have been begun on the cases in `focus` alone."""
    change, choice, suite, good = experiment.change, experiment.choice, experiment.suite, experiment.good
    model = [suite.model, choice.is_command or choice.model.identity(), None]
    # The first folders had the old model in this digest, and knew fewer of the delivery settings.
    old = _old_model(experiment)
    first = [suite.model, *(each and each.identity(_FIRST_DELIVERY_SETTINGS) for each in (choice.model, old))]
    portable = suite.portable_scorer_digests
    identity = {
        "command": list(commands),
        "prompt": [_prompt_digest(change)],
        "dataset": [dataset_digest(cases) for cases in (experiment.cases, focus)],
        "task": [_task_digest(solvers, choice) for solvers in suite.solver_digests],
        "scorer": [
            digest([each, without_keys(choice.roles)]) for each in (portable[0], suite.scorer_digest, digest(portable))
        ],
        "solver, sandbox or approval": [portable_digest(without_secrets(choice.options_in(TASK_OPTIONS)))],
        "model": [digest(model), digest(first)],
    }
    if experiment.every_score:
        identity["set of scorers"] = [digest(portable)]
        identity["set of cases"] = [dataset_digest(experiment.cases)]
    if choice.outputs:
        identity["log of outputs"] = [portable_digest(choice.outputs)]
    if good.setup:
        identity["good side's model or settings"] = [
            digest([good.model and good.model.identity(), without_keys(good.settings)])
        ]
    # A key names only what its variant reverts of these files, and so holds for one bad side alone.
    read = [name for number, name in change.files.items() if experiment.standings.get(number) != "unreachable"]
    identity["bad side"] = [
        digest([file and file.sha for name in read for file in change.versions.whole_files[name][1:]])
    ]
    return identity


def identity_before_running(change: Change, choice: EvalChoice) -> Identity:
    """The part that is known of a command before its first run."""
    return {"prompt": [_prompt_digest(change)], "task": [_task_digest(digest(choice.task), choice)]}


def _prompt_digest(change: Change) -> str:
    text = change.text
    return digest([text.good, text.bad, [(hunk.line, hunk.before, hunk.after) for hunk in text.hunks]])


def _task_digest(solvers: str, choice: EvalChoice) -> str:
    return digest([solvers, choice.options_in(SAMPLE_LIMITS), choice.gradings])


def require_same_files(root: Path, journal: Journal) -> None:
    """Refuse a folder whose draws were made while some file that the eval reads was otherwise."""
    if changed := [name for name, was in journal.files.items() if was is not None and file_digest(root / name) != was]:
        raise changed_since(journal.path.parent, [f"file {name}" for name in changed[:3]])


def variant_of_format_1(experiment: Experiment, subset: str, reverted: Sequence[str]) -> Variant | None:
    """What a key of format 1 stood for: some hunks of text, all the settings but those named, and every other file."""
    change = experiment.change
    try:
        applied = change.text.parse_subset(subset)
    except BisectError:
        return None
    # There, `model` was the old model together with its old generation settings, where two logs differed in both.
    has_generate = change.versions.logs and any(name.startswith("generate.") for name in change.good.settings)
    if has_generate and MODEL in reverted:
        reverted = [*reverted, *(name for name in change.good.settings if name.startswith("generate."))]
    reverted = [name.removesuffix(" name") for name in reverted]
    applied |= {number for number, hunk in change.settings.items() if hunk.name not in reverted} | change.files.keys()
    is_alike = experiment.with_standing("held", "untested") <= applied
    return experiment.variant(applied - experiment.standings.keys()) if is_alike else None


def _old_model(experiment: Experiment) -> ModelChoice | None:
    """In the first folders, a log's generation settings were part of its model, in the log's order."""
    change, choice, logs = experiment.change, experiment.choice, experiment.change.versions.logs
    if not (logs and any(name.startswith("generate.") for name in change.good.settings)):
        return change.good.model
    model = choice.under(change.good).model
    logged = {name: value for name, value in logs.good.generate_config.items() if name in model.generate}
    return model.model_copy(update={"generate": logged | model.generate})


def dataset_digest(cases: Sequence[Case]) -> str:
    return digest([(case.sample_id, case.content, case.details) for case in cases])

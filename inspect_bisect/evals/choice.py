"""From the user's settings to the eval that is run, its cases, and the way that a subset reaches it."""

from collections.abc import Sequence
from dataclasses import replace

from ..amounts import SCORE
from ..change.change import MODEL, Change, SettingHunk
from ..change.scoring import CaseScoring
from ..change.sources import LoggedRun, LogPair, Versions
from ..change.variant import ModelChoice
from ..errors import BisectError
from ..settings import Settings
from .logged import with_logged_ids
from .promptfoo import PROMPTFOO_TASK, fit_config, open_provider_settings
from .records import Case, EvalChoice
from .registered import open_settings, registered_model
from .scores import listed, require_one_score
from .setting_hunks import open_configured
from .suite import content_digest
from .swap import pieces_of

_LISTED = 20


def choose_eval(versions: Versions, settings: Settings, every_score: bool = False) -> EvalChoice:
    """The eval that the settings name. With two logs, the red one fills in whatever they leave open.

    With `every_score` it runs each scorer that the settings name, or all if they name none.
    """
    scorers = listed(settings.scorer)
    if not every_score:
        require_one_score(settings)
    choice = EvalChoice(
        task=str(settings.task or versions.results or ""),
        task_args=dict(settings.task_args),
        model=_given_model(settings),
        roles=dict(settings.model_roles),
        scorer=next(iter(scorers), None),
        other_scorers=scorers[1:],
        all_scorers=every_score and not scorers,
        outputs=str(settings.outputs) if settings.outputs else None,
        any_scorer=settings.measure != SCORE,
        options=dict(settings.eval_options),
    )
    if versions.logs:
        choice = _from_log(choice, versions.logs.bad)
    if prompt := versions.registered[1] or versions.registered[0]:
        choice.model = registered_model(prompt, choice.model)
    if not choice.task:
        raise BisectError("No eval was named. Pass --task with a task file, a registered task or a promptfoo config.")
    fit_config(choice, versions, settings)
    return choice


def with_setting_hunks(change: Change, choice: EvalChoice, settings: Settings, good_model: str | None = None) -> Change:
    """The change with those of its setting hunks that no option overrides, and with one for `good_model`."""
    logs, given = change.versions.logs, _given_model(settings).model_copy(update={"name": good_model})
    if logs:
        return change.with_settings(_open_logged(change, logs, choice, settings, given))
    if change.settings:
        if change.versions.provider:
            hunks, notes = open_provider_settings(change, choice)
        elif change.versions.history:
            hunks, notes = open_configured(change, choice)
        else:
            hunks, notes = open_settings(change, choice.model, _given_model(settings))
        if good_model:
            hunks = [hunk for hunk in hunks if hunk.name != MODEL]
            hunks.append(SettingHunk(MODEL, choice.model.model_copy(update={"name": good_model}), choice.model))
        versions = replace(change.versions, notes=(*change.versions.notes, *notes))
        return Change(change.names, versions, change.text, hunks)
    if not good_model:
        return change
    prompt = change.versions.registered[1]
    before = registered_model(prompt, given) if prompt else given
    return change if before == choice.model else change.with_settings([SettingHunk(MODEL, before, choice.model)])


def _open_logged(
    change: Change, logs: LogPair, choice: EvalChoice, settings: Settings, good: ModelChoice
) -> list[SettingHunk]:
    """`good` holds what the user gave for the good side's model."""
    given = {*(f"generate.{name}" for name in settings.generate), *(f"task_args.{name}" for name in settings.task_args)}
    hunks = [hunk for hunk in change.settings.values() if hunk.name not in (MODEL, *given)]
    if choice.task != logs.bad.task:
        hunks = [hunk for hunk in hunks if not hunk.name.startswith("task_args.")]
    if good.name or (change.model_hunk and not settings.model):
        before = _logged_model(logs.good, good).model_copy(update={"generate": choice.model.generate})
        hunks += [SettingHunk(MODEL, before, choice.model)] * (before != choice.model)
    return hunks


def _given_model(settings: Settings) -> ModelChoice:
    args, generate = dict(settings.model_args), dict(settings.generate)
    return ModelChoice(name=settings.model, base_url=settings.model_base_url, args=args, generate=generate)


def _logged_model(run: LoggedRun, given: ModelChoice) -> ModelChoice:
    """A log's model, with what the user gave on top. The address and arguments of another model do not carry over."""
    same = given.name in (None, run.model)
    # The task itself sets the system message, which may be the very prompt under test.
    # And a batch can take hours, which every round of a search would wait for.
    generate = {name: value for name, value in run.generate_config.items() if name not in ("system_message", "batch")}
    return ModelChoice(
        name=given.name or run.model,
        base_url=given.base_url or (run.model_base_url if same else None),
        args=(run.model_args if same else {}) | given.args,
        generate=generate | given.generate,
    )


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


def needs_checkout(versions: Versions, choice: EvalChoice, settings: Settings) -> bool:
    """Two revisions run in a scratch tree, unless they differ in one text that the task at hand already sends."""
    if not versions.history:
        if settings.checkout:
            raise BisectError("--checkout needs both versions to come from git. Give two revisions.")
        return False
    name, *others = {*versions.good, *versions.bad} or {""}
    if settings.checkout or others or name.endswith(".py"):
        return True
    path, good, bad = versions.root / name, versions.good.get(name, ""), versions.bad.get(name, "")
    if not (good and bad and path.is_file() and path.read_bytes() in (good.encode(), bad.encode())):
        return True
    if choice.task == PROMPTFOO_TASK and path.samefile(choice.task_args["config"]):
        edited = [piece for piece in pieces_of(name, good, bad) if piece.good != piece.bad]
        return not all(piece.path[:1] == ("prompts",) and isinstance(piece.bad, str) for piece in edited)
    return False


def _from_log(choice: EvalChoice, run: LoggedRun) -> EvalChoice:
    if run.solver and not (choice.task or "solver" in choice.options):
        raise BisectError(
            f"{run.path} was run with --solver {run.solver}, which cannot be replayed from the log. "
            "Pass that --solver again with its -S arguments, or --task with a task that uses it."
        )
    return choice.model_copy(
        update={
            "task": choice.task or run.task,
            "task_args": run.task_args | choice.task_args,
            "model": _logged_model(run, choice.model),
            "roles": run.model_roles | choice.roles,
            "options": run.limits | ({"sandbox": run.sandbox} if run.sandbox else {}) | choice.options,
        }
    )


def _logged_cases(cases: list[Case], run: LoggedRun) -> list[Case]:
    """The cases that a log holds, known by their content where possible, since a shuffle moves the ids."""
    logged = {content_digest(sample) for sample in run.log.samples or []}
    if logged <= {case.content for case in cases}:
        return [case for case in cases if case.content in logged]
    return [case for case in cases if case.id in run.sample_ids] or cases


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")

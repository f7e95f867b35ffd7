"""Fits the settings that differ between the two sides to the eval. One that cannot be tested bars an all-clear."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..change.change import MODEL, Change, SettingHunk
from ..change.sources import LoggedRun, LogPair
from ..change.sources.differences import SAMPLE_INPUTS, SETTING, SOLVER_STEP, SYSTEM_MESSAGE, TASK_ARG
from ..change.sources.ordering import differ
from ..change.variant import ModelChoice
from ..errors import BisectError
from ..findings import Finding
from ..runners.choice import EvalChoice
from ..settings import SAMPLE_LIMITS, Settings
from .evaluation import given_model, logged_model, registered_model

_MODEL_FIELDS = ("name", "base_url", "args")
# What differs in these ways between two logs is a hunk, is held the same for both sides, or is no part of either.
_ACCOUNTED_FOR = (
    *("model base URL", "model arg ", SETTING, *SAMPLE_LIMITS, TASK_ARG, SOLVER_STEP, SYSTEM_MESSAGE, SAMPLE_INPUTS),
    *("data", "scorer", "epochs", "model role grader", "package inspect_ai", "package inspect_bisect"),
)
# All that these steps and arguments do shows in the requests, from which it is recovered.
_PROMPT_STEPS = {"system_message", "prompt_template", "user_message", "assistant_message", "chain_of_thought"}
_PROMPT_STEPS |= {"use_tools", "generate"}
_PROMPT_ARGUMENTS = {"template", "prompt", "instructions", "tools", "on_continue", "init"}


class FittedSettings(NamedTuple):
    """The setting hunks that can be run, the eval with the bad side's settings, and a finding on each other one."""

    hunks: list[SettingHunk]
    choice: EvalChoice
    findings: list[Finding]


def fit_settings(change: Change, choice: EvalChoice, settings: Settings, good_model: str | None) -> FittedSettings:
    """`good_model` is the model that the user names for the good side."""
    versions, fitted = change.versions, FittedSettings([], choice, [])
    good = given_model(settings).model_copy(update={"name": good_model})
    if versions.logs:
        _fit_logged(fitted, change, versions.logs, settings, good)
        good_model = None
    for hunk in () if versions.logs else change.settings.values():
        if hunk.name == MODEL and good_model:
            continue
        if hunk.name.startswith("provider.") or (versions.provider and hunk.name == MODEL):
            _fit_provider(fitted, hunk)
        elif versions.history:
            fitted = _fit_configured(fitted, hunk)
        else:
            _fit_registered(fitted, hunk, settings)
    model = fitted.choice.model
    if good_model:
        prompt = versions.registered[1]
        before = registered_model(prompt, good) if prompt else good.model_copy(update={"generate": model.generate})
        fitted.hunks.extend([SettingHunk(MODEL, before, model)] * (before != model))
    compares_models = any(hunk.name == MODEL for hunk in fitted.hunks)
    return fitted._replace(choice=fitted.choice.model_copy(update={"compares_models": compares_models}))


def _overridden(hunk: SettingHunk) -> Finding:
    return Finding.of("overridden_setting", name=hunk.name.partition(".")[2] or hunk.name)


def _fit_provider(fitted: FittedSettings, hunk: SettingHunk) -> None:
    choice = fitted.choice
    if "provider_changes" not in choice.task_args:
        fitted.findings[:] = [Finding.of("other_config")]
    elif hunk.name.removeprefix("provider.") in choice.model.generate or (hunk.name == MODEL and choice.model.name):
        fitted.findings.append(_overridden(hunk))
    else:
        fitted.hunks.append(hunk)


def _fit_configured(fitted: FittedSettings, hunk: SettingHunk) -> FittedSettings:
    """The command may have its options from either revision's config. Any other value was typed, for both sides."""
    choice, model = fitted.choice, fitted.choice.model
    section, _, name = hunk.name.partition(".")
    if hunk.name == MODEL:
        before, after = (side.model_dump(include={*_MODEL_FIELDS}) for side in (hunk.before, hunk.after))
        fields = [field for field in _MODEL_FIELDS if before[field] != after[field]]
        is_open = all(getattr(model, field) in (before[field], after[field]) for field in fields)
        good, bad = (model.model_copy(update={field: side[field] for field in fields}) for side in (before, after))
        hunk, update = SettingHunk(MODEL, good, bad), dict[str, Any](model=bad)
    else:
        values = model.generate if section == "generate" else choice.task_args
        is_open = values.get(name) in (hunk.before, hunk.after)
        values = {
            key: value for key, value in (values | {name: hunk.after}).items() if key != name or value is not None
        }
        update = {"model": model.model_copy(update={section: values})} if section == "generate" else {section: values}
    if not is_open:
        return fitted._replace(findings=[*fitted.findings, _overridden(hunk)])
    return FittedSettings([*fitted.hunks, hunk], choice.model_copy(update=update), fitted.findings)


def _fit_registered(fitted: FittedSettings, hunk: SettingHunk, settings: Settings) -> None:
    chosen = fitted.choice.model
    if hunk.name == MODEL and (before := _good_model(hunk.before.name, hunk.after.name, chosen.name)):
        fitted.hunks.append(SettingHunk(MODEL, chosen.model_copy(update={"name": before}), chosen))
    elif hunk.name == MODEL or hunk.name.removeprefix("generate.") in settings.generate:
        fitted.findings.append(_overridden(hunk))
    else:
        fitted.hunks.append(hunk)


def _good_model(good: str, bad: str, chosen: str | None) -> str | None:
    """Inspect's name for the good version's model. None if the chosen model is not the bad version's."""
    if chosen is None:
        raise BisectError(
            f"The versions use the models {good} and {bad}, but do not say of which provider. "
            f"Pass --model PROVIDER/{bad}, and the same provider is used for both."
        )
    (good_provider, _, good_name), (bad_provider, _, bad_name) = good.rpartition("/"), bad.rpartition("/")
    if not chosen.endswith(f"/{bad_name}"):
        return None
    return chosen.removesuffix(bad_name) + good_name if good_provider in ("", bad_provider) else good


def _fit_logged(fitted: FittedSettings, change: Change, logs: LogPair, settings: Settings, good: ModelChoice) -> None:
    """`good` holds what the user gave for the good side's model."""
    choice = fitted.choice
    given = {"generate": settings.generate, "task_args": settings.task_args, "limits": settings.eval_options}
    for hunk in change.settings.values():
        section, _, name = hunk.name.partition(".")
        if hunk.name == MODEL:
            fitted.findings.extend([_overridden(hunk)] * bool(settings.model and not good.name))
        elif name in given.get(section, {}) or (section == "task_args" and choice.task != logs.bad.task):
            fitted.findings.append(_overridden(hunk))
        else:
            fitted.hunks.append(hunk)
    if good.name or (change.model_hunk and not settings.model):
        before = logged_model(logs.good, good).model_copy(update={"generate": choice.model.generate})
        fitted.hunks.extend([SettingHunk(MODEL, before, choice.model)] * (before != choice.model))
    has_arguments = any(hunk.name.startswith("task_args.") for hunk in fitted.hunks)
    if names := list(_unaccounted_for(logs, has_arguments)):
        fitted.findings.append(Finding.of("log_difference", names=names))


def _unaccounted_for(logs: LogPair, has_arguments: bool) -> Iterator[str]:
    """Only the bad log's code can be run. A task argument that is tested may account for other solvers."""
    names = (each.what for each in logs.differences if each.what not in ("model", "solver"))
    yield from (name for name in names if not name.startswith(_ACCOUNTED_FOR))
    if differ(_solvers(logs.good), _solvers(logs.bad)) and not has_arguments:
        yield "solver"


def _solvers(run: LoggedRun) -> list[Any]:
    return [
        [step.solver, {name: value for name, value in step.params.items() if name not in _PROMPT_ARGUMENTS}]
        for step in run.log.plan.steps
        if step.solver.rpartition("/")[2] not in _PROMPT_STEPS and not step.solver.startswith("inspect_bisect/")
    ]

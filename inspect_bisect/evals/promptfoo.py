"""What is particular to a `--task` that is a promptfoo config."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..change.change import MODEL, Change, SettingHunk
from ..change.sources import Versions
from ..errors import BisectError
from ..settings import Settings
from .records import EvalChoice
from .swap import pieces_of

PROMPTFOO_TASK = "inspect_bisect/promptfoo"
_SUFFIXES = (".yaml", ".yml", ".json")


def fit_config(choice: EvalChoice, versions: Versions, settings: Settings) -> None:
    """If the task is a config, make it the task that runs one of its prompts on one of its providers."""
    if choice.task.lower().endswith(_SUFFIXES):
        choice.task, choice.task_args = PROMPTFOO_TASK, {"config": choice.task} | choice.task_args
    if choice.task == PROMPTFOO_TASK:
        _refuse_edited_keys(choice, versions)
        _leave_model_to_config(choice, versions, settings)
        choice.task_args = _promptfoo_column(choice.task_args, versions, named_model=bool(choice.model.name))
        _set_bad_provider(choice, versions)


def _set_bad_provider(choice: EvalChoice, versions: Versions) -> None:
    """The config on disk may be either side's. Another config's provider is left alone."""
    from ..suites.promptfoo import only_provider_id

    change = versions.provider
    if change and only_provider_id(Path(choice.task_args["config"])) in (change.good["id"], change.bad["id"]):
        bad = {"id": change.bad["id"]} | {name: change.bad["config"].get(name) for name in change.settings}
        choice.task_args["provider_changes"] = bad | choice.task_args.get("provider_changes", {})


def open_provider_settings(change: Change, choice: EvalChoice) -> tuple[list[SettingHunk], list[str]]:
    """Those of a provider's setting hunks that reach the model, and a note on each other one."""
    if "provider_changes" not in choice.task_args:
        return [], ["The provider of a promptfoo config changed, but that config is not the task. That is not tested."]
    hunks, notes = [], []
    for hunk in change.settings.values():
        name = hunk.name.removeprefix("provider.")
        if name in choice.model.generate or (name == MODEL and choice.model.name):
            notes.append(f"The two providers differ in {name}, but your option sets it for both. That is not tested.")
        else:
            hunks.append(hunk)
    return hunks, notes


def keys_in(files: Mapping[str, str], choice: EvalChoice) -> set[str]:
    """The API keys that are written out in a config's files, and so must not be copied."""
    if choice.task != PROMPTFOO_TASK:
        return set()
    from ..suites.promptfoo import written_keys

    return {key for name, text in files.items() if name.lower().endswith(_SUFFIXES) for key in written_keys(text, name)}


def _refuse_edited_keys(choice: EvalChoice, versions: Versions) -> None:
    keys = keys_in(versions.good, choice) | keys_in(versions.bad, choice)
    for name in sorted({*versions.good, *versions.bad}):
        good, bad = (set(files.get(name, "").splitlines()) for files in (versions.good, versions.bad))
        if any(key in line for line in good ^ bad for key in keys):
            raise BisectError(
                f"A changed line of {name} holds a key, which would be shown as part of a hunk. Write it as "
                "'{{ env.NAME }}' in both versions, or save the prompt's two versions as text files and give those."
            )


def _leave_model_to_config(choice: EvalChoice, versions: Versions, settings: Settings) -> None:
    """Unless another model is named, the config's provider answers, since only it knows its key."""
    logs = versions.logs
    if (
        logs
        and not (settings.model or logs.model_changed)
        and (logs.bad.log.eval.metadata or {}).get("model_from_config")
    ):
        given = {"name": None, "base_url": settings.model_base_url, "args": dict(settings.model_args)}
        choice.model = choice.model.model_copy(update=given)
    if choice.model.base_url and not choice.model.name:
        choice.task_args["base_url"] = choice.model.base_url


def _promptfoo_column(args: dict[str, Any], versions: Versions, named_model: bool) -> dict[str, Any]:
    """A config runs every prompt on every provider. A bisect needs one of each."""
    from ..suites.promptfoo import prompt_sources, provider_labels

    config = Path(args.get("config", "promptfooconfig.yaml"))
    args = args | {"config": str(config)}
    prompts, providers = prompt_sources(config), provider_labels(config)
    if len(prompts) > 1 and "prompt" not in args:
        fitting = _labels_of(prompts, versions, "bad") or _labels_of(prompts, versions, "good")
        if len(fitting) != 1:
            raise BisectError(f"{config} has several prompts. Choose one with -T prompt=LABEL: {', '.join(prompts)}.")
        args["prompt"] = fitting[0]
    if len(providers) > 1 and "provider" not in args:
        if not named_model:
            raise BisectError(
                f"{config} has several providers. Choose one with -T provider=LABEL: {', '.join(providers)}."
            )
        args["provider"] = providers[0]
    return args


def _labels_of(prompts: dict[str, str], versions: Versions, end: str) -> list[str]:
    """The prompts whose source is a file, or an edited string in a file, at one end of the change."""
    texts = list(getattr(versions, end).values())
    for name in versions.good.keys() & versions.bad.keys():
        pieces = pieces_of(name, versions.good[name], versions.bad[name])
        texts += [getattr(piece, end) for piece in pieces if piece.good != piece.bad]
    return [label for label, source in prompts.items() if source in texts]

"""What is particular to a `--task` that is a promptfoo config."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..change.sources import Versions
from ..errors import BisectError
from ..runners.choice import PROMPTFOO_TASK, EvalChoice
from ..settings import Settings

_SUFFIXES = (".yaml", ".yml", ".json")


def fit_config(choice: EvalChoice, versions: Versions, settings: Settings) -> EvalChoice:
    """If the task is a config, make it the task that runs one of its prompts on one of its providers."""
    if choice.task.lower().endswith(_SUFFIXES):
        arguments = {"config": choice.task} | choice.task_args
        choice = choice.model_copy(update={"task": PROMPTFOO_TASK, "task_args": arguments})
    if choice.task != PROMPTFOO_TASK:
        return choice
    refuse_edited_keys(choice, versions)
    model, logs = choice.model, versions.logs
    is_own = logs and (logs.bad.log.eval.metadata or {}).get("model_from_config") and not logs.model_changed
    if is_own and not settings.model:  # Only the config's provider knows its key.
        given = {"name": None, "base_url": settings.model_base_url, "args": dict(settings.model_args)}
        model = model.model_copy(update=given)
    arguments = choice.task_args | ({"base_url": model.base_url} if model.base_url and not model.name else {})
    arguments = _with_bad_provider(_promptfoo_column(arguments, versions, named_model=bool(model.name)), versions)
    return choice.model_copy(update={"model": model, "task_args": arguments})


def _with_bad_provider(arguments: dict[str, Any], versions: Versions) -> dict[str, Any]:
    """The config on disk may be either side's. Another config's provider is left alone."""
    from ..suites.promptfoo import only_provider_id

    change = versions.provider
    if not change or only_provider_id(Path(arguments["config"])) not in (change.good["id"], change.bad["id"]):
        return arguments
    bad = {"id": change.bad["id"]} | {name: change.bad["config"].get(name) for name in change.settings}
    return arguments | {"provider_changes": bad | arguments.get("provider_changes", {})}


def keys_in(files: Mapping[str, str], choice: EvalChoice) -> set[str]:
    """The API keys that are written out in a config's files, and so must not be copied."""
    if choice.task != PROMPTFOO_TASK and not (choice.is_command and "promptfoo" in choice.task):
        return set()
    from ..suites.promptfoo import written_keys

    return {key for name, text in files.items() if name.lower().endswith(_SUFFIXES) for key in written_keys(text, name)}


def refuse_edited_keys(choice: EvalChoice, versions: Versions) -> None:
    keys = keys_in(versions.good, choice) | keys_in(versions.bad, choice)
    for name in sorted({*versions.good, *versions.bad}):
        good, bad = (set(files.get(name, "").splitlines()) for files in (versions.good, versions.bad))
        if any(key in line for line in good ^ bad for key in keys):
            raise BisectError(
                f"A changed line of {name} holds a key, which would be shown as part of a hunk. Write it as "
                "'{{ env.NAME }}' in both versions, or save the prompt's two versions as text files and give those."
            )


def _promptfoo_column(args: dict[str, Any], versions: Versions, named_model: bool) -> dict[str, Any]:
    """A config runs every prompt on every provider. A bisect needs one of each."""
    from ..suites.promptfoo import prompt_sources, provider_labels
    from ..suites.promptfoo.problems import offering_promptfoo_itself

    config = Path(args.get("config", "promptfooconfig.yaml"))
    args = args | {"config": str(config)}
    with offering_promptfoo_itself(config):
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
    from ..runners.inspect.swap import pieces_of

    texts = list(getattr(versions, end).values())
    for name in versions.good.keys() & versions.bad.keys():
        pieces = pieces_of(name, versions.good[name], versions.bad[name])
        texts += [getattr(piece, end) for piece in pieces if piece.good != piece.bad]
    return [label for label, source in prompts.items() if source in texts]

"""`fix DIR`: takes the change and the eval from the command that last used a run folder."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from ...errors import BisectError
from ...settings import Limits, Settings
from ...spec import RunSpec
from ...store.events import SPEC
from ...store.folder import RESULT, STATE
from ..report import load_result

_Parameters = ParamSpec("_Parameters")
_Returned = TypeVar("_Returned")

# These say what to do this time, so an earlier `fix` does not pass them on.
_NOT_INHERITED = {"candidates", "rounds", "intent", "apply"}
_MERGED = ("task_args", "model_args", "model_roles", "generate", "eval_options", "score_ranges")


def or_run_folder(command: Callable[_Parameters, _Returned]) -> Callable[_Parameters, _Returned]:
    """Let a command take a run folder in place of GOOD and BAD. Arguments that are given still win."""
    parameters = inspect.signature(command).parameters
    inherited = {*parameters, *vars(Settings())} - _NOT_INHERITED

    @functools.wraps(command)
    def with_folder(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Returned:
        arguments: dict[str, Any] = dict(zip(parameters, args, strict=False), **kwargs)
        if arguments.get("bad") is not None or "good" not in arguments:
            return command(*args, **kwargs)
        folder = Path(arguments.pop("good"))
        if arguments.get("dir") and Path(arguments["dir"]) != folder:
            raise BisectError(f"{folder} is the run's folder already. Leave out --dir.")
        stored = {name: value for name, value in _stored(folder).items() if name in inherited}
        given = {name: value for name, value in arguments.items() if value is not None}
        merged = {name: {**stored.get(name, {}), **given.get(name, {})} for name in _MERGED}
        call: Callable[..., _Returned] = command
        return call(**stored | given | merged | {"dir": str(folder)})

    return with_folder


def _stored(folder: Path) -> dict[str, Any]:
    if not (folder / STATE).is_file():
        raise BisectError(f"{folder} is not a run's folder. Give the folder that `run` printed, or GOOD and BAD.")
    spec = RunSpec.read(folder) if (folder / SPEC).is_file() else None
    # The first run folders have no spec. Options that their result does not record must be given again.
    result = load_result(folder) if not spec and (folder / RESULT).is_file() else None
    command = spec.command if spec else getattr(result, "command", "run")
    if command not in ("run", "blame", "fix"):
        raise BisectError(f"{folder} is a folder of `{command}`, whose calls `fix` cannot use. Give GOOD and BAD.")
    if spec:
        return spec.arguments
    if not result or getattr(result, "status", "") == "model_changed":
        raise BisectError(
            f"{folder} does not record how it was run. Repeat its command with `fix` in place of `run`, and add "
            f"--dir {folder}."
        )
    scale = result.scale
    return {
        **result.model_dump(include={"good", "bad", "task", "model", "scorer", "alpha"}),
        "min_drop": getattr(result, "min_drop", 0) / (scale.high - scale.low) or Limits.min_drop,
        "key": scale.key,
        "score_range": (scale.low, scale.high),
        "lower_is_better": scale.lower_is_better,
    }

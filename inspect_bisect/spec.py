"""A command and all its arguments, as data. The command line, the web app and a resume each build one."""

import functools
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, ParamSpec, TypeVar

from pydantic import BaseModel, ValidationError

from . import commands
from .change.registries import pin
from .errors import BisectError
from .settings import Progress, Settings
from .store import events
from .store.folder import claim, has_answers
from .store.redaction import Redactor, without_secrets

_Parameters = ParamSpec("_Parameters")
_Returned = TypeVar("_Returned")


class RunSpec(BaseModel, extra="forbid"):
    """What to run. `inspect-bisect resume FILE` runs one that was written to a file.

    Attributes:
        command: The name of a command, such as `run`.
        arguments: The keyword arguments of its Python function. Paths start at the current folder.
    """

    command: str
    arguments: dict[str, Any] = {}

    @classmethod
    def read(cls, path: str | Path) -> "RunSpec":
        """Read a spec's file, or the spec of the last command that used a run folder. `-` is standard input."""
        path = Path(path)
        file = path / events.SPEC if path.is_dir() else path
        try:
            spec = cls.model_validate_json(sys.stdin.buffer.read() if str(path) == "-" else file.read_bytes())
        except (FileNotFoundError, ValidationError):
            raise BisectError(
                f"{file} is missing or does not describe a command. Run the first command again with the same --dir."
            ) from None
        return spec.with_arguments(dir=str(path)) if path.is_dir() else spec

    def with_arguments(self, **arguments: Any) -> "RunSpec":
        return RunSpec(command=self.command, arguments=self.arguments | arguments)

    def run(self, progress: Progress | None = None) -> Any:
        """Call the command, and return its result."""
        names = sorted(module.name for module in iter_modules(commands.__path__) if module.name != "shared")
        if self.command not in names:
            raise BisectError(f"There is no command {self.command!r}. The commands are {', '.join(names)}.")
        function = getattr(import_module(f"{commands.__name__}.{self.command}"), self.command)
        signature = inspect.signature(function)
        try:
            Settings(**signature.bind(**self.arguments).arguments.get("settings", {}))
        except TypeError as error:
            raise BisectError(f"The arguments do not fit the command {self.command}: {error}.") from None
        listens = progress and {"progress", "settings"} & set(signature.parameters)
        return function(**self.arguments, **({"progress": progress} if listens else {}))

    def _stored(self) -> dict[str, Any]:
        content = self.model_dump(mode="json", fallback=lambda value: type(value).__name__)
        # At the top, `key` is the name of a score. Secrets are in the arguments of a model or a task.
        return content | {"arguments": {name: without_secrets(value) for name, value in content["arguments"].items()}}


def recorded(command: Callable[_Parameters, _Returned]) -> Callable[_Parameters, _Returned]:
    """Make a command's function leave `spec.json` and `events.jsonl` in the folder that it claims."""

    call: Callable[..., _Returned] = command

    @functools.wraps(command)
    def with_events(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Returned:
        if events.current.get():  # It is a step of another command.
            return command(*args, **kwargs)
        arguments = dict(zip(inspect.signature(command).parameters, args, strict=False), **kwargs)
        listener = {"progress": arguments.pop("progress")} if "progress" in arguments else {}
        with suppress(BisectError):  # The command meets the same error, and reports it as it does any other.
            arguments |= _pinned(arguments)
        try:
            with events.logging_events(RunSpec(command=command.__name__, arguments=arguments)._stored()) as log:
                try:
                    result = call(**arguments, **listener)
                except BisectError as error:
                    error.args = (Redactor(*arguments.values())(str(error)),)
                    raise
                log.add("result", **{name: getattr(result, name, None) for name in ("status", "exit_code", "calls")})
                return result
        finally:
            if log.file is None and (folder := arguments.get("dir")) and Path(str(folder)).is_dir():
                # It stopped before it claimed the folder, where another program may be waiting for its events.
                with suppress(BisectError, OSError), claim(str(folder), {}) as path:
                    log.start_in(path)

    return with_events


def _pinned(arguments: dict[str, Any]) -> dict[str, str]:
    """The prompts with each alias pinned to a version. A folder that holds scores keeps the versions that it has."""
    earlier: dict[str, Any] = {}
    if (folder := arguments.get("dir")) and has_answers(Path(folder)):
        with suppress(BisectError):
            earlier = RunSpec.read(folder).arguments
    prompts = {name: arguments[name] for name in ("good", "bad", "prompt") if isinstance(arguments.get(name), str)}
    return {name: pin(spec, earlier.get(name)) for name, spec in prompts.items()}

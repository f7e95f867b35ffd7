"""Two Inspect logs: how each was run, and what differs between them."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import BisectError
from ...settings import SAMPLE_LIMITS
from .differences import LogDifference, generate_config, model_differences, other_differences
from .samples import match_samples

if TYPE_CHECKING:
    from inspect_ai.log import EvalLog

_JSON_HEADER = re.compile(rb'"eval"\s*:\s*\{.*"(?:run_id|created)"\s*:', re.DOTALL)
_URL = re.compile(r"[A-Za-z][\w+.-]+(?:::[\w+.-]+)*://")
_HEADER_BYTES = 4096
_REDACTED = "<redacted>"


@dataclass(frozen=True)
class LoggedRun:
    """How a logged eval was run.

    Attributes:
        path: The log's path or URL.
        task: A registry name or `file@name`, as `inspect eval` takes it from the current folder.
        task_args: The arguments that were passed to the task.
        solver: The `--solver` that replaced the task's own, if any.
        model: The model under test.
        model_base_url: Its address, unless that came from the environment.
        model_args: Its arguments, without credentials.
        model_roles: Each role's model, in the form that `--model-role` takes.
        generate_config: The generation settings in force, the task's own included.
        limits: The per-sample limits that were set, under `eval()`'s names.
        sandbox: The sandbox in force, as `--sandbox` takes it.
        sample_ids: The samples that were selected.
        log: The log, with its samples and their attachments resolved.
    """

    path: str
    task: str
    task_args: dict[str, Any]
    solver: str | None
    model: str
    model_base_url: str | None
    model_args: dict[str, Any]
    model_roles: dict[str, Any]
    generate_config: dict[str, Any]
    limits: dict[str, Any]
    sandbox: str | None
    sample_ids: tuple[str | int, ...]
    log: "EvalLog" = field(repr=False, compare=False)


@dataclass(frozen=True)
class LogPair:
    """Two logs, what differs between them besides the prompt, and whether that includes the model or its settings."""

    good: LoggedRun
    bad: LoggedRun
    differences: tuple[LogDifference, ...]
    model_changed: bool


def is_url(spec: str) -> bool:
    return bool(_URL.match(spec))


def is_log(spec: str) -> bool:
    """Whether an argument names an Inspect log, on disk or by a URL such as `s3://`. Does not import Inspect."""
    if is_url(spec):
        return spec.endswith((".eval", ".json"))
    path = Path(spec)
    if not path.is_file() or path.suffix != ".json":
        return path.is_file() and path.suffix == ".eval"
    with path.open("rb") as file:
        return bool(_JSON_HEADER.search(file.read(_HEADER_BYTES)))


def read_logs(good: str, bad: str) -> LogPair:
    """Read two logs and compare how they were run, without recovering their prompts."""
    return pair_logs(read_log(good), read_log(bad))


def read_log(spec: str) -> LoggedRun:
    return logged_run(spec, _read_file(spec))


def pair_logs(before: LoggedRun, after: LoggedRun) -> LogPair:
    model = model_differences(before.log, after.log)
    rest = other_differences(before.log, after.log, match_samples(before.log, after.log))
    return LogPair(before, after, (*model, *rest), model_changed=bool(model))


def logged_run(spec: str, log: "EvalLog") -> LoggedRun:
    header = log.eval
    limits = {name: value for name in SAMPLE_LIMITS if (value := getattr(header.config, name)) is not None}
    if header.config.token_limit_type and "token_limit" in limits:
        limits["token_limit"] = f"{header.config.token_limit_type}:{limits['token_limit']}"
    name = header.task_registry_name or header.task
    return LoggedRun(
        path=spec,
        task=f"{_find_file(header.task_file, spec)}@{name}" if header.task_file else name,
        task_args=replayable(header.task_args_passed),
        solver=header.solver,
        model=header.model,
        model_base_url=None if _REDACTED in str(header.model_base_url) else header.model_base_url,
        model_args=replayable(header.model_args),
        model_roles={role: _role_spec(config) for role, config in (header.model_roles or {}).items()},
        generate_config=replayable(generate_config(log)),
        limits=limits,
        sandbox=_sandbox_spec(header.sandbox.type, header.sandbox.config, spec) if header.sandbox else None,
        sample_ids=tuple(header.dataset.sample_ids or dict.fromkeys(sample.id for sample in log.samples or [])),
        log=log,
    )


def _sandbox_spec(kind: str, config: object, log: str) -> str:
    """A kind alone leaves the task its own config. Inspect looks for a relative one beside the task."""
    file = Path(_find_file(config, log)) if isinstance(config, str) else None
    return f"{kind}:{file.resolve()}" if file and file.is_file() else kind


def _role_spec(logged: Any) -> Any:
    if isinstance(logged, list):
        return [_role_spec(one) for one in logged]
    arguments = replayable(logged.args | ({"base_url": logged.base_url} if logged.base_url else {}))
    settings = replayable(logged.config.model_dump(mode="json", exclude_none=True))
    return {"model": logged.model, "model_args": arguments, **settings}


def replayable(arguments: dict[str, Any]) -> dict[str, Any]:
    """Without the credentials that Inspect blanked, which must come from the environment."""
    return {name: value for name, value in arguments.items() if _REDACTED not in str(value)}


def _read_file(spec: str) -> "EvalLog":
    if not is_url(spec) and not Path(spec).is_file():
        raise BisectError(f"There is no log file {spec!r}. Check the path.")
    if not is_log(spec):
        raise BisectError(f"{spec} is not an Inspect log. Give a .eval or .json log that `inspect eval` wrote.")

    from inspect_ai.log import read_eval_log

    try:
        log = read_eval_log(spec, resolve_attachments=True)
    except FileNotFoundError as error:
        raise BisectError(f"There is no log file {spec!r}. Check the path.") from error
    except Exception as error:  # Zip, JSON, validation and storage errors have no common base.
        cause = str(error).partition("\n")[0]
        advice = "Check that `inspect log dump` can read it." if is_url(spec) else "Run the eval again."
        raise BisectError(f"{spec} is not a readable Inspect log ({cause}). {advice}") from error
    if not log.samples:
        raise BisectError(
            f"{spec} holds no samples: the eval stopped early, or ran with --no-log-samples. "
            "Run it again, or give the two prompts with --task."
        )
    return log


def _find_file(file: str, log: str) -> str:
    """A log names files from the folder that the eval ran in, which it does not record."""
    here = Path.cwd().resolve()
    local = log.removeprefix("file://")
    for folder in (here, *(() if is_url(local) else Path(local).resolve().parents)):
        if (path := folder / file).is_file():
            return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
    return file

"""The gate as an assertion, for a user's own tests."""

from typing import Any

from .cli import main
from .cli.outcome import arguments_of
from .commands.compare import compare
from .report import render_report
from .results import CompareResult

_TABLES = ("task_args", "model_args", "model_roles", "generate", "eval_options", "score_ranges", "max_growth")


def assert_gate_passes(good: str | None = None, bad: str | None = None, **arguments: Any) -> CompareResult:
    """Fail the calling test, with the report as its message, unless the change from `good` to `bad` may ship.

    It takes the arguments of `compare`, and the rest from the project's config, as the command line does. An
    inconclusive result fails too.
    """
    __tracebackhide__ = True  # Tells pytest to point at the caller's line.
    words = [f"--{name}={arguments[name]}" for name in ("task", "command", "model") if arguments.get(name)]
    configured = arguments_of(main, "compare", [*words, "--", *(str(side) for side in (good, bad) if side)])
    merged: dict[str, Any] = {
        name: {**configured.get(name, {}), **arguments[name]} for name in _TABLES if arguments.get(name)
    }
    result = compare(**{**configured, **arguments, **merged})
    if not result.passed:
        raise AssertionError(render_report(result))
    return result

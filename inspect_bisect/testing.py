"""The gate as an assertion, for a user's own tests."""

from typing import Any

from .commands.compare import compare
from .report import render_report
from .results import CompareResult


def assert_gate_passes(good: str, bad: str, **arguments: Any) -> CompareResult:
    """Fail the calling test, with the report as its message, unless the change from `good` to `bad` may ship.

    It takes the arguments of `compare`. An inconclusive result fails too.
    """
    __tracebackhide__ = True  # Tells pytest to point at the caller's line.
    result = compare(good, bad, **arguments)
    if not result.passed:
        raise AssertionError(render_report(result))
    return result

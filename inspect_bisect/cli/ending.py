"""Runs a command's function, prints its result and exits with its code."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import click

from . import options
from .outcome import show

if TYPE_CHECKING:
    from ..results import Result

formats = options.stack(
    options.as_json, click.option("--markdown", is_flag=True, help="Print Markdown, as for a pull request.")
)


def end(function: Callable[..., "Result"], arguments: dict[str, Any], as_json: bool, markdown: bool) -> NoReturn:
    if as_json and markdown:
        raise click.UsageError("Choose one of --json and --markdown.")
    result = function(**arguments)
    if "progress" in arguments:
        arguments["progress"].clear()
    show(result, as_json, markdown)
    sys.exit(result.exit_code)

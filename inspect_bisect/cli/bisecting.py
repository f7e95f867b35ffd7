"""`demo` and `run`."""

import sys
from typing import Any

import click

import inspect_bisect

from . import options
from .outcome import show
from .progress import TerminalProgress


@click.command()
@click.option("--dir", metavar="DIR", help="The run's folder.")
@options.as_json
def demo(dir: str | None, as_json: bool) -> None:
    """See a bisect, offline, on a simulated model.

    A customer-support prompt gets 17 edits, and its eval drops. This finds the edit at fault, through real Inspect
    evals.
    """
    progress = TerminalProgress()
    result = inspect_bisect.demo(dir=dir, progress=progress)
    progress.clear()
    show(result, as_json)


@click.command()
@options.change
@options.evaluation
@options.checkout
@options.alpha
@options.min_drop
@options.seed
@click.option("--regressed", is_flag=True, help="Search on the cases that got worse, even if the mean held.")
@click.option("--narrow/--no-narrow", default=True, help="Narrow a large culprit down to its parts.  [default: on]")
@click.option("--good-model", metavar="PROVIDER/MODEL", help="The model that GOOD was scored on, if that changed too.")
@click.option("--bad-model", metavar="PROVIDER/MODEL", help="The model that BAD was scored on.")
@click.option(
    "--strategy",
    type=click.Choice(["adaptive", "midpoint"]),
    default="adaptive",
    show_default=True,
    help="Midpoint is textbook bisection, with no error guarantee.",
)
@click.option("--epochs", type=options.COUNT, help="For midpoint: passes over the suite at each step.  [default: 1]")
@options.as_json
def run(as_json: bool, **arguments: Any) -> None:
    """Find the hunks that caused a regression.

    \b
      inspect-bisect run v34.md v35.md --task support.py --model openai/gpt-4o-mini
      inspect-bisect run HEAD~5 HEAD --path prompts --task support.py
      inspect-bisect run logs/green.eval logs/red.eval
    """
    result = inspect_bisect.run(**arguments)
    arguments["progress"].clear()
    show(result, as_json)
    sys.exit(result.exit_code)

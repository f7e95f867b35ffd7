"""`demo`, `run` and `resume`."""

from typing import Any

import click

from . import options
from .outcome import execute, spec_of


@options.command
@click.option("--dir", metavar="DIR", help="The run's folder.")
@options.as_json
def demo(dir: str | None, as_json: bool) -> None:
    """See a bisect and a fix, offline, on a simulated model.

    A customer-support prompt gets 17 edits, and its eval drops. This finds the edit at fault and then a fix for it,
    through real Inspect evals.
    """
    execute(spec_of({"dir": dir}), as_json)


@options.command
@options.change
@options.evaluation
@options.capped_measure
@options.checkout
@options.outputs
@options.alpha
@options.min_drop
@options.seed
@click.option("--quick", is_flag=True, help="Stop when the answer is likely, before it is proven.")
@options.plan
@options.search
@click.option(
    "--strategy",
    type=click.Choice(["adaptive", "midpoint"]),
    default="adaptive",
    show_default=True,
    help="Midpoint is textbook bisection, with no error guarantee.",
)
@click.option("--epochs", type=options.COUNT, help="For midpoint: runs of the suite at each step.  [default: 1]")
@options.as_json
def run(as_json: bool, **arguments: Any) -> None:
    """Find the hunks that caused a regression.

    \b
      inspect-bisect run v34.md v35.md --task support.py --model openai/gpt-4o-mini
      inspect-bisect run HEAD~5 HEAD --path prompts --task support.py
      inspect-bisect run logs/green.eval logs/red.eval
    """
    execute(spec_of(arguments), as_json)


@options.command
@click.argument("dir")
@click.option("--max-calls", type=options.COUNT, help="A new budget, which counts the calls that were already made.")
@click.option("--max-cost", type=options.DOLLARS, metavar="DOLLARS", help="A new budget in dollars.")
@click.option("--token-budget", type=options.COUNT, help="A new budget in tokens.")
@click.option("--prove", is_flag=True, help="Go on from `run --quick` to a proof.")
@options.formats
def resume(dir: str, prove: bool, as_json: bool, markdown: bool, **budgets: float | None) -> None:
    """Go on with a command that was stopped, or that ran out of budget.

    Run it where you ran that command. DIR is the run's folder, or a file in the format of its spec.json.

    \b
      inspect-bisect resume .bisect/3f9c1a --max-calls 20000
    """
    from ..spec import RunSpec

    given = {name: budget for name, budget in budgets.items() if budget}
    spec = RunSpec.read(dir).with_arguments(**given)
    execute(spec.with_arguments(quick=False) if prove and "quick" in spec.arguments else spec, as_json, markdown)

"""`compare`, `noise` and `blame`."""

from typing import Any

import click

from ..settings import Limits
from . import options
from .outcome import execute, spec_of


class _Share(click.FloatRange):
    """A share, written as 0.25 or as 25%."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and value.endswith("%"):
            value = click.FLOAT(value[:-1], param, ctx) / 100
        return super().convert(value, param, ctx)


@options.command
@options.change
@options.evaluation
@options.checkout
@options.alpha
@options.min_drop
@click.option(
    "--min-change",
    type=click.FloatRange(0, 1, min_open=True),
    default=Limits.min_change,
    show_default=True,
    help="The least change of a case that is a win or a loss, as a share of the score range.",
)
@click.option(
    "--max-regression-rate",
    type=_Share(0, 1),
    default=f"{Limits.max_regression_rate:.0%}",
    show_default=True,
    metavar="SHARE",
    help="The share of cases that may regress. Under 100 cases, 1% allows none.",
)
@click.option("--must-hold", multiple=True, metavar="KEY=VALUE", help="A slice in which no case may regress.")
@click.option("--max-token-growth", type=_Share(0), metavar="SHARE", help="How far output tokens may grow, as in 25%.")
@click.option("--require-improvement", is_flag=True, help="Pass only on a confirmed gain.")
@click.option("--rerun/--no-rerun", default=True, help="With --no-rerun, compare two logs with no model call.")
@click.option("--record", is_flag=True, help="On a pass, attach BAD's scores to its commit.")
@options.seed
@options.formats
def compare(as_json: bool, markdown: bool, **arguments: Any) -> None:
    """Decide whether a change may ship.

    GOOD is the prompt in use and BAD the candidate. Exits 0 on a pass, 1 on a failure and 3 if inconclusive.

    \b
      inspect-bisect compare v34.md v35.md --task support.py --model openai/gpt-4o-mini
      inspect-bisect compare main:prompts prompts --task support.py --must-hold tier=core --markdown
      inspect-bisect compare logs/green.eval logs/red.eval --no-rerun
    """
    execute(spec_of(arguments), as_json, markdown)


@options.command
@click.argument("prompt")
@options.evaluation
@click.option("--epochs", type=click.IntRange(min=2), default=4, show_default=True, help="Runs of the suite.")
@click.option("--gradings", type=options.COUNT, default=2, show_default=True, help="Times that each output is scored.")
@click.option("--labels", metavar="FILE", help="Trusted labels for some outputs, to measure the scorer against.")
@options.alpha
@options.min_drop
@options.formats
def noise(as_json: bool, markdown: bool, **arguments: Any) -> None:
    """Measure a suite's noise, and the drop that it can show.

    PROMPT is a file, a folder or REV:path.

    \b
      inspect-bisect noise v34.md --task support.py --model openai/gpt-4o-mini --min-drop 0.05
      inspect-bisect noise v34.md --task support.py --labels .bisect/3f9c1a/outputs.jsonl
    """
    execute(spec_of(arguments), as_json, markdown)


@options.command
@options.change
@options.evaluation
@options.checkout
@click.option(
    "--epochs", type=options.COUNT, help="Runs of the suite for each hunk.  [default: enough for 200 calls, at most 8]"
)
@options.alpha
@options.seed
@options.formats
def blame(as_json: bool, markdown: bool, **arguments: Any) -> None:
    """Measure what each hunk adds or costs, in score and tokens.

    \b
      inspect-bisect blame v34.md v35.md --task support.py --model openai/gpt-4o-mini
      inspect-bisect blame main HEAD --path prompts --task support.py --markdown > comment.md
    """
    execute(spec_of(arguments), as_json, markdown)

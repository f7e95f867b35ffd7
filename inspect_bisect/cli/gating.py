"""`compare`, `noise` and `blame`."""

from typing import Any

import click

from . import options
from .outcome import execute, spec_of


@options.command
@options.change
@options.evaluation
@options.capped_measure
@options.checkout
@options.outputs
@options.everyday_gate
@options.plan
@click.option("--rerun/--no-rerun", default=True, help="With --no-rerun, compare two logs with no model call.")
@click.option(
    "--config-from", metavar="REV", expose_value=False, help="Use the config of this revision, such as the base."
)
@click.option("--record", is_flag=True, help="On a pass, attach BAD's scores to its commit.")
@options.formats
def compare(as_json: bool, markdown: bool, **arguments: Any) -> None:
    """Decide whether a change may ship.

    GOOD is the prompt in use and BAD the candidate. Without BAD, the candidate is the working tree. Without GOOD
    too, it is compared with the commit at which its branch left the base.

    Exits 0 on a pass, 1 on a failure and 3 if inconclusive.

    \b
      inspect-bisect compare v34.md v35.md --task support.py --model openai/gpt-4o-mini
      inspect-bisect compare main:prompts prompts --task support.py --must-hold tier=core --markdown
      inspect-bisect compare logs/green.eval logs/red.eval --no-rerun
    """
    execute(spec_of(arguments), as_json, markdown)


@options.command
@click.argument("prompt")
@options.evaluation
@options.measure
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
@options.measure
@options.checkout
@options.outputs
@click.option(
    "--epochs", type=options.COUNT, help="Runs of the suite for each hunk.  [default: more where it is in doubt]"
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

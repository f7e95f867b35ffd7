"""`fix`."""

from typing import Any

import click
from click.core import ParameterSource

from . import options
from .outcome import execute, spec_of

_TYPED = ParameterSource.COMMANDLINE


@options.command
@click.argument("good", metavar="GOOD BAD | DIR")
@click.argument("bad", required=False, metavar="")
@click.option(
    "--candidate", "candidates", multiple=True, metavar="FILE", help="A whole prompt of your own to try. Repeatable."
)
@click.option("--intent", metavar="TEXT", help="What the edit was for. The writer model is told.")
@click.option(
    "--rounds",
    type=click.IntRange(min=0),
    default=3,
    show_default=True,
    help="The most times that the writer model is asked. 0 asks no writer.",
)
@click.option("--apply", is_flag=True, help="Write a verified fix into the bad prompt's files.")
@options.max_regression_rate
@options.search
@options.reading
@options.evaluation
@options.capped_measure
@options.checkout
@options.alpha
@options.min_drop
@options.seed
@options.formats
def fix(as_json: bool, markdown: bool, **arguments: Any) -> None:
    """Mend a regression, and keep what the edit was for.

    This finds the cause as `run` does, tries small edits, and verifies the best one against GOOD and BAD. A writer
    model proposes edits: the one in --model-role writer=MODEL, or else the model under test. Give the folder of a
    finished run in place of GOOD and BAD to go on from there.

    \b
      inspect-bisect fix v34.md v35.md --task support.py --model openai/gpt-4o-mini
      inspect-bisect fix .bisect/3f9c1a --intent "sound warmer" --apply
      inspect-bisect fix .bisect/3f9c1a --candidate mine.md --rounds 0
    """
    if arguments["bad"] is None:
        # The folder knows the rest, and an option's default must not win over that.
        source = click.get_current_context().get_parameter_source
        arguments = {name: value for name, value in arguments.items() if source(name) in (_TYPED, None)}
    execute(spec_of(arguments), as_json, markdown)

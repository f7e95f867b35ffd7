"""`fix`."""

from typing import Any

import click
from click.core import ParameterSource

from . import options
from .outcome import execute, spec_of

_GIVEN = (ParameterSource.COMMANDLINE, ParameterSource.DEFAULT_MAP, None)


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
@options.search
@options.reading
@options.evaluation
@options.capped_measure
@options.checkout
@options.gate
@options.plan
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
        if arguments.pop("plan"):
            raise click.UsageError("--plan takes GOOD and BAD, and no folder.")
        arguments = _beside_a_folder(arguments)
    execute(spec_of(arguments), as_json, markdown)


def _beside_a_folder(arguments: dict[str, Any]) -> dict[str, Any]:
    """What was typed or configured. The folder knows the rest, and an option's own default must not win over that."""
    source = click.get_current_context().get_parameter_source
    given = {name: value for name, value in arguments.items() if source(name) in _GIVEN}
    if given.get("score_ranges") and given["score_range"] == (0, 1):  # Only single scorers were given a range.
        del given["score_range"]
    writer = {role: model for role, model in arguments.get("model_roles", {}).items() if role == "writer"}
    return {"model_roles": writer} | given

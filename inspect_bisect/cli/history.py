"""`record`, `log` and `split`."""

from typing import Any

import click

from . import options
from .outcome import execute, spec_of


@options.command
@click.argument("prompt")
@options.evaluation
@click.option("--epochs", type=options.COUNT, help="Runs of the suite.  [default: enough for 200 calls, at most 4]")
@click.option("--since", metavar="REV", help="Score each version from this revision, or this number in a registry, on.")
@click.option("--last", type=options.COUNT, metavar="N", help="Score each of the last N versions.")
@options.alpha
@options.formats
def record(as_json: bool, markdown: bool, since: str | None, last: int | None, **arguments: Any) -> None:
    """Score a prompt by slice, and attach the scores to its commit.

    PROMPT is a file, a folder, REV:path or a registry's version. The scores go into a git note, which is pushed to
    the remote. With --since or --last, it says the price, scores each version that has no comparable score, and
    prints the log.

    \b
      inspect-bisect record prompt.md --task support.py --model openai/gpt-4o-mini
      inspect-bisect record prompt.md --last 10 --task support.py --model openai/gpt-4o-mini
    """
    spec = spec_of(arguments)
    if since or last:
        spec = spec.with_arguments(since=since, last=last).model_copy(update={"command": "backfill"})
    execute(spec, as_json, markdown)


@options.command
@click.argument("prompt")
@click.option("--alpha", type=options.SHARE, default=0.05, show_default=True, help="The error rate of each mark.")
@click.option("--dir", metavar="DIR", help="The folder for the report.  [default: .bisect/log]")
@options.formats
def log(as_json: bool, markdown: bool, **arguments: Any) -> None:
    """Show a prompt's recorded scores, commit by commit.

    PROMPT is a file or folder in git, or a prompt in a registry, such as mlflow:NAME.

    \b
      inspect-bisect log prompt.md
      inspect-bisect log release:prompts
    """
    execute(spec_of(arguments), as_json, markdown)


@options.command
@options.change
@click.option("--branch", metavar="NAME", help="The new branch.  [default: split/ and a digest of the change]")
@click.option(
    "--blame",
    "blame_dir",
    metavar="DIR",
    help="A blame of this change, for the effects.  [default: the latest, if any]",
)
@options.formats
def split(as_json: bool, markdown: bool, **arguments: Any) -> None:
    """Write a change to a new branch, one commit a hunk.

    No existing branch is altered, nor the index or the working tree.

    \b
      inspect-bisect split HEAD~1 HEAD --path prompts
      inspect-bisect split HEAD:prompt.md prompt.md --branch tone-edits
    """
    execute(spec_of(arguments), as_json, markdown)

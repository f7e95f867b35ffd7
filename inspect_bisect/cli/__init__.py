"""The command line. It parses and prints; what a command does is a public function of the package."""

import click

from . import bisecting, fixing, gating, history, project, reading
from .outcome import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="inspect-bisect")
def main() -> None:
    """Find the prompt edit that broke an Inspect AI or promptfoo eval.

    GOOD and BAD are two files, two folders, REV:path, two git revisions, or two Inspect logs. A version in a
    registry, such as mlflow:NAME/3 or langfuse:NAME@production, can stand for a file.

    \b
      inspect-bisect demo
      inspect-bisect run v34.md v35.md --task support.py --model openai/gpt-4o-mini
      inspect-bisect run logs/green.eval logs/red.eval

    Exit codes: 0 no regression, or the gate passed; 1 a regression, or the gate failed; 2 bad input or a failed eval;
    3 inconclusive; 130 interrupted.
    """


for command in (
    *(bisecting.demo, reading.hunks, reading.render, bisecting.run, fixing.fix),
    *(gating.compare, gating.noise, gating.blame),
    *(history.record, history.log, history.split, bisecting.resume, reading.report),
    *(project.init, project.merge, project.ui),
):
    main.add_command(command)

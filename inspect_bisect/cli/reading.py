"""`hunks`, `render` and `report`, which call no model."""

from pathlib import Path
from typing import Any

import click

import inspect_bisect

from ..errors import BisectError
from . import options
from .outcome import show, spec_of


@options.command
@options.change
@click.option("--parts", is_flag=True, help="Show the parts of large hunks too.")
@options.as_json
def hunks(parts: bool, as_json: bool, **arguments: Any) -> None:
    """List what changed, numbered from 1.

    \b
      inspect-bisect hunks v34.md v35.md
      inspect-bisect hunks main HEAD --path prompts
    """
    result = spec_of(arguments).run()
    show(result if parts or as_json else result.model_copy(update={"parts": []}), as_json)


@options.command
@options.change
@click.option("--hunks", required=True, metavar="SUBSET", help="Such as 1-3,7 or none or all or all,-7.")
@click.option("--file", metavar="NAME", help="Of a prompt of several files, the one to print.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Write every file into this folder.")
def render(file: str | None, out: Path | None, **arguments: Any) -> None:
    """Print the prompt with just some hunks applied, as exact bytes.

    \b
      inspect-bisect render v34.md v35.md --hunks all,-11 > v36.md
      inspect-bisect render old/ new/ --hunks 1-3 --out mixed/
    """
    files = spec_of(arguments).run()
    if out:
        for name, text in files.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(text.encode())
        return
    chosen = [text for name, text in files.items() if file is None or f"/{name}".endswith(f"/{file}")]
    if len(chosen) != 1:
        raise BisectError(f"Write all the files with --out DIR, or print one with --file: {', '.join(files)}.")
    click.echo(chosen[0].encode(), nl=False)


@options.command
@click.argument("dir")
@click.option("--markdown", is_flag=True, help="Print Markdown, as for a pull request.")
@click.option("--html", is_flag=True, help="Print the HTML page.")
@options.as_json
def report(dir: str, markdown: bool, html: bool, as_json: bool) -> None:
    """Show a finished run again, and rebuild its report.html.

    \b
      inspect-bisect report .bisect/3f9c1a
      inspect-bisect report .bisect/3f9c1a --markdown > comment.md
    """
    if markdown + html + as_json > 1:
        raise click.UsageError("Choose one of --markdown, --html and --json.")
    if html:
        click.echo(inspect_bisect.render_report(inspect_bisect.load_result(dir), "html").encode(), nl=False)
    else:
        show(inspect_bisect.load_result(dir) if markdown or as_json else spec_of({"dir": dir}).run(), as_json, markdown)

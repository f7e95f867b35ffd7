"""`hunks` and `render`, which call no model."""

from pathlib import Path
from typing import Any

import click

import inspect_bisect

from ..errors import BisectError
from . import options


@click.command()
@options.change
@click.option("--parts", is_flag=True, help="Show the parts of large hunks too.")
@options.as_json
def hunks(parts: bool, as_json: bool, **arguments: Any) -> None:
    """List what changed, numbered from 1.

    \b
      inspect-bisect hunks v34.md v35.md
      inspect-bisect hunks main HEAD --path prompts
    """
    result = inspect_bisect.list_hunks(**arguments)
    click.echo(result.model_dump_json(indent=2))


@click.command()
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
    files = inspect_bisect.render(**arguments)
    if out:
        for name, text in files.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(text.encode())
        return
    chosen = [text for name, text in files.items() if file is None or f"/{name}".endswith(f"/{file}")]
    if len(chosen) != 1:
        raise BisectError(f"Write all the files with --out DIR, or print one with --file: {', '.join(files)}.")
    click.echo(chosen[0].encode(), nl=False)

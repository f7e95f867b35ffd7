"""`init`, `merge` and `ui`."""

import contextlib
import os
import secrets
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

import inspect_bisect

from ..config import require_project
from ..errors import BisectError
from ..report import printable
from . import options
from .outcome import execute, spec_of

_TOKEN_VARIABLE = "INSPECT_BISECT_TOKEN"
_SHORTEST_TOKEN = 16


@options.command
@click.argument("prompts", nargs=-1)
@click.option("--task", metavar="TASK", help="The eval.  [default: the only task or promptfoo config that is near]")
@click.option("--command", metavar="LINE", help="In place of --task, a command that runs your own eval.")
@click.option("--model", metavar="PROVIDER/MODEL", help="The model under test.")
@click.option("--model-base-url", metavar="URL", help="Where the model's API is.")
def init(prompts: tuple[str, ...], **choices: str | None) -> None:
    """Write inspect-bisect.toml, from which every command takes its defaults.

    PROMPTS are the prompt's files and folders. By default, a usual one such as prompts/.

    \b
      inspect-bisect init prompts/support.md --task support.py --model openai/gpt-4o-mini
      inspect-bisect init prompts --command 'pytest evals/'
    """
    click.echo(f"Wrote {inspect_bisect.init(prompts, **choices)}.")
    click.echo("To test an edit of a prompt against HEAD, run: inspect-bisect compare")
    click.echo("To edit and test prompts in a browser, run: inspect-bisect ui")


@options.command
@click.argument("branch")
@options.evaluation
@options.everyday_gate
@click.option("--override", metavar="REASON", help="Merge without a pass. The merge commit records the reason.")
@click.option("--push", is_flag=True, help="Push the merge to the remote, together with its scores.")
@options.formats
def merge(as_json: bool, markdown: bool, **arguments: Any) -> None:
    """Gate a branch, merge it if it passes, and store its scores.

    The config names the prompts and the branch to merge into. Exits 0 if it was merged, 1 if the gate failed and 3 if
    the gate was inconclusive.

    \b
      inspect-bisect merge warmer-tone
      inspect-bisect merge warmer-tone --override "Legal needs this wording today"
    """
    execute(spec_of(arguments), as_json, markdown)


@options.command
@click.option("--demo", is_flag=True, help="Run offline, on a scratch repository and a simulated model.")
@click.option("--port", type=click.IntRange(0, 65535), help="The port.  [default: 7676, or any if that is taken]")
@click.option("--host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="The address to listen on.")
@click.option("--allow-host", "names", multiple=True, metavar="NAME", help="A name by which others reach the app.")
@options.evaluation
@options.gate
def ui(demo: bool, port: int | None, host: str, names: tuple[str, ...], **arguments: Any) -> None:
    """Edit, test and merge prompts in a browser.

    It prints an address with a secret token. Whoever has that address can use the app. To keep the address when the
    app restarts, set INSPECT_BISECT_TOKEN.

    \b
      inspect-bisect ui --demo
      inspect-bisect ui --port 8000
    """
    from ..web.address import Address
    from ..web.app import serve
    from ..web.workspace import Workspace

    token = os.environ.get(_TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.replace("-", "").replace("_", "").isalnum()):
        raise BisectError(f"Make {_TOKEN_VARIABLE} at least {_SHORTEST_TOKEN} random letters and digits.")
    with contextlib.ExitStack() as cleanup:
        address = Address(host, port, token, names)
        cleanup.enter_context(address.socket)
        if demo:
            from ..web.demo import demo_workspace

            folder = Path(cleanup.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)), "northwind-bank")
            click.echo(printable(f"Scoring a made-up history in {folder}, which is removed at the end."), err=True)
            workspace = cleanup.enter_context(demo_workspace(folder))
        else:
            workspace = Workspace(require_project(), arguments)
        click.echo(f"Open {address.url}")
        click.echo(
            "Anyone with this address can edit the prompts and spend model calls. Ctrl-C stops the app.", err=True
        )
        serve(workspace, address)


# Each of the app's runs has a folder of its own.
ui.params = [param for param in ui.params if param.name != "dir"]

"""How a command ends: its output and its exit code."""

import atexit
import errno
import logging
import os
import shutil
import signal
import sys
import traceback
from typing import TYPE_CHECKING, Any, NoReturn

import click

from ..errors import BisectError
from ..report import printable, render_report
from ..store.redaction import Redactor
from .progress import TerminalProgress, is_verbose

if TYPE_CHECKING:
    from pydantic import BaseModel

    from ..spec import RunSpec

_WIDEST = 120


class Commands(click.Group):
    """Gives every failure its exit code. Python's own, 1, would say that a regression was found."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # Inspect closes its log on Ctrl-C, and would leave it half written on SIGTERM.
        on_terminate = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
        # A script's background job starts with SIGINT ignored. Neither it nor its subprocesses could then be stopped.
        on_interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
        logging.raiseExceptions = False  # On a full disk, each line of Inspect's trace would print a traceback.
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except (BisectError, OSError) as error:
            _stop(f"Error: {error}", 2)
        except KeyboardInterrupt as interrupt:
            _stop(f"Interrupted. {interrupt}", 130)
        except Exception:
            _stop(f"{traceback.format_exc()}\nThis is a bug in inspect-bisect. Please report it.", 2)
        finally:
            signal.signal(signal.SIGTERM, on_terminate)
            signal.signal(signal.SIGINT, on_interrupt)
            # The last to be registered runs first, so this is in place when Inspect compresses its trace.
            atexit.register(setattr, sys, "unraisablehook", _unless_disk_is_full)


def _unless_disk_is_full(unraisable: "sys.UnraisableHookArgs") -> None:
    if getattr(unraisable.exc_value, "errno", None) != errno.ENOSPC:
        sys.__unraisablehook__(unraisable)


def spec_of(arguments: dict[str, Any]) -> "RunSpec":
    """The command that is being run, with these arguments."""
    from ..spec import RunSpec  # Slow to import, and `--help` loads this module.

    command, wants_price = str(click.get_current_context().command.name), arguments.pop("plan", False)
    if wants_price:
        return RunSpec(command="price", arguments={"command": command, "arguments": arguments})
    return RunSpec(command=command, arguments=arguments)


def arguments_of(group: click.Group, name: str, words: list[str]) -> dict[str, Any]:
    """The arguments that a command line comes to, with the config and the environment. Nothing is run."""
    command, specs = group.commands[name], list["RunSpec"]()
    try:
        with command.make_context(name, words, click.Context(group, obj=specs)) as ctx:
            command.invoke(ctx)
    except click.ClickException as error:
        raise BisectError(error.format_message()) from None
    except click.exceptions.Exit:
        pass
    return specs[0].arguments


def execute(spec: "RunSpec", as_json: bool, markdown: bool = False) -> NoReturn:
    """Run a command, print its result and exit with its code."""
    if as_json and markdown:
        raise click.UsageError("Choose one of --json and --markdown.")
    if isinstance(wanted := click.get_current_context().obj, list):
        wanted.append(spec)
        raise click.exceptions.Exit
    with TerminalProgress(result_is_read=not as_json) as progress:
        result = spec.run(progress)
    show(result, as_json, markdown)
    sys.exit(0 if spec.command == "demo" else getattr(result, "exit_code", 0))


def show(result: "BaseModel", as_json: bool, markdown: bool = False) -> None:
    """Print a result on stdout."""
    if as_json:
        click.echo(result.model_dump_json(indent=2, ensure_ascii=True))
        return
    color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
    text = render_report(result, "markdown" if markdown else "text", color=color, width=width, verbose=is_verbose())
    click.echo(text, nl=False)


def _stop(message: str, code: int) -> NoReturn:
    click.echo(printable(Redactor()(message.strip())), err=True)
    sys.exit(code)

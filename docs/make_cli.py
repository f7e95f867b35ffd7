"""Write cli.md from `--help`."""

from pathlib import Path

import click

from inspect_bisect.cli import main


def reference() -> str:
    top = click.Context(main, info_name="inspect-bisect", terminal_width=110, **main.context_settings)
    sections = [f"# Command line\n\nMade from `--help` by `python docs/make_cli.py`.\n\n```text\n{top.get_help()}\n```"]
    for name, command in main.commands.items():
        sections.append(f"## {name}\n\n```text\n{click.Context(command, top, name).get_help()}\n```")
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("cli.md").write_text(reference(), encoding="utf-8")

"""Draws a report for a terminal. Text reaches rich only as `Text`, which it never reads as markup."""

from collections.abc import Iterator
from io import StringIO

from rich import table
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from ..results import Command
from .blocks import Block, CaseCard, Cases, Diff, Hunks, KeyFigures, Notes, Report, Table, Tag
from .safety import one_line, printable, shell_line

_TONES = {"good": "green", "bad": "red", "unsure": "yellow", "plain": ""}
_SIGNS = {"-": "red", "+": "green", " ": ""}
_NARROWEST = 40
_LONG_CELL = 20
_LISTED_IDS = 8
_CASE_CHARACTERS = 240


class _ToCopy(str):
    """A command or a link, which no line break may cut."""


def draw_terminal(report: Report, color: bool, width: int) -> str:
    screen = StringIO()
    console = Console(
        file=screen,
        width=max(width, _NARROWEST),
        height=25,  # Without it, a dumb terminal overrides the width.
        color_system="standard" if color else None,
        no_color=False,
        force_jupyter=False,
        legacy_windows=False,
    )
    console.print(_text(report.headline, f"bold {_TONES[report.tone]}"))
    if report.definition:
        console.print(_text(report.definition, "dim"))
    for piece in _body(report, console.width):
        if isinstance(piece, _ToCopy):
            console.print(Text(f"    {piece}"), soft_wrap=True)
        else:
            console.print(Padding(piece, (1, 0, 0, 2), expand=False))
    if report.page:
        console.print(Text.assemble(("\n  Report: ", "bold"), shell_line([report.page])), soft_wrap=True)
    return "".join(f"{line.rstrip(' ')}\n" for line in screen.getvalue().splitlines())


def _body(report: Report, width: int) -> Iterator[RenderableType]:
    for block in report.answer:
        yield from _draw(block, width)
    for section in report.sections:
        pieces = [] if section.detail else [piece for block in section.blocks for piece in _draw(block, width)]
        if pieces:
            yield Group(_text(section.title, "bold"), pieces[0])
        yield from pieces[1:]
    if report.cost:
        yield _text(report.cost)
    for command in report.commands:
        yield from _command(command)


def _command(command: Command) -> Iterator[RenderableType]:
    yield _text(f"{command.label}:", "bold")
    yield _ToCopy(shell_line(command.words))


def _draw(block: Block, width: int) -> Iterator[RenderableType]:
    match block:
        case str():
            yield _text(block)
        case Notes():
            yield _hanging([(Text("Note:", "yellow"), _text(text)) for text in block.texts])
        case KeyFigures():
            yield _hanging([(_text(f"{each.label}:"), _text(f"{each.value}. {each.detail}")) for each in block.figures])
        case Hunks():
            yield from map(_diff, block.diffs)
        case Table():
            yield _table(block, width)
        case Cases():
            for case in block.cases[: block.in_terminal]:
                yield _case(case)
                replies = (case.before, case.after) if case.parts_at else ()
                yield from (_ToCopy(f"{reply.prompt}: {printable(reply.link)}") for reply in replies)
            if others := [case.id for case in block.cases[block.in_terminal :]]:
                more = f", and {len(others) - _LISTED_IDS:,} more" if len(others) > _LISTED_IDS else ""
                yield _text(f"{'Also: ' if block.in_terminal else ''}{', '.join(others[:_LISTED_IDS])}{more}.")
            if block.viewer and any(case.parts_at for case in block.cases[: block.in_terminal]):
                yield from _command(block.viewer)


def _diff(diff: Diff) -> RenderableType:
    title = Text("  ").join(
        text
        for text in (_text(diff.title, "bold"), _cell(diff.tag or ""), _text(diff.place, "dim"), _text(diff.evidence))
        if text
    )
    rows = []
    for sign, words in diff.sides():
        side = Text(style=_SIGNS[sign])
        for mark, text in words:
            side.append(printable(text), None if mark == "same" else "bold")
        rows += [(Text(sign, _SIGNS[sign]), line) for line in side.split()]
    return Padding(Group(title, _hanging(rows)), (0, 0, 0, 4 * diff.is_part), expand=False)


def _table(block: Table, width: int) -> RenderableType:
    """Only long texts wrap. Where that is not enough, each row becomes a few lines of named values."""
    head, rows = [_text(name, "dim") for name in block.columns], [list(map(_cell, row)) for row in block.rows]
    sizes = [max(cell.cell_len for cell in column) for column in zip(head, *rows, strict=True)]
    if sum(min(size, _LONG_CELL) + 2 for size in sizes) > width:
        named = [[name + ": " + cell for name, cell in zip(head, row, strict=True) if cell] for row in rows]
        return _hanging([(Text("-"), Text("  ").join(cells)) for cells in named])
    grid = table.Table(box=None, pad_edge=False, header_style="")
    for name, size in zip(head, sizes, strict=True):
        numeric = name.plain in block.numeric
        grid.add_column(name, justify="right" if numeric else "left", overflow="fold", no_wrap=size <= _LONG_CELL)
    for row in rows:
        grid.add_row(*row)
    return grid


def _case(case: CaseCard) -> RenderableType:
    rows = [(_text(f"{name}:", "dim"), Text(one_line(text, _CASE_CHARACTERS))) for name, text in case.texts()]
    return Group(Text("  ").join([_text(case.id), _text(", ".join(case.slices), "dim")]), _hanging(rows, indent=2))


def _hanging(rows: list[tuple[Text, Text]], indent: int = 0) -> RenderableType:
    """Labelled texts, each wrapped beside its label."""
    grid = table.Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return Padding(grid, (0, 0, 0, indent), expand=False)


def _cell(cell: str | Tag) -> Text:
    return _text(cell.text, _TONES[cell.tone]) if isinstance(cell, Tag) else _text(cell)


def _text(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)

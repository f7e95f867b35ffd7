"""Draws a report for a terminal. Text reaches rich only as `Text`, which it never reads as markup."""

from collections.abc import Iterator
from io import StringIO
from typing import Literal

from rich import table
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from .blocks import Block, Case, Cases, Diff, Facts, Figures, Hunks, Notes, Paragraph, Report, Table, Tag
from .safety import one_line, printable, shell_line

_TONES = {"good": "green", "bad": "red", "unsure": "yellow", "plain": ""}
_SIGNS = {"-": "red", "+": "green", " ": ""}
_NARROWEST = 40
_LONG_CELL = 20
_LISTED_IDS = 8
_CASE_CHARACTERS = 240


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
    after_prose = False
    for piece in _body(report, console.width):
        is_prose = isinstance(piece, Text)
        console.print(Padding(piece, (0 if is_prose and after_prose else 1, 0, 0, 2), expand=False))
        after_prose = is_prose
    lines = [(command.label, shell_line(command.words)) for command in report.commands]
    lines += [("Report", shell_line([report.page]))] if report.page else []
    if lines:
        console.print()
    for label, line in lines:
        name = f"{one_line(label)}:".ljust(max(len(label) for label, _ in lines) + 3)
        console.print(Text.assemble("  ", (name, "bold"), line), soft_wrap=True)
    return "".join(f"{line.rstrip(' ')}\n" for line in screen.getvalue().splitlines())


def _body(report: Report, width: int) -> Iterator[RenderableType]:
    for block in report.answer:
        yield from _draw(block, width)
    for section in report.sections:
        pieces = [] if section.detail else [piece for block in section.blocks for piece in _draw(block, width)]
        if pieces and isinstance(section.blocks[0], Cases) and isinstance(pieces[0], Text):
            yield Text.assemble(_text(section.title), ": ", pieces[0])
        elif pieces:
            yield Group(_text(section.title, "bold"), pieces[0])
        yield from pieces[1:]
    if report.cost:
        yield _text(report.cost)


def _draw(block: Block, width: int) -> Iterator[RenderableType]:
    match block:
        case Paragraph():
            yield _text(block.text)
        case Notes():
            yield _hanging([(Text("Note:", "yellow"), _text(text)) for text in block.texts])
        case Figures():
            yield from map(_text, block.sentences)
        case Facts():
            yield _hanging([(_text(name, "dim"), _text(value)) for name, value in block.pairs])
        case Hunks():
            yield from map(_diff, block.diffs)
        case Table():
            yield _table(block, width)
        case Cases():
            yield from map(_case, block.cases[: block.in_terminal])
            if others := [case.id for case in block.cases[block.in_terminal :]]:
                more = f", and {len(others) - _LISTED_IDS:,} more" if len(others) > _LISTED_IDS else ""
                yield _text(f"{'Also: ' if block.in_terminal else ''}{', '.join(others[:_LISTED_IDS])}{more}.")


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
    """Only long texts wrap. Columns that would be squeezed go on a line under each row."""
    head, rows = [_text(name, "dim") for name in block.columns], [list(map(_cell, row)) for row in block.rows]
    sizes = {
        column: max(name.cell_len, *(row[column].cell_len for row in rows))
        for column, name in enumerate(head)
        if any(row[column] for row in rows)
    }
    kept = list(sizes)
    while len(kept) > 1 and sum(min(sizes[column], _LONG_CELL) + 2 for column in kept) > width:
        kept.remove(max(kept[1:], key=lambda column: (sizes[column] > _LONG_CELL, column)))
    long = [column for column in kept if sizes[column] > _LONG_CELL]
    room = width - sum(2 if column in long else sizes[column] + 2 for column in kept)
    for done, column in enumerate(sorted(long, key=sizes.__getitem__)):
        sizes[column] = min(sizes[column], room // (len(long) - done))
        room -= sizes[column]

    def grid(lines: list[list[Text]]) -> RenderableType:
        grid = table.Table(box=None, pad_edge=False, show_header=False)
        for column in kept:
            justify: Literal["left", "right"] = "right" if block.columns[column] in block.numeric else "left"
            grid.add_column(justify=justify, overflow="fold", width=sizes[column])
        for line in lines:
            grid.add_row(*(line[column] for column in kept))
        return grid

    def rest(row: list[Text]) -> Iterator[RenderableType]:
        if cells := [head[column] + ": " + row[column] for column in sizes if column not in kept and row[column]]:
            yield Padding(Text("  ").join(cells), (0, 0, 0, 4), expand=False)

    if len(kept) == len(sizes):
        return grid([head, *rows])
    return Group(grid([head]), *(piece for row in rows for piece in (grid([row]), *rest(row))))


def _case(case: Case) -> RenderableType:
    facts = list(case.facts)
    for answer in (case.before, case.after):
        facts.append((f"{answer.prompt}, {answer.score}", answer.output))
    facts += [("Scorer's reason", case.after.reason)] if case.after.reason else []
    rows = [(_text(f"{name}:", "dim"), Text(one_line(text, _CASE_CHARACTERS))) for name, text in facts]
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

"""Draws a report for a terminal. Text reaches rich only as `Text`, which it never reads as markup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import StringIO

from rich import table
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from .blocks import Block, CaseCard, Cases, Diff, Example, Hunks, KeyFigures, Notes, Report, SubsetPlot, Table, Tag
from .safety import one_line, printable, shell_line

_TONES = {"good": "green", "bad": "red", "unsure": "yellow", "plain": ""}
_NARROWEST = 40
_ONE_SCREEN = 20
_LONG_CELL = 20
_MOST_CASES = 25
_CASE_CHARACTERS = 240


def draw_terminal(report: Report, color: bool, width: int, verbose: bool) -> str:
    """The report, with its excerpts cut as far as it takes to fit on one screen."""
    for room in (None,) if verbose else (4, 3, 2, 1):
        text = StringIO()
        console = Console(
            file=text,
            width=max(width, _NARROWEST),
            height=25,  # Without it, a dumb terminal overrides the width.
            color_system="standard" if color else None,
            no_color=False,
            force_jupyter=False,
            legacy_windows=False,
        )
        _Screen(console, room).draw(report)
        lines = text.getvalue().splitlines()
        if len(lines) <= _ONE_SCREEN or not any(map(_has_excerpts, report.answer)):
            break
    return "".join(f"{line.rstrip(' ')}\n" for line in lines)


def _has_excerpts(block: Block) -> bool:
    """Several hunks do not fit on one screen anyway, so they keep their room."""
    return isinstance(block, Hunks) and [diff.is_excerpt for diff in block.diffs] == [True]


@dataclass(frozen=True)
class _Screen:
    console: Console
    room: int | None
    """The most lines for one side of an excerpt. None cuts nothing, and shows the details too."""

    def draw(self, report: Report) -> None:
        self.console.print(_text(report.headline, f"bold {_TONES[report.tone]}"))
        pieces = [piece for block in report.answer for piece in self._draw(block)]
        if report.cost and report.answer and isinstance(report.answer[-1], str | Notes | KeyFigures):
            pieces[-1] = Group(pieces[-1], _text(report.cost))
        elif report.cost:
            pieces.append(_text(report.cost))
        for section in report.sections:
            shown = [] if section.detail and self.room else section.blocks
            if body := [piece for block in shown for piece in self._draw(block)]:
                pieces += [Group(_text(section.title, "bold"), body[0]), *body[1:]]
        for piece in pieces:
            self.console.print(Padding(piece, (1, 0, 0, 2), expand=False))
        commands = [*report.commands, *([] if self.room else report.more_commands)]
        self._commands(
            [(each.label, each.words) for each in commands] + [("Report", [report.page])] * bool(report.page)
        )

    def _commands(self, commands: Sequence[tuple[str, Sequence[str]]]) -> None:
        """Each command stands beside its label if it fits, and else below it. No line break may cut one."""
        rows, width = [(f"  {one_line(label)}:", shell_line(words)) for label, words in commands], self.console.width
        column = max((cell_len(label) + 2 for label, line in rows if cell_len(label + line) + 2 <= width), default=0)
        self.console.line(bool(rows))
        for label, line in rows:
            gap = max(column - cell_len(label) if column + cell_len(line) <= width else 0, 2)
            if cell_len(label + line) + gap <= width:
                self.console.print(Text.assemble((label, "bold"), " " * gap, line), soft_wrap=True)
            else:
                self.console.print(Padding(_text(label, "bold"), (0, 0, 0, 2), expand=False))
                self.console.print(Text(f"    {line}"), soft_wrap=True)

    def _draw(self, block: Block) -> Iterator[RenderableType]:
        match block:
            case str() if block:
                yield _text(block)
            case Notes():
                yield _hanging([(Text("Note:", "yellow"), _text(text)) for text in block.texts])
            case KeyFigures():
                rows = [(f"{label}:", f"{value}. {detail}") for label, value, detail in block.figures]
                yield _hanging([(_text(label), _text(text)) for label, text in rows])
            case Hunks():
                yield from map(self._diff, block.diffs)
            case Table():
                yield _table(block if self.room else block._replace(excerpts=""), self.console.width)
            case SubsetPlot():
                yield Group(_text(block.caption), _table(block.table(), self.console.width))
            case Example():
                yield self._example(block)
            case Cases():
                yield from map(_case, block.cases[:_MOST_CASES])
                yield from [_text("The others are in the HTML report.")] * (len(block.cases) > _MOST_CASES)

    def _example(self, example: Example) -> RenderableType:
        width, id = self.console.width - 2, one_line(example.id, 30)
        title = Text.assemble('For "', _cut(_text(example.input), max(width - cell_len(id) - 10, 8)), f'" ({id}):')
        left = width - max(cell_len(label.text) for label, _ in example.rows) - 5
        rows = [(_cell(label) + "  ", _cut(_text(text), left)) for label, text in example.rows]
        return Group(title, _hanging(rows, indent=2))

    def _diff(self, diff: Diff) -> RenderableType:
        texts = (_text(diff.title, "bold"), _cell(diff.tag or ""), _text(diff.place, "dim"), _text(diff.evidence))
        title, rows, indent = Text("  ").join(text for text in texts if text), [], 4 * diff.is_part
        styles = {"+": _TONES[diff.tag.tone]} if diff.tag and diff.may_harm else {"-": "red", "+": "green"}
        room, width = self.room if diff.is_excerpt else None, self.console.width - 4 - indent
        for sign, words in diff.sides():
            side = Text(style=styles.get(sign, ""))
            for mark, text in words:
                side.append(printable(text), None if mark == "same" else "bold")
            lines = [
                (Text(sign * (not wrapped), side.style), line)
                for paragraph in side.split()
                for wrapped, line in enumerate(paragraph.wrap(self.console, width))
            ]
            if room and len(lines) > room:
                lines[room - 1 :] = [(lines[room - 1][0], _cut(lines[room - 1][1] + " …", width))]
            rows += lines
        title = _cut(title, width) if room == 1 else title
        return Padding(Group(title, *[_hanging(rows)] * bool(rows)), (0, 0, 0, indent), expand=False)


def _table(block: Table, width: int) -> RenderableType:
    """Only long texts wrap. Where that is not enough, each row becomes a few lines of named values."""
    head, rows = [_text(name, "dim") for name in block.columns], [list(map(_cell, row)) for row in block.rows]
    sizes = [max(cell.cell_len for cell in column) for column in zip(head, *rows, strict=True)]
    if sum(min(size, _LONG_CELL) + 2 for size in sizes) > width:
        named = [[name + ": " + cell for name, cell in zip(head, row, strict=True) if cell] for row in rows]
        return _hanging([(Text("-"), Text("  ").join(cells)) for cells in named])
    if block.excerpts:
        at = list(block.columns).index(block.excerpts)
        for row in rows:
            _cut(row[at], max(width - sum(sizes) + sizes[at] - 2 * len(sizes), _LONG_CELL))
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


def _cut(text: Text, width: int) -> Text:
    text.truncate(width, overflow="ellipsis")
    return text


def _cell(cell: str | Tag) -> Text:
    return _text(cell.text, _TONES[cell.tone]) if isinstance(cell, Tag) else _text(cell)


def _text(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)

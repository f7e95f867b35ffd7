"""Draws a report as a comment for a pull request on GitHub.

A backslash stops markup, but not GitHub's mentions, links and emoji, which it finds in the rendered text. It leaves
code alone. So whatever could act is set as code.
"""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..results import Command
from .blocks import Block, CaseCard, Cases, Diff, Example, Hunks, KeyFigures, Notes, Report, SubsetPlot, Table, Tag
from .safety import clip, one_line, printable, shell_line

_MOST_BYTES = 60_000  # GitHub takes 65,536 characters, and a workflow may add some of its own.
_MOST_CASES = 25
_EXAMPLE_CHARACTERS = 200
_WORD = re.compile(r"`(?P<code>[^`]+)`(?=[.,;]?(?: |$))|(?P<word>[^ ]+?)(?=[.,;]?(?: |$))")
_ACTIVE = re.compile(r"[\\`*_\[\]<&|~$@#]|://|www\.|:[\w+-]+:|gh-\d", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+>]))")


def draw_markdown(report: Report) -> str:
    """The report, with its lists and texts cut as far as it takes to fit in a comment."""
    for room in (256, 64, 32, 16, 8, 4, 2, 1):
        text = "\n\n".join(filter(None, _Comment(room).pieces(report))) + "\n"
        if len(text.encode()) <= _MOST_BYTES:
            break
    return text


@dataclass(frozen=True)
class _Comment:
    room: int
    """The most items in a list. Texts are cut in proportion."""

    def pieces(self, report: Report) -> Iterator[str]:
        yield f"### {self._inline(report.headline)}"
        for block in report.answer:
            yield from self._draw(block)
        yield self._paragraph(report.cost)
        yield from map(self._command, report.commands)
        for section in report.sections:
            body = [piece for block in section.blocks for piece in self._draw(block)]
            if body and section.detail:
                yield self._folded(section.title, body)
            elif body:
                yield from (f"#### {self._inline(section.title)}", *body)
        if report.more_commands:
            yield self._folded("More commands", list(map(self._command, report.more_commands)))

    def _command(self, command: Command) -> str:
        return f"{self._paragraph(command.label)}:\n\n{_fenced(shell_line(command.words), 'sh')}"

    def _draw(self, block: Block) -> Iterator[str]:
        match block:
            case str():
                yield self._paragraph(block)
            case KeyFigures():
                lines = (self._inline(f"{label}: {value}. {detail}") for label, value, detail in block.figures)
                yield "\n".join(f"- {line}" for line in lines)
            case Notes():
                yield from (f"> **Note:** {self._inline(text)}" for text in block.texts[: self.room])
                yield _left_out(block.texts, self.room)
            case Hunks():
                yield from map(self._diff, block.diffs[: self.room])
                yield _left_out(block.diffs, self.room)
            case Table():
                yield self._table(block)
                yield _left_out(block.rows, self.room)
            case SubsetPlot():
                yield from (self._paragraph(block.caption), self._table(block.table()))
            case Example():
                yield self._paragraph(f'For "{one_line(block.input, _EXAMPLE_CHARACTERS)}" ({block.id}):')
                lines = (f"{label.text}: {one_line(text, _EXAMPLE_CHARACTERS)}" for label, text in block.rows)
                yield _fenced("\n".join(lines), "text")
            case Cases():
                shown = min(self.room, _MOST_CASES)
                yield self._paragraph(block.caption)
                yield from map(self._case, block.cases[:shown])
                yield _left_out(block.cases, shown)

    def _diff(self, diff: Diff) -> str:
        title = [f"**{diff.title}**", self._cell(diff.tag or ""), self._inline(diff.place), self._inline(diff.evidence)]
        lines = [
            f"{sign} {line}"
            for sign, words in diff.sides()
            for line in self._clip("".join(text for _, text in words)).removesuffix("\n").split("\n")
        ]
        return " · ".join(filter(None, title)) + "\n\n" + _fenced("\n".join(lines), "text" if diff.may_harm else "diff")

    def _table(self, table: Table) -> str:
        rule = ["--:" if name in table.numeric else "---" for name in table.columns]
        head, *rows = (
            [self._cell(cell).replace("|", r"\|") for cell in row] for row in (table.columns, *table.rows[: self.room])
        )
        return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))

    def _case(self, case: CaseCard) -> str:
        body = [f"{self._paragraph(name)}:\n\n{_fenced(self._clip(text), 'text')}" for name, text in case.texts()]
        name = f"{case.id} ({', '.join(case.slices)})" if case.slices else case.id
        return self._folded(f"{name}: {case.before.score} → {case.after.score}", body)

    def _folded(self, summary: str, body: Sequence[str]) -> str:
        # A summary is HTML, not Markdown, so its code needs tags.
        words = [(html.escape(word), _ACTIVE.search(word)) for word in one_line(self._clip(summary)).split(" ")]
        line = " ".join(f"<code>{word}</code>" if active else word for word, active in words)
        return "\n\n".join(filter(None, [f"<details><summary>{line}</summary>", *body, "</details>"]))

    def _cell(self, cell: str | Tag) -> str:
        if isinstance(cell, Tag):
            return f"**{self._inline(cell.text)}**" if cell.tone == "bad" else self._inline(cell.text)
        return self._inline(cell)

    def _paragraph(self, text: str) -> str:
        return _BLOCK_START.sub(r"\1\\", self._inline(text))

    def _inline(self, text: str) -> str:
        return _WORD.sub(_defuse, one_line(self._clip(text)))

    def _clip(self, text: str) -> str:
        return clip(printable(text), 400 + 16 * self.room)


def _defuse(found: re.Match[str]) -> str:
    text = found["code"] or found["word"]
    if not found["code"] and not _ACTIVE.search(text):
        return text
    ticks, pad = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _fenced(text: str, language: str) -> str:
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def _ticks(text: str, fewest: int) -> str:
    """A run of backticks that nothing in the text can close."""
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _left_out(items: Sequence[object], shown: int) -> str:
    return f"{len(items) - shown:,} more are in the HTML report." if len(items) > shown else ""

"""What a report is made of. Every string here is plain text, which may be a user's: the renderers escape it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..results import Command
from ..trials import Interval

Tone = Literal["good", "bad", "unsure", "plain"]
Words = Sequence[tuple[Literal["same", "removed", "added"], str]]


class Tag(NamedTuple):
    """A few words that carry a verdict, such as PASS or culprit."""

    text: str
    tone: Tone


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Notes:
    """Warnings, each to stand out on its own."""

    texts: Sequence[str]


class Figure(NamedTuple):
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Figures:
    """The few numbers that matter most. A page sets them large, and the other formats say them in `sentences`."""

    figures: Sequence[Figure]
    sentences: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Short values, each with its name."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Diff:
    """One hunk, or one part of a hunk."""

    title: str
    place: str
    words: Words
    tag: Tag | None = None
    evidence: str = ""
    is_part: bool = False

    def sides(self) -> list[tuple[str, Words]]:
        """The old text signed `-` and the new signed `+`. Text that only moved comes once, with a space for a sign."""
        if all(mark == "same" for mark, _ in self.words):
            return [(" ", self.words)]
        sides = [("-", "added"), ("+", "removed")]
        return [(sign, kept) for sign, other in sides if (kept := [run for run in self.words if run[0] != other])]


@dataclass(frozen=True)
class Hunks:
    diffs: Sequence[Diff]


@dataclass(frozen=True)
class Table:
    """Rows under column names. A column whose name is in `numeric` is aligned to the right."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str | Tag]]
    numeric: Sequence[str] = ()


class Answer(NamedTuple):
    """A case under one prompt."""

    prompt: str
    score: str
    output: str
    reason: str


@dataclass(frozen=True)
class Case:
    id: str
    slices: Sequence[str]
    facts: Sequence[tuple[str, str]]
    """Named texts, the input first."""
    before: Answer
    after: Answer


@dataclass(frozen=True)
class Cases:
    cases: Sequence[Case]
    in_terminal: int
    """How many of them a terminal shows. It gives the next few by id."""
    caption: str = ""


class Point(NamedTuple):
    label: str
    interval: Interval
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class IntervalPlot:
    """Estimates with their intervals, one to a row, on one axis. Only HTML draws plots."""

    caption: str
    points: Sequence[Point]
    unit: str
    reference: float | None = None
    """A value to draw a line at, such as no change."""


@dataclass(frozen=True)
class TrendPlot(IntervalPlot):
    """The same from left to right and joined, as for versions. The axis shows the first word of each label."""


@dataclass(frozen=True)
class StepPlot:
    """A count that changes as calls are spent."""

    caption: str
    steps: Sequence[tuple[int, int]]


Block = Paragraph | Notes | Figures | Facts | Hunks | Table | Cases | IntervalPlot | StepPlot


@dataclass(frozen=True)
class Section:
    """Blocks under a title. The terminal omits a `detail`, and Markdown folds it."""

    title: str
    blocks: Sequence[Block]
    detail: bool = False


@dataclass(frozen=True)
class Report:
    """A result in words.

    Attributes:
        headline: The answer in one sentence.
        tone: Whether that is good news.
        answer: What someone who reads no further must know.
        sections: The evidence.
        subject: What was run, in a line.
        cost: What it took, in a line.
        commands: What to run next.
        page: Where the HTML report is.
    """

    headline: str
    tone: Tone
    answer: Sequence[Block]
    sections: Sequence[Section] = ()
    subject: str = ""
    cost: str = ""
    commands: Sequence[Command] = ()
    page: str = ""

"""What a report is made of. Every string here is plain text, which may be a user's: the formats escape it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..results import Command
from ..trials import Interval

Tone = Literal["good", "bad", "unsure", "plain"]
Words = Sequence[tuple[Literal["same", "removed", "added"], str]]


class Tag(NamedTuple):
    """A few words that carry a verdict, such as PASS or culprit."""

    text: str
    tone: Tone


class Notes(NamedTuple):
    """Warnings, each to stand out on its own."""

    texts: Sequence[str]


class Figure(NamedTuple):
    label: str
    value: str
    detail: str = ""
    """Whole sentences that explain the value."""


class KeyFigures(NamedTuple):
    figures: Sequence[Figure]


class Diff(NamedTuple):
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


class Hunks(NamedTuple):
    diffs: Sequence[Diff]


class Table(NamedTuple):
    """Rows under column names. A column whose name is in `numeric` is aligned to the right."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str | Tag]]
    numeric: Sequence[str] = ()


class Reply(NamedTuple):
    """What the model said to a case under one prompt, and what the scorer made of it."""

    prompt: str
    score: str
    output: str
    reason: str
    step: str = ""
    """What it did where the two transcripts part."""
    link: str = ""
    """The URL of its transcript."""


class CaseCard(NamedTuple):
    id: str
    slices: Sequence[str]
    facts: Sequence[tuple[str, str]]
    """Named texts, the input first."""
    before: Reply
    after: Reply
    parts_at: int | None = None
    """The first step at which the two transcripts differ."""

    def texts(self) -> list[tuple[str, str]]:
        """Everything on the card in one column, for the formats that cannot set replies side by side."""
        texts = list(self.facts)
        for reply in (self.before, self.after):
            texts.append((f"{reply.prompt}, {reply.score}", reply.output))
            texts += [("Scorer's reason", reply.reason)] if reply.reason else []
        if self.parts_at:
            texts += [(f"{reply.prompt}, step {self.parts_at}", reply.step) for reply in (self.before, self.after)]
        return texts


class Cases(NamedTuple):
    cases: Sequence[CaseCard]
    in_terminal: int
    """How many of them a terminal shows. It gives the next few by id."""
    caption: str = ""
    viewer: Command | None = None
    """Starts the server that the links lead to."""


class Point(NamedTuple):
    label: str
    interval: Interval
    text: str
    tone: Tone = "plain"


class IntervalPlot(NamedTuple):
    """Changes of the score with their intervals, one to a row, beside a line at zero. Only HTML draws plots."""

    caption: str
    points: Sequence[Point]


class TrendPlot(NamedTuple):
    """Scores with their intervals from left to right, as for versions. The axis shows the first word of each label."""

    caption: str
    points: Sequence[Point]
    unit: str


class StepPlot(NamedTuple):
    """A count that changes as calls are spent."""

    caption: str
    steps: Sequence[tuple[int, int]]


Block = str | Notes | KeyFigures | Hunks | Table | Cases | IntervalPlot | TrendPlot | StepPlot
"""A string is a paragraph."""


class Section(NamedTuple):
    """Blocks under a title. The terminal omits a `detail`, and Markdown folds it."""

    title: str
    blocks: Sequence[Block]
    detail: bool = False


class Report(NamedTuple):
    """A result in words: the answer in one sentence, what a reader who stops there must know, and the evidence."""

    headline: str
    tone: Tone
    answer: Sequence[Block]
    sections: Sequence[Section] = ()
    subject: str = ""
    """What was run, in a line."""
    cost: str = ""
    commands: Sequence[Command] = ()
    """The first is the next step."""
    page: str = ""
    """Where the HTML report is."""
    definition: str = ""
    """Explains a term that the headline uses."""

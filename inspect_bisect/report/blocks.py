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
    is_excerpt: bool = False
    """Whether a terminal may cut it further, to keep the answer on one screen."""

    @property
    def may_harm(self) -> bool:
        """What such a hunk adds is never drawn in green."""
        return self.tag is not None and self.tag.tone in ("bad", "unsure")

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
    excerpts: str = ""
    """A column that a terminal may cut, to keep each row on one line."""


class Reply(NamedTuple):
    """What the model said to a case under one prompt, and what the scorer made of it."""

    prompt: str
    score: str
    output: str
    reason: str
    tone: Tone = "plain"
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


class Example(NamedTuple):
    """One case in a few lines, to show why a score moved. `rows` are labelled texts, such as its two answers."""

    id: str
    input: str
    rows: Sequence[tuple[Tag, str]]


class Cases(NamedTuple):
    cases: Sequence[CaseCard]
    caption: str = ""
    viewer: Command | None = None
    """Starts the server that the links lead to. Only HTML has links."""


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


class SubsetRow(NamedTuple):
    """A tried prompt. `share` is the length of its bar, from 0 to 1."""

    hunks: Sequence[int]
    label: Tag
    share: float
    score: str
    calls: int


class SubsetPlot(NamedTuple):
    """Which hunks each tried prompt had, beside its score. The other formats draw it as a table."""

    caption: str
    hunks: Sequence[int]
    culprits: Sequence[int]
    rows: Sequence[SubsetRow]
    columns: Sequence[str]

    def table(self) -> Table:
        return Table(self.columns, [(row.label, row.score, f"{row.calls:,}") for row in self.rows], self.columns[1:])


Block = str | Notes | KeyFigures | Hunks | Table | Example | Cases | IntervalPlot | TrendPlot | SubsetPlot
"""A string is a paragraph."""


class Section(NamedTuple):
    """Blocks under a title. A terminal shows a `detail` only with `--verbose`, and Markdown folds it."""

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
    """The next step, and then its alternatives."""
    more_commands: Sequence[Command] = ()
    """Those that few readers need, which are a detail."""
    page: str = ""
    """Where the HTML report is."""

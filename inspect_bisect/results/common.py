"""The parts that several commands' results share."""

from typing import Annotated, Literal

from pydantic import BaseModel, PlainSerializer

from ..amounts import SCORE
from ..findings import Finding
from ..scale import Scale
from ..trials import Interval

Estimate = Annotated[Interval, PlainSerializer(Interval._asdict)]
"""An `Interval` that JSON holds as `{estimate, low, high}`."""


class HunkRow(BaseModel):
    """A hunk, or a part of one."""

    id: int | str
    kind: str
    file: str
    line: int
    heading: str | None
    before: str
    after: str
    words: list[tuple[Literal["same", "removed", "added"], str]]
    commit: str | None = None
    """The short sha and subject of the commit that brought it."""
    rewordings: list[str] = []
    """Those of the commits that have reworded it since, the oldest first."""


class Side(BaseModel):
    """One case under one prompt: its mean score, and a typical draw."""

    score: float | None
    output: str
    reason: str


class TranscriptLink(BaseModel):
    """Where a draw is logged."""

    log: str
    """The log's path, from the folder that `inspect view` is given."""
    sample: str | int
    epoch: int
    url: str


class Parting(BaseModel):
    """The first step, counted from 1, at which the model acts differently in two transcripts."""

    step: int
    before: str
    after: str


class TranscriptPair(BaseModel):
    """The transcripts of a case's two typical draws."""

    parting: Parting | None
    """None if they take the same steps, or if each is a single reply."""
    before: TranscriptLink
    after: TranscriptLink
    view_command: list[str]
    """Starts the server that the links lead to."""


class CaseRow(BaseModel):
    """A case whose score changed from one prompt to another."""

    id: str | int
    input: str
    target: str
    slices: list[str]
    before: Side
    after: Side
    flipped_assertions: list[str] = []
    """The assertions that pass before and fail after, for a scorer that names them."""
    transcripts: TranscriptPair | None = None


class Cost(BaseModel):
    """What was spent beside `calls`, over all resumes. The first tokens are those of the model under test."""

    requests: int = 0
    grader_calls: int = 0
    retries: int = 0
    failed: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """Those of the input tokens that were read from the provider's cache."""
    other_tokens: int = 0
    """The tokens of graders, of the writer of a fix, and of models in other roles."""
    dollars: float | None = None
    """The whole bill, for all models. None unless every price is known."""


class Price(BaseModel):
    """What something is likely to cost. There are dollars once the project has paid for calls of a known price."""

    calls: int
    dollars: float | None = None


class Difference(BaseModel):
    """Something other than the prompt that differs between the two runs."""

    what: str
    good: str
    bad: str


class MovedMeasure(BaseModel):
    """A measure that the command did not aim at, with its mean under each prompt. It is a lead, and no verdict."""

    measure: str
    good: float
    bad: float
    worse: bool


class SuitePart(BaseModel):
    """So many `cases` out `of` the whole suite's, if that number is known."""

    cases: int
    of: int | None = None

    @classmethod
    def unless_whole(cls, cases: int, of: int) -> "SuitePart | None":
        return cls(cases=cases, of=of) if cases < of else None


class Command(BaseModel):
    """A command to offer the user. It is kept as words, so that each format can quote it for the shell."""

    label: str
    words: list[str]


class Result(BaseModel):
    """What every result holds."""

    format: int = 1
    dir: str | None = None
    good: str = ""
    bad: str = ""
    task: str = ""
    model: str = ""
    scorer: str = ""
    measure: str = SCORE
    scale: Scale = Scale()
    """For a measure other than the score, `high` is the cap, and `baseline` is the good prompt's mean."""
    capped: float | None = None
    """The share of the calls that were above the cap. None if there is no cap."""
    moved: list[MovedMeasure] = []
    n_cases: int = 0
    part_of_suite: SuitePart | None = None
    """Set if some cases were left out of the question, as by `--limit`, `--slice` or `--cases`."""
    alpha: float = 0.05
    calls: int = 0
    """The samples that the model under test answered, over all resumes."""
    unit: str = "model call"
    """What `calls` counts."""
    cost: Cost = Cost()
    differences: list[Difference] = []
    narrowed_to: list[str] = []
    """The `--path` options, if they left some changed file out of the question."""
    findings: list[Finding] = []
    notes: list[str] = []
    """The findings in words, a sentence or two each."""
    commands: list[Command] = []

    @property
    def exit_code(self) -> int:
        return 0


class HunksResult(BaseModel):
    """What changed."""

    hunks: list[HunkRow]
    parts: list[HunkRow]
    """The parts of the hunks that can be divided, with ids such as `11.2`."""
    findings: list[Finding] = []
    notes: list[str] = []

"""What the evaluator needs of a way to run variants, and what loading an eval shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel

from ..store.redaction import is_credential_name
from .draw import CaseId
from .queue import DrawQueue

_LONGEST_SLICE_VALUE = 80
_LONGEST_TAG = 30  # A list of longer texts is content, such as documents, and names no slices.


class Case(BaseModel):
    """One sample of the suite."""

    id: CaseId
    """The id that the user knows it by."""
    task_id: CaseId | None = None
    """Its id in the loaded task, where the user's log has another."""
    content: str
    """A digest of the input, target and choices."""
    details: str
    """A digest of the metadata."""
    input: str
    target: str
    slices: list[str]
    """The metadata that can name a slice, each as `key=value`."""

    @property
    def sample_id(self) -> CaseId:
        """The id that it has in the journal and in the run's own logs."""
        return self.id if self.task_id is None else self.task_id


def slices_of(metadata: Mapping[str, Any]) -> list[str]:
    return [
        f"{key}={str(value).lower() if isinstance(value, bool) else value}"
        for key, values in metadata.items()
        for value in (values if isinstance(values, list) else [values])
        if isinstance(value, str | int | float)
        and not is_credential_name(key)
        and len(str(value)) <= (_LONGEST_TAG if isinstance(values, list) else _LONGEST_SLICE_VALUE)
    ]


class Headline(BaseModel):
    """A task's main figure, where that is not the plain mean of single scores."""

    name: str
    weights: dict[str, float] | None = None
    """By id, each case's weight, if the figure is a weighted mean."""


class Suite(BaseModel):
    """What a loaded eval holds. Cases are in the dataset's order."""

    name: str = ""
    """The same in every copy of the project."""
    cases: list[Case]
    location: str | None = None
    """The file that the cases come from, if that is known."""
    shuffled: bool = False
    renumbered: bool = False
    """Whether the ids were assigned here, since Inspect's would depend on a shuffle."""
    scorers: list[str]
    """The names of the scorers that run, the main one first."""
    unused_scorers: list[str]
    scorer_digest: str
    portable_scorer_digests: list[str]
    """Each scorer's digest, in the form that is the same in a copy of the project."""
    solver_digests: list[str]
    """The digest of the solvers and their settings, in that form and then in those that earlier run folders have."""
    model: str
    """The name of the model under test, as Inspect resolved it. A command does not say."""
    metrics: dict[str, str] = {}
    """By scorer, the name of its main metric."""
    headline: Headline | None = None
    note: str | None = None
    scoring: dict[str, str | None] | None = None
    """What the task gives as `CASE_SCORING`."""

    @property
    def scorer(self) -> str:
        return self.scorers[0]


class Runner(Protocol):
    """A way for a variant to reach the model."""

    @property
    def suite(self) -> Suite: ...

    @property
    def pieces(self) -> Sequence[str]:
        """The changed parts of the prompt that draws must each name for the whole change to be tested."""

    @property
    def root(self) -> Path:
        """The folder in which the eval finds the project's files."""

    def run(self, queue: DrawQueue, logs: Path) -> None:
        """Make draws while the queue gives them. It may return early, and is then called again.

        Raises:
            OutOfBudget: If the least that it can run is more than the budget has left.
        """

"""What passes between the evaluator and the code that runs Inspect. All of it can be written as JSON."""

from typing import Any, NamedTuple

from pydantic import BaseModel

CaseId = str | int


class ModelChoice(BaseModel):
    """A model with its settings. With no name, the task's own model or `INSPECT_EVAL_MODEL`."""

    name: str | None = None
    base_url: str | None = None
    args: dict[str, Any] = {}
    generate: dict[str, Any] = {}


class EvalChoice(BaseModel):
    """The eval to run."""

    task: str
    task_args: dict[str, Any] = {}
    model: ModelChoice = ModelChoice()
    old_model: ModelChoice | None = None
    """The model that the good prompt was scored on, when that was another."""
    roles: dict[str, Any] = {}
    scorer: str | None = None
    limits: dict[str, Any] = {}
    """Inspect's limits on one sample, such as `token_limit`."""
    gradings: int = 1
    """How many times each output is scored."""


class Case(BaseModel):
    """One sample of the suite."""

    id: CaseId
    content: str
    """A digest of the input, target and choices."""
    details: str
    """A digest of the metadata."""
    input: str
    target: str
    slices: list[str]
    """The metadata that can name a slice, each as `key=value`."""


class Suite(BaseModel):
    """A loaded task. Cases are in the dataset's order."""

    cases: list[Case]
    shuffled: bool
    scorer: str
    scorer_digest: str
    solver_digest: str
    model: str
    """The name of the model under test, as Inspect resolved it."""
    note: str | None


class Key(NamedTuple):
    """Names one draw: the `repeat`-th time that a subset of hunks is run on a case."""

    hunks: str
    case: CaseId
    repeat: int
    old_model: bool = False


class Draw(BaseModel):
    """What became of one sample."""

    key: Key
    value: Any = None
    """The scorer's value. It is None when the draw does not count."""
    regrades: list[Any] = []
    """The values from scoring the same output again."""
    error: str | None = None
    """Why the provider, a solver or the scorer failed."""
    invalid: str | None = None
    """Why the sample is no evidence about its variant, though nothing failed."""
    cut_short: bool = False
    """Whether a token, message or time limit ended it. The score counts all the same."""
    output: str = ""
    reason: str = ""
    assertions: dict[str, bool] = {}
    pieces: list[str] = []
    """The changed pieces of the prompt that were sent."""
    doubts: list[str] = []
    """The ways in which the request may not have been what the task would send for this subset."""
    served: str | None = None
    """The model that answered, as the provider named it."""
    requests: int = 0
    """The requests that the model under test answered."""
    retries: int = 0
    grader_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    log: str = ""
    """The folder under `logs/` that holds the sample."""
    epoch: int = 0

    @property
    def failed(self) -> bool:
        return bool(self.error or self.invalid)

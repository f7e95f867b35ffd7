"""The settings that every command which runs an eval shares."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .amounts import AMOUNTS, SCORE, require_known
from .errors import BisectError
from .store.redaction import holds_a_secret

DELIVERY_SETTINGS = frozenset(
    {"adaptive_connections", "max_connections", "batch", "cache", "cache_prompt"}
    | {"max_retries", "max_transient_retries", "timeout", "attempt_timeout", "stream_idle_timeout"}
)
"""Inspect's generation settings that change how a call is delivered, and not what the model answers."""

SAMPLE_LIMITS = ("message_limit", "token_limit", "turn_limit", "time_limit", "working_limit", "cost_limit")
TASK_OPTIONS = ("solver", "solver_args", "sandbox", "approval", "review")
"""The options of `inspect eval` that replace a part of the task."""
RUN_OPTIONS = (
    *("max_samples", "max_sandboxes", "max_subprocesses", "sandbox_cleanup", "sandbox_prebuilt"),
    "model_cost_config",
)
"""Those that change how an eval is run, and not what the model answers."""
EVAL_OPTIONS = (*SAMPLE_LIMITS, *TASK_OPTIONS, *RUN_OPTIONS)


class Progress:
    """Hears what a command is doing. This one is silent; subclass it to show something."""

    def say(self, text: str) -> None:
        """A line worth keeping, such as the plan before any call is made."""

    def detail(self, text: str) -> None:
        """A line that few readers need, such as one of the list of hunks."""
        self.say(text)

    def warn(self, text: str) -> None:
        """Something that the result will say too, in time to stop the command."""
        self.say(text)

    def update(self, round: int, done: int, total: int, calls: int) -> None:
        """`done` of this round's `total` trials have ended, and `calls` model calls are spent in all."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to run the eval. Each command's Python function takes these as keyword arguments.

    Attributes:
        task: Anything `inspect eval` accepts, or a promptfoo config. Two logs name their own.
        command: In place of a task, a command line that runs your own eval. The shell runs it in a scratch tree.
        jobs: How many variants of the command may run at once. They must then not share a port or a file.
        task_args: The task's arguments (`-T`).
        model: The model under test. Defaults to the task's own, then to `INSPECT_EVAL_MODEL`.
        model_base_url: Where the model's API is.
        model_args: The provider's arguments (`-M`).
        model_roles: Models by role, each a name or a mapping as `--model-role` takes.
        generate: Inspect's generation settings, such as `temperature`, `max_connections` and `max_retries`.
        eval_options: Other options of `inspect eval`: a sample's limits such as `token_limit`, `solver`, `solver_args`,
            `sandbox`, `approval`, `review`, and those for concurrency such as `max_sandboxes`.
        limit: Use the first so many cases, or a `(start, stop)` range of them.
        slices: Use only cases whose metadata matches. Each is `key=value`; values of one key are alternatives.
        cases: Use only the cases with these ids.
        scorer: The scorer to aim at, when the task has several. The gate takes a list, and by default checks all.
        key: The entry to aim at, when scores are dictionaries. The gate takes a list. `SCORER=KEY` is for one scorer.
        score_range: The lowest and highest score that the scorer can give.
        score_ranges: The ranges of single scorers or keys, by name, where they differ from `score_range`.
        lower_is_better: Whether a rise in the score is the regression.
        higher_is_better: Says that more is better, where the name of a score suggests that it is worse.
        lower_is_better_for: The scorers or keys for which a rise is the regression, where it is not for all.
        measure: What to aim at: `score`, `output_tokens`, `input_tokens`, `total_tokens`, `cost`, `time`, `turns`,
            `tool_calls` or `errors`. For all but the score, more is worse, and `min_drop` is a share of the good mean.
        cap: With such a measure, the most that one call counts as. By default it is set from the first calls.
        outputs: For a change to a grader's prompt, an Inspect log whose outputs are graded again.
        prompts: With two git revisions, the files or folders that hold the prompt. Other files are tested too.
        paths: With two git revisions, test only the changes in these files or folders.
        split_moves: Give a moved text's deletion and insertion as two hunks.
        checkout: Run in a scratch tree even where a swap would do.
        max_calls: The most samples that the model may answer, over all resumes. Defaults to 10,000 plus 10 a case.
        token_budget: Start no sample once the model under test is expected to have used this many tokens.
        max_cost: Likewise in dollars, for all models together.
        store: Whether to steer by the scores of the project's earlier commands, and to keep these for later ones.
        dir: The run's folder. Naming an earlier run's folder resumes it. Defaults to a new one under `.bisect/`.
        progress: Hears the plan and the progress.
    """

    task: str | None = None
    command: str | None = None
    jobs: int = 1
    task_args: Mapping[str, Any] = field(default_factory=dict)
    model: str | None = None
    model_base_url: str | None = None
    model_args: Mapping[str, Any] = field(default_factory=dict)
    model_roles: Mapping[str, Any] = field(default_factory=dict)
    generate: Mapping[str, Any] = field(default_factory=dict)
    eval_options: Mapping[str, Any] = field(default_factory=dict)
    limit: int | tuple[int, int] | None = None
    slices: Sequence[str] = ()
    cases: Sequence[str | int] = ()
    scorer: str | Sequence[str] | None = None
    key: str | Sequence[str] | None = None
    score_range: tuple[float, float] = (0.0, 1.0)
    score_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    lower_is_better: bool = False
    higher_is_better: bool = False
    lower_is_better_for: Sequence[str] = ()
    measure: str = SCORE
    cap: float | None = None
    outputs: str | None = None
    prompts: Sequence[str] = ()
    paths: Sequence[str] = ()
    split_moves: bool = False
    checkout: bool = False
    max_calls: int | None = None
    token_budget: int | None = None
    max_cost: float | None = None
    store: bool = True
    dir: str | Path | None = None
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        require_known(self.measure)
        if self.cap is not None and (self.measure == SCORE or not 0 < self.cap < math.inf):
            raise BisectError("--cap is a number above 0, and goes with a --measure such as output_tokens.")
        if self.lower_is_better and self.higher_is_better:
            raise BisectError("Choose one of --lower-is-better and --higher-is-better.")
        if isinstance(self.limit, list):  # As JSON has it.
            object.__setattr__(self, "limit", tuple(self.limit))
        for name in self.eval_options.keys() - {*EVAL_OPTIONS}:
            raise BisectError(f"The option {name} cannot be applied. `eval_options` takes {', '.join(EVAL_OPTIONS)}.")
        if self.command:
            self._check_command(self.command)

    def budget(self, n_cases: int) -> int:
        return 10_000 + 10 * n_cases if self.max_calls is None else self.max_calls

    def _check_command(self, line: str) -> None:
        if self.task or self.jobs < 1:
            raise BisectError("Choose one of --task and --command." if self.task else "Give --jobs 1 or more.")
        unused = {"-T": self.task_args, "--outputs": self.outputs}
        names = [*(self.generate.keys() - DELIVERY_SETTINGS), *self.eval_options]
        for flag in [flag for flag in unused if unused[flag]] + [f"--{name.replace('_', '-')}" for name in names]:
            raise BisectError(f"{flag} is for an Inspect task, and would not reach --command. Leave it out.")
        if holds_a_secret(line):
            raise BisectError(
                "The command holds a secret, and is stored with its scores. Export that, or put it in .env."
            )


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a change must meet to get through the gate, with the defaults. `compare` describes each."""

    alpha: float = 0.05
    min_drop: float = 0.02
    min_change: float = 0.5
    max_regression_rate: float = 0.01
    must_hold: Sequence[str] = ()
    max_token_growth: float | None = None
    max_growth: Mapping[str, float] = field(default_factory=dict)
    require_improvement: bool = False
    accept: Sequence[str] = ()
    quick: bool = False

    def __post_init__(self) -> None:
        if self.max_token_growth is not None and not 0 <= self.max_token_growth < math.inf:
            raise BisectError("--max-token-growth is a share of 0 or more, such as 0.25 for 25% more.")
        if self.quick and self.require_improvement:
            raise BisectError("--quick cannot confirm the gain that --require-improvement asks for. Leave one out.")
        for name, share in self.max_growth.items():
            require_known(name, tuple(AMOUNTS))
            if not 0 <= share < math.inf:
                raise BisectError(f"--max-growth takes a share of 0 or more, such as {name}=25%.")

    @property
    def growth_limits(self) -> dict[str, float]:
        """By amount, the share by which it may grow. `max_token_growth` is the one for output tokens."""
        return {**self.max_growth} | ({} if self.max_token_growth is None else {"output_tokens": self.max_token_growth})

    def without_growth(self) -> "Limits":
        return replace(self, max_token_growth=None, max_growth={})

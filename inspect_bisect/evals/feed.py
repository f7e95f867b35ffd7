"""Feeds one round's trials to a running Inspect task, and journals each as it ends."""

import ast
import contextlib
import copy
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from inspect_ai import SampleSource, Task, enqueue_sample, task_with
from inspect_ai.event import ModelEvent, SpanBeginEvent
from inspect_ai.log import EvalSample
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import Score
from pydantic import BaseModel

from ..change.hunks import Subset
from ..errors import BisectError
from ..scale import Scale
from . import private
from .harness import Lookout, Probe, fit
from .records import CaseId, Draw, EvalChoice, Key
from .suite import model_of, open_roles

ERROR_STREAK = 8
"""So many errors in a row end a round, for the evaluator to see whether the provider is down."""

_KEPT_CHARACTERS = 4000
_DEFAULT_RETRIES = 5  # Inspect's default is to retry for ever.
_OPEN_WINDOW = 128  # Above the most connections that Inspect opens by itself.


class Round(BaseModel):
    """Trials to run together."""

    keys: list[Key]
    log: str
    scale: Scale
    tokens_left: int | None
    proven: bool
    """Whether this run has had a good draw yet. Until then few samples start, so a bad set-up costs little."""


class Feed(SampleSource):
    """Runs each key as its own sample: the case keeps its id, and the epoch tells its trials apart."""

    def __init__(
        self, round: Round, task: Task, subset_of: Callable[[str], Subset], record: Callable[[Draw], None]
    ) -> None:
        self.failure: BaseException | None = None
        """What stopped the round, to be raised once Inspect has returned."""
        self.finished = False
        self._round, self._subset_of, self._record = round, subset_of, record
        self._task = task
        self._samples = {sample.id: sample for sample in task.dataset}
        self._waiting = deque(round.keys)
        self._epochs: Counter[CaseId] = Counter()
        self._running: dict[tuple[CaseId, int], Key] = {}
        self._probes: dict[tuple[CaseId, int], Probe] = {}
        self._proven = round.proven
        self._streak = self._tokens = self._ended = 0
        self._lookout: Lookout | None = None
        self._window = _OPEN_WINDOW

    def task(self, choice: EvalChoice, old_model: bool, lookout: Lookout | None) -> Task:
        """The user's task, with this feed as its dataset."""
        model = choice.old_model if choice.old_model and old_model else choice.model
        task = task_with(copy.copy(self._task), dataset=self, **choice.limits)
        task.model = model_of(self._task, choice, old_model)
        task.model_roles = (task.model_roles or {}) | (private.resolve_model_roles(open_roles(choice.roles)) or {})
        defaults = GenerateConfig(max_retries=_DEFAULT_RETRIES)
        task.config = defaults.merge(task.config).merge(GenerateConfig(**model.generate))
        task.epochs, task.epochs_reducer, task.early_stopping = 1, [], None
        task.fail_on_error, task.score_on_error = False, False
        fit(task, self._probe, lookout, choice.gradings)
        self._lookout = lookout
        self._window = (
            len(self._waiting) if task.config.batch else 2 * (task.config.max_connections or _OPEN_WINDOW // 2)
        )
        return task

    async def next_samples(self) -> list[Any] | None:
        self._start_more()
        self.finished = not self._running
        return [] if self._running else None

    async def sample_complete(self, sample: EvalSample) -> None:
        key = self._running.pop((sample.id, sample.epoch))
        draw = read_draw(key, sample, self._probes.pop((sample.id, sample.epoch), None))
        draw.log = self._round.log
        self._ended += 1
        self._tokens += draw.input_tokens + draw.output_tokens
        self._streak = self._streak + 1 if draw.failed else 0
        try:
            self._record(draw)
            self._round.scale.score(draw.value)
            if self._lookout and self._lookout.gave_up:
                raise BisectError(self._lookout.complaint())
        except (BisectError, OSError) as failure:
            self.failure = self.failure or failure
        self._proven |= draw.value is not None
        self._start_more()

    def _start_more(self) -> None:
        while self._waiting and len(self._running) < (self._window if self._proven else 2) and self._may_spend():
            key = self._waiting.popleft()
            self._epochs[key.case] += 1
            self._running[key.case, self._epochs[key.case]] = key
            enqueue_sample(self._samples[key.case], epoch=self._epochs[key.case])

    def _may_spend(self) -> bool:
        searching = self._lookout is not None and not self._lookout.found and self._lookout.misses > 0
        if self.failure or (self._streak >= ERROR_STREAK and not searching):
            return False
        if self._round.tokens_left is None:
            return True
        if not self._ended:
            return not self._running
        return self._tokens * (1 + (len(self._running) + 1) / self._ended) <= self._round.tokens_left

    def _probe(self, case: CaseId, epoch: int) -> Probe:
        key = self._running[case, epoch]
        self._probes[case, epoch] = Probe(self._subset_of(key.hunks), draw=repr(tuple(key)))
        return self._probes[case, epoch]


def read_draw(key: Key, sample: EvalSample, probe: Probe | None) -> Draw:
    solving, grading = _model_events(sample)
    answered = [event for event in solving if not event.error and not event.pending and event.cache != "read"]
    usages = [event.output.usage for event in answered if event.output.usage]
    invalid = probe.invalid if probe else None
    draw = Draw(
        key=key,
        epoch=sample.epoch,
        invalid=invalid,
        # The harness ends an invalid sample with a limit of its own.
        cut_short=bool(sample.limit and not invalid) or any(_ran_out(event) for event in answered),
        output=sample.output.completion[:_KEPT_CHARACTERS],
        pieces=sorted(probe.swap.seen) if probe and probe.swap else [],
        doubts=sorted(probe.context.doubts) if probe else [],
        served=answered[-1].output.model if answered else None,
        requests=len(answered),
        retries=_retries(solving) + _retries(grading),
        grader_calls=sum(not event.error and event.cache != "read" for event in grading),
        input_tokens=sum(
            usage.input_tokens + (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
            for usage in usages
        ),
        output_tokens=sum(usage.output_tokens for usage in usages),
    )
    if any(event.cache == "read" for event in solving):
        draw.invalid = "the answer was replayed from a cache"
    if sample.error and not draw.invalid:
        failed = [event.error for event in solving + grading if event.error]
        retried_out = failed and sample.error.message.startswith("RetryError")
        draw.error = _readable(failed[-1] if retried_out else sample.error.message)[-_KEPT_CHARACTERS:]
    if sample.scores and probe and not draw.failed:
        take_score(draw, list(sample.scores.values())[-1])
        draw.regrades = probe.regrades
    return draw


def take_score(draw: Draw, score: Score) -> None:
    draw.value, draw.reason = score.value, (score.explanation or "")[:_KEPT_CHARACTERS]
    assertions = (score.metadata or {}).get("assertions")
    if isinstance(assertions, list) and all(isinstance(item, dict) for item in assertions):
        draw.assertions = {str(item.get("name")): bool(item.get("pass")) for item in assertions}


def _model_events(sample: EvalSample) -> tuple[list[ModelEvent], list[ModelEvent]]:
    """The calls made to solve the sample, and those made to grade it."""
    grading_spans: set[str | None] = set()
    solving: list[ModelEvent] = []
    grading: list[ModelEvent] = []
    for event in sample.events:
        if isinstance(event, SpanBeginEvent) and (event.type == "scorer" or event.parent_id in grading_spans):
            grading_spans.add(event.id)
        elif isinstance(event, ModelEvent):
            (grading if event.span_id in grading_spans or event.role == "grader" else solving).append(event)
    return solving, grading


def _readable(error: str) -> str:
    """Inspect logs an exception's repr."""
    kind, _, arguments = error.partition("(")
    with contextlib.suppress(ValueError, SyntaxError):
        return f"{kind}: {ast.literal_eval('(' + arguments)}".removeprefix("BisectError: ")
    return error


def _retries(events: list[ModelEvent]) -> int:
    """An event counts the retries of the provider's client. One of Inspect's own is a new event."""
    return sum(event.retries or 0 for event in events) + sum(bool(event.error) for event in events[:-1])


def _ran_out(event: ModelEvent) -> bool:
    return any(choice.stop_reason in ("max_tokens", "model_length") for choice in event.output.choices)

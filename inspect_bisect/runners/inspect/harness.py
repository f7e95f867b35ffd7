"""Fits a user's task with the swap: a first step that names the variant, a hook, and a guard on the scorers."""

import contextlib
import functools
import sys
import uuid
import zlib
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import anyio
from inspect_ai import Task
from inspect_ai.hooks import BeforeModelGenerate, Hooks, ModelRetry, hooks
from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput, get_model
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolFunction
from inspect_ai.util import LimitExceededError, resource

from ...change.sources.requests import request_texts, toolset
from ...change.variant import Variant
from ...digests import digest
from ...draws.draw import CaseId
from ...errors import BisectError
from ..reads import is_scoring
from . import private
from .active import source_swap, tool_swaps
from .loading import registered_name, steps_of
from .media import with_media
from .swap import Context, OutgoingRequest, ShownTools, Swap, SwapTarget, Unswappable, merged_roles

MISSES_ALLOWED = 10
REHEARSED = "rehearsed"
STAND_IN = "This stands in for an answer."
_FORMATTING_SOLVERS = {f"inspect_ai/{name}" for name in ("system_message", "prompt_template", "user_message")}


@dataclass
class Lookout:
    """Stops a task that sends neither version. Until the prompt is first seen, samples run one at a time."""

    prompt: SwapTarget
    found: bool = False
    busy: bool = False
    misses: int = 0
    sent: list[str] = field(default_factory=list)
    before_sending: Callable[[OutgoingRequest], None] = lambda request: None
    in_grader: bool = False
    """Whether the prompt is a grader's. It is then swapped only while a sample is scored."""

    @property
    def gave_up(self) -> bool:
        return not self.found and self.misses >= MISSES_ALLOWED

    def complaint(self) -> str:
        if not self.prompt.changed:
            return f"The task does not send this prompt. {self.prompt.closest(self.sent)}\nPoint the task at it."
        if not all(any(text.strip() for text in end) for end in zip(*self.prompt.versions.values(), strict=True)):
            return (
                f"One version of the prompt is empty, and the task does not send the other. Point the task at the one "
                f"with text, which shows where the prompt goes. {self.prompt.closest(self.sent)}"
            )
        return (
            f"The task sends neither version of the prompt. {self.prompt.closest(self.sent)}\n"
            "Point the task at one of the two versions. If code builds it, give two git revisions and --checkout. "
            "If it is a grader's prompt, give a log of the task with --outputs."
        )


@dataclass
class DrawState:
    """One sample under one variant."""

    variant: Variant
    draw: str | None = None
    """Names the draw, when it must be independent of every other: no cached answer and no shared seed."""
    swap: Swap | None = None
    """None in a scratch tree, where the task's files already hold the variant."""
    invalid: str | None = None
    epoch: int | None = None
    """The epoch that the task is to see. Inspect's own number tells all the draws of a case apart."""
    scores: dict[str, Score] = field(default_factory=dict)
    regrades: list[Any] = field(default_factory=list)
    called_out: bool = False
    context: Context = field(default_factory=Context)
    lookout: Lookout | None = None
    may_retry: Callable[[], bool] = lambda: True
    on_retry: Callable[[str], None] = lambda error: None
    gave_up: bool = False
    grading: bool = False
    is_rehearsal: bool = False
    """Whether to end the sample at its first request, with a digest of that request as the reason."""
    rehearsed: list[str] = field(default_factory=list)
    """The texts of that request."""
    # Inspect fires the hook again on each retry, with the list that it has already changed.
    _originals: dict[int, tuple[list[ChatMessage], list[ChatMessage], int | None]] = field(default_factory=dict)

    def edit(self, data: BeforeModelGenerate) -> None:
        if id(data.input) in self._originals and not self.may_retry():
            self.gave_up = True
            raise Unswappable("the request kept failing")
        _, messages, seed = self._originals.setdefault(id(data.input), (data.input, list(data.input), data.config.seed))
        if self.swap and self.lookout and self.grading == self.lookout.in_grader:
            recovered = self.lookout.prompt.recovered
            request = OutgoingRequest(messages, data.tools, self.context, recovered.unchanged)
            self.swap.request(request)
            self.swap.seen |= ShownTools(request.tools, recovered.tool_edits, ()).found
            self.lookout.before_sending(request)
            self.lookout.found |= self.swap.confirmed
            if self.lookout.gave_up:
                raise Unswappable(self.lookout.complaint())
            if not self.lookout.found:
                self.lookout.misses += 1
                self.lookout.sent += request.texts
            messages = request.finish()
            tools = ShownTools(request.tools, recovered.tool_edits, self.variant.settings)
            if (swaps := tool_swaps.get()) is not None:
                swaps |= tools.swaps(data.tools)
            data.input[:], data.tools[:] = tools.history(messages), tools.tools
            if isinstance(data.tool_choice, ToolFunction) and toolset(tools.tools) != toolset(request.tools):
                raise Unswappable(
                    f"The task forces a call of {data.tool_choice.name}, which this variant lacks under that name. "
                    "Give two git revisions."
                )
            if (shown := _shown_tools.get()) is not None:
                shown.append(tools)
        if self.is_rehearsal:
            self.rehearsed += [] if self.grading else request_texts(data.input, data.tools)
            raise Unswappable(f"{REHEARSED} {_request_digest(data)}")
        if self.draw and seed is not None:
            data.config.seed = zlib.crc32(f"{seed} {self.draw}".encode()) >> 1
        if self.draw and data.cache:
            _defeat_cache(data)


_solving: ContextVar[DrawState | None] = ContextVar("inspect_bisect_solving", default=None)
_regrading: ContextVar[bool] = ContextVar("inspect_bisect_regrading", default=False)
_own_epoch: ContextVar[int | None] = ContextVar("inspect_bisect_own_epoch", default=None)
_shown_tools: ContextVar[list[ShownTools] | None] = ContextVar("inspect_bisect_shown_tools", default=None)


def fit(
    task: Task,
    state_for: Callable[[CaseId, int], DrawState],
    lookout: Lookout | None,
    scorers: Sequence[str] = (),
    gradings: int = 1,
    grader: tuple[Model, GenerateConfig, dict[str, Any]] | None = None,
) -> None:
    """Make `task` run each sample as the draw that `state_for(id, epoch)` gives at the start of each attempt.

    `scorers` names the task's scorers. The first is the main one, and scores each output `gradings` times.
    `grader` is what a scorer gets if it asks for the model under test or a role: no variant is graded by its own.
    """
    drawings: dict[str, DrawState] = {}
    templates, parameters = _formatted_templates(task)
    inner_cleanup = task.cleanup

    async def start(state: TaskState, generate: Generate) -> TaskState:
        _register_hook()
        drawing = state_for(state.sample_id, state.epoch)
        state.messages = [await with_media(message) for message in state.messages]
        if isinstance(state.input, list):
            state.input[:] = [await with_media(message) for message in state.input]
        if lookout:
            while lookout.busy and not lookout.found:
                await anyio.sleep(0.01)
            lookout.busy = True
            drawing.swap, drawing.lookout = (
                Swap(lookout.prompt, drawing.variant.files, setup=drawing.variant.setup),
                lookout,
            )
            if lookout.prompt.recovered.tool_edits:
                _wrap_generate()
            values = ChainMap(parameters, state.metadata)
            drawing.context = Context(_question(state), values, templates, merged_roles=merged_roles(get_model().api))
            source_swap.set(drawing.swap.source)
        else:
            _hear_connections()
        drawings[state.uuid] = drawing
        _solving.set(drawing)
        _own_epoch.set(drawing.epoch)
        return state

    async def cleanup(state: TaskState) -> None:
        drawing = drawings.get(state.uuid)
        if lookout and drawing and drawing.swap:
            lookout.busy = False
            lookout.found |= drawing.swap.confirmed
        try:
            if inner_cleanup:
                await inner_cleanup(state)
        finally:
            _own_epoch.set(None)

    def guard(index: int, scorer: Scorer) -> Scorer:
        @functools.wraps(scorer)
        async def score(state: TaskState, target: Target) -> Score | None:
            drawing = drawings[state.uuid]
            if drawing.is_rehearsal:
                await _rehearse_scoring(drawing, scorer, state, target)
                return None
            drawing.grading = bool(lookout and lookout.in_grader)
            if drawing.swap and not drawing.swap.confirmed and lookout and not drawing.grading:
                drawing.invalid = drawing.invalid or (
                    "the prompt was not sent" if lookout.found else lookout.complaint()
                )
            if drawing.invalid:
                raise BisectError(drawing.invalid)
            if grader:
                private.init_active_model(*grader[:2])
                private.init_model_roles(grader[2])
            with _while_scoring(drawing, regrades=gradings > 1):
                first, *again = [await scorer(state, target) for _ in range(1 if index else gradings)]
            drawing.regrades += [other.value if other else None for other in again]
            if scorers and first:
                drawing.scores[scorers[index]] = first
            state.metadata["inspect_bisect_hunks"] = drawing.variant.label
            return first

        return score

    setup = task.setup if isinstance(task.setup, list) else [task.setup] if task.setup else []
    task.setup = [_first_step(start), *setup]
    task.cleanup = cleanup
    task.scorer = [guard(*each) for each in enumerate(task.scorer or [])] or None


@contextlib.contextmanager
def _while_scoring(drawing: DrawState, regrades: bool = False) -> Iterator[None]:
    solving, regrading = _solving.set(drawing if drawing.grading else None), _regrading.set(regrades)
    epoch, scoring = _own_epoch.set(drawing.epoch), is_scoring.set(True)
    try:
        yield
    finally:
        for token in (solving, regrading, epoch, scoring):
            token.var.reset(token)  # type: ignore[arg-type]


async def _rehearse_scoring(drawing: DrawState, scorer: Scorer, state: TaskState, target: Target) -> None:
    """Let a scorer open its files. A request to a grader ends it."""
    reason, drawing.grading = drawing.invalid, True
    state.output = ModelOutput.from_content(str(state.model), STAND_IN)
    with contextlib.suppress(Exception), _while_scoring(drawing):
        await scorer(state, target)
    drawing.invalid = reason


def _first_step(start: Solver) -> Solver:
    @solver(name="choose_variant")
    def choose_variant() -> Solver:
        return start

    return choose_variant()


@functools.cache
def _register_hook() -> None:
    """Registered this late so that Inspect's banner about hooks shows in no eval."""
    epoch = vars(TaskState)["epoch"]
    TaskState.epoch = property(lambda state: _own_epoch.get() or epoch.fget(state))  # type: ignore[method-assign, assignment]

    @hooks(name="swap", description="Sends the variant of the prompt that inspect-bisect is testing.")
    class SwapHook(Hooks):
        def enabled(self) -> bool:
            return _solving.get() is not None or _regrading.get()

        async def on_model_retry(self, data: ModelRetry) -> None:
            if drawing := _solving.get():
                status = f" (HTTP {data.status_code})" if data.status_code else ""
                drawing.on_retry(f"{data.exception_type}{status}, at attempt {data.attempt}.")

        async def on_before_model_generate(self, data: BeforeModelGenerate) -> None:
            drawing = _solving.get()
            if drawing is not None:
                with _invalid_on_error(drawing):
                    drawing.edit(data)
            elif data.cache:
                _defeat_cache(data)


@functools.cache
def _hear_connections() -> None:
    """Note a sample that connects to anything but its model, since a service may hold a prompt of its own."""
    _wrap_generate()

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and (drawing := _solving.get()) and _shown_tools.get() is None:
            drawing.called_out |= not drawing.grading

    sys.addaudithook(hear)


@functools.cache
def _wrap_generate() -> None:
    """No hook can change an answer or tell when a call ends. Outside a draw the wrapper does nothing."""
    generate = Model.generate

    @functools.wraps(generate)
    async def translating(*arguments: Any, **named: Any) -> ModelOutput:
        shown: list[ShownTools] = []
        outer = _shown_tools.set(shown)
        try:
            output = await generate(*arguments, **named)
        finally:
            _shown_tools.reset(outer)
        if not (shown and (drawing := _solving.get())):
            return output
        with _invalid_on_error(drawing):
            return shown[-1].for_task(output)

    Model.generate = translating  # type: ignore[method-assign]


@contextlib.contextmanager
def _invalid_on_error(drawing: DrawState) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        drawing.invalid = str(error) if isinstance(error, Unswappable) else f"the swap failed: {error!r}"
        # Inspect would swallow any other exception from a hook, and send the request as it was.
        raise LimitExceededError("custom", value=0, limit=0, message=drawing.invalid) from error


def _request_digest(data: BeforeModelGenerate) -> str:
    messages = [message.model_dump(exclude={"id", "metadata", "source"}) for message in data.input]
    tools = [tool.model_dump() for tool in data.tools]
    # The config's system message is among the messages by now.
    config = data.config.model_dump(exclude={"system_message"})
    return digest([data.model_name, messages, tools, repr(data.tool_choice), config])


def _defeat_cache(data: BeforeModelGenerate) -> None:
    """A message's metadata is part of the cache key, and is not sent."""
    last = data.input[-1]
    data.input[-1] = last.model_copy(update={"metadata": (last.metadata or {}) | {"inspect_bisect": uuid.uuid4().hex}})


def _question(state: TaskState) -> str:
    return next((message.text for message in reversed(state.messages) if message.role == "user"), "")


def _formatted_templates(task: Task) -> tuple[list[str], dict[str, Any]]:
    """The templates of Inspect's own prompt solvers in this task, and the parameters that those fill in."""
    templates: list[str] = []
    parameters: dict[str, Any] = {}
    for step in steps_of(task):
        if registered_name(step) in _FORMATTING_SOLVERS:
            arguments = dict(private.registry_params(step))
            with contextlib.chdir(private.task_run_dir(task)):
                templates.append(resource(arguments.pop("template", "")))
            parameters |= arguments.pop("params", {}) | arguments
    return templates, parameters

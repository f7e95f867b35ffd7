"""Tests a change to a grader's prompt. Each case has one stored output, which every variant grades again."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.log import EvalSample
from inspect_ai.model import ChatMessage, ModelOutput
from inspect_ai.solver import Generate, Solver, TaskState, chain, solver
from inspect_ai.util import LimitExceededError
from pydantic import BaseModel, ValidationError

from ...change.change import Change
from ...change.sources import LoggedRun
from ...change.variant import Variant
from ...draws.draw import CaseId
from ...draws.queue import DrawQueue
from ...draws.runner import Case
from ..choice import EvalChoice
from .dry_run import DryRun
from .harness import STAND_IN
from .in_process import SwapRunner
from .loading import LoadedEval, content_digest, steps_of

_FILE = "graded_outputs.jsonl"


class StoredOutput(BaseModel):
    """All that a scorer sees of a finished sample."""

    case: CaseId
    messages: list[ChatMessage]
    output: ModelOutput
    metadata: dict[str, Any]
    store: dict[str, Any]

    @classmethod
    def of(cls, case: CaseId, sample: EvalSample | TaskState) -> "StoredOutput":
        messages, store = list(sample.messages), dict(sample.store.items())
        stored = cls(case=case, messages=messages, output=sample.output, metadata=sample.metadata, store=store)
        return stored.model_copy(deep=True)

    def restore(self, state: TaskState) -> TaskState:
        own = self.model_copy(deep=True)
        state.messages, state.output, state.metadata = own.messages, own.output, own.metadata
        for name, value in own.store.items():
            state.store.set(name, value)
        return state


def logged_outputs(run: LoggedRun, cases: Sequence[Case]) -> dict[CaseId, StoredOutput]:
    """Each case's first output in a log that did not end in an error."""
    samples = [sample for sample in reversed(run.log.samples or []) if not sample.error]
    by_content = {content_digest(sample): sample for sample in samples}
    exact = {(sample.id, content_digest(sample)): sample for sample in samples}
    found = {case.sample_id: exact.get((case.id, case.content)) or by_content.get(case.content) for case in cases}
    return {case: StoredOutput.of(case, sample) for case, sample in found.items() if sample}


class RubricRunner(SwapRunner):
    """Swaps the prompt in the graders' requests. The model under test answers only the cases that have no output."""

    def __init__(self, choice: EvalChoice, change: Change, outputs: Mapping[CaseId, StoredOutput]) -> None:
        super().__init__(choice, change)
        self._lookout.in_grader = True
        self._outputs = dict(outputs)
        self._answering: set[CaseId] = set()
        self._file: Path | None = None

    def dry_run(self, cases: Sequence[Case]) -> DryRun:
        """Until the runner has a folder, each case's output is a stand-in, so no model is called."""
        assert self._file is None
        return super().dry_run(cases)

    def run(self, queue: DrawQueue, logs: Path) -> None:
        if self._file is None:
            self._file = logs.parents[1] / _FILE
            for line in self._file.read_bytes().splitlines() if self._file.exists() else []:
                with suppress(ValidationError):  # Torn by a kill.
                    stored = StoredOutput.model_validate_json(line)
                    self._outputs[stored.case] = stored
        super().run(queue, logs)

    def _to_run(self, variant: Variant) -> LoadedEval:
        loaded = super()._to_run(variant)
        task = copy.copy(loaded.task)
        task.setup, task.solver = None, self._answering_once(chain(steps_of(loaded.task)))
        return loaded._replace(task=task)

    def _answering_once(self, answer: Solver) -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            case = state.sample_id
            while case in self._answering:
                await anyio.sleep(0.01)
            if case in self._outputs:
                return self._outputs[case].restore(state)
            if self._file is None:
                state.output = ModelOutput.from_content(str(state.model), STAND_IN)
                state.messages.append(state.output.message)
                return state
            self._answering.add(case)
            try:
                with suppress(LimitExceededError):  # What it has written so far is its answer.
                    state = await answer(state, generate)
                self._keep(StoredOutput.of(case, state), self._file)
                return state
            finally:
                self._answering.remove(case)

        @solver(name="stored_output")
        def stored_output() -> Solver:
            return solve

        return stored_output()

    def _keep(self, stored: StoredOutput, file: Path) -> None:
        self._outputs[stored.case] = stored
        with file.open("ab") as lines:
            lines.write(b"\n" + stored.model_dump_json(exclude_none=True, fallback=str).encode())

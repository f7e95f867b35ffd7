"""Which differences between two logs' headers are just the prompt change, seen from another side."""

import os
import re
from pathlib import Path
from typing import Any

from ...text_files import NotText
from .differences import SAMPLE_INPUTS, SOLVER_STEP, SYSTEM_MESSAGE, TASK_ARG, LogDifference, task_facts
from .files import files_on_disk, prompt_text
from .logs import LoggedRun, LogPair
from .requests import request_texts, solving_calls

_BETWEEN_PHRASES = re.compile(r"\{[^{}]*\}|[{}\n\ufeff]|^(?:user|assistant):", re.MULTILINE)


def prompt_carriers(logs: LogPair) -> list[LogDifference]:
    """The differences whose values are, or name files that are, the text that changed in the requests."""
    runs = logs.good, logs.bad
    facts = [task_facts(run.log) for run in runs]
    good_sent, bad_sent = map(_all_sent, runs)

    def carries(what: str) -> bool:
        if not what.startswith((TASK_ARG, SOLVER_STEP)):
            return what in (SYSTEM_MESSAGE, SAMPLE_INPUTS)
        good, bad = (_phrases(side.get(what), run) for side, run in zip(facts, runs, strict=True))
        gone, new = good - bad, bad - good
        was_sent = all(phrase in good_sent for phrase in gone) and all(phrase in bad_sent for phrase in new)
        return was_sent and (any(p not in bad_sent for p in gone) or any(p not in good_sent for p in new))

    return [difference for difference in logs.differences if carries(difference.what)]


def _all_sent(run: LoggedRun) -> str:
    texts: set[str] = set()
    for call in (call for sample in run.log.samples or [] for _, call in solving_calls(sample)):
        texts.update(request_texts((message for message in call.input if message.role != "tool"), call.tools))
    return "\n".join(texts)


def _phrases(value: Any, run: LoggedRun) -> set[str]:
    """The stretches of an argument's text that would be sent as they are."""
    text = text_named(value, run) if isinstance(value, str) and value else ""
    return {phrase.strip() for phrase in _BETWEEN_PHRASES.split(text)} - {""}


def text_named(value: str, run: LoggedRun) -> str:
    # Inspect loads a task in the task file's folder.
    for path in (Path(run.task.rpartition("@")[0]).parent / value, Path(value)):
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a prompt too long to be a name)
            try:
                return "\n".join(map(prompt_text, files_on_disk(path).values()))
            except NotText:
                break
    return value

"""Finds the logged samples behind two draws, the step at which they part, and their pages in `inspect view`."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote
from zipfile import BadZipFile

from ...change.sources import LoggedRun, is_log
from ...change.sources.logs import is_url
from ...change.sources.requests import solving_calls
from ...draws.draw import Draw, encodable
from ...results import Parting, TranscriptLink, TranscriptPair

if TYPE_CHECKING:  # Inspect is imported only once there is a log to read.
    from inspect_ai.log import EvalSample

_VIEWER = "http://127.0.0.1:7575"  # Where `inspect view` listens by default.
_KEPT_CHARACTERS = 600
_UNREADABLE = (OSError, BadZipFile, IndexError, KeyError, ValueError)


class _Step(NamedTuple):
    """One answer of a model: its tool calls, or its text if it made none. The words around a call vary too much."""

    action: str
    agent: str
    event: str | None


class Transcripts:
    """The logs in a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str | None, Path] = {}
        self._samples: dict[str | None, EvalSample] = {}

    @classmethod
    def of_logs(cls, runs: Sequence[LoggedRun]) -> "Transcripts | None":
        """A user's own logs, if they are Inspect's, on this machine, and new enough to give samples a uuid."""
        if any(is_url(run.path) or not is_log(run.path) for run in runs):
            return None
        files = [Path(run.path).resolve() for run in runs]
        folder = Path(os.path.commonpath([file.parent for file in files]))
        transcripts = cls(folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder)
        for run, file in zip(runs, files, strict=True):
            for sample in run.log.samples or []:
                transcripts._files[sample.uuid], transcripts._samples[sample.uuid] = file.relative_to(folder), sample
        return None if None in transcripts._files else transcripts

    def compare(self, before: Draw, after: Draw) -> TranscriptPair | None:
        """None if a log is gone. Two draws of one step each part there, which their outputs show already."""
        draws = before, after
        with suppress(*_UNREADABLE):
            files = [self._file_of(draw) for draw in draws]
            steps: list[list[_Step]] = [[], []]
            if any(draw.requests > 1 or draw.tool_calls for draw in draws):
                steps = [self._steps(*each) for each in zip(draws, files, strict=True)]
            parting, events = _parting(*steps)
            old, new = map(_link, draws, files, events)
            words = ["inspect", "view", "--log-dir", str(self._folder)]
            return TranscriptPair(parting=parting, before=old, after=new, view_command=words)
        return None

    def _file_of(self, draw: Draw) -> Path:
        if draw.uuid not in self._files:
            files = [file.relative_to(self._folder) for file in (self._folder / draw.log).glob("*.eval")]
            if len(files) == 1:
                return files[0]
            for file in files:
                from inspect_ai.log import read_eval_log_sample_summaries

                summaries = read_eval_log_sample_summaries(self._folder / file)
                self._files |= dict.fromkeys((summary.uuid for summary in summaries if summary.uuid), file)
        return self._files[draw.uuid]

    def _steps(self, draw: Draw, file: Path) -> list[_Step]:
        from inspect_ai.log import read_eval_log_sample

        sample = self._samples.get(draw.uuid) or read_eval_log_sample(
            self._folder / file, draw.key.case, draw.epoch, resolve_attachments=True
        )
        steps = []
        for agent, call in solving_calls(sample):
            if call.output.choices and not (call.error or call.role == "grader"):
                calls = [_written(each.function, each.arguments) for each in call.output.message.tool_calls or []]
                action = f"calls {' and '.join(calls)}" if calls else f"replies {_json(call.output.message.text)}"
                steps.append(_Step(action, agent, call.uuid))
        return steps


def _parting(before: list[_Step], after: list[_Step]) -> tuple[Parting | None, list[str | None]]:
    """The first step that differs, and its event in each transcript."""
    for number, pair in enumerate(zip_longest(before, after), 1):
        if not all(pair) or pair[0].action != pair[1].action:
            old, new = (_described(step, steps) for step, steps in zip(pair, (before, after), strict=True))
            return Parting(step=number, before=old, after=new), [step.event if step else None for step in pair]
    return None, [None, None]


def _described(step: _Step | None, steps: list[_Step]) -> str:
    if step is None:
        return "The sample has ended."
    text = f"{'The model' if step.agent == steps[0].agent else f'The agent {step.agent}'} {step.action}"
    return encodable(text if len(text) <= _KEPT_CHARACTERS else f"{text[: _KEPT_CHARACTERS - 1]}…")


def _written(function: str, arguments: dict[str, object]) -> str:
    return f"{function}({', '.join(f'{name}={_json(arguments[name])}' for name in sorted(arguments))})"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _link(draw: Draw, file: Path, event: str | None) -> TranscriptLink:
    page = f"{quote(file.as_posix())}/samples/sample/{quote(str(draw.key.case), safe='')}/{draw.epoch}/transcript"
    url = f"{_VIEWER}/#/logs/{page}" + (f"?event={quote(event)}" if event else "")
    return TranscriptLink(log=file.as_posix(), sample=draw.key.case, epoch=draw.epoch, url=url)

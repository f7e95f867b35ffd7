"""The conversations behind a case's two answers, read from the run's Inspect logs."""

import json
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

from inspect_ai.log import read_eval_log_sample
from inspect_ai.model import ChatMessage

from ..change.sources.requests import solving_calls
from ..errors import BisectError
from ..results import TranscriptLink, TranscriptPair


class Turn(NamedTuple):
    """A message, with each tool call that it makes."""

    role: str
    text: str
    calls: list[str]


def read_transcripts(pair: TranscriptPair, run: Path) -> list[list[Turn]]:
    def read(link: TranscriptLink) -> list[Turn]:
        # Two logs that were compared as they stand are where their owner keeps them.
        folder = run / "logs" if (run / "logs").is_dir() else Path(pair.view_command[-1])
        sample = read_eval_log_sample(folder / link.log, link.sample, link.epoch, resolve_attachments=True)
        # The sample's own messages hold the task's prompt, and only its calls hold the one that was tested.
        calls = (call for _, call in solving_calls(sample) if call.output.choices)
        messages = {message.id: message for call in calls for message in (*call.input, call.output.message)}
        return list(map(_turn, messages.values()))

    try:
        return [read(pair.before), read(pair.after)]
    except (OSError, BadZipFile, LookupError, ValueError):
        raise BisectError("The logs of this run are gone or damaged. Run it again to get new transcripts.") from None


def _turn(message: ChatMessage) -> Turn:
    calls = getattr(message, "tool_calls", None) or []
    error = getattr(message, "error", None)
    written = [f"{call.function} {json.dumps(call.arguments, ensure_ascii=False)}" for call in calls]
    return Turn(message.role, error.message if error else message.text, written)

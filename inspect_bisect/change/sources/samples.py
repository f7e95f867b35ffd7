"""SampleMatching the samples of two logs by content, since ids move when a dataset is shuffled."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .templates import edit_signature

if TYPE_CHECKING:
    from inspect_ai.log import EvalLog, EvalSample

SamplePair = tuple["EvalSample", "EvalSample"]


@dataclass(frozen=True)
class SampleMatching:
    """How the samples of two logs correspond.

    Attributes:
        same: Pairs with equal input, choices and target.
        reworded: Pairs whose inputs underwent one same edit, as when the prompt is built into the dataset.
        only_good: The number of other samples in the good log.
        only_bad: The number of other samples in the bad log.
    """

    same: list[SamplePair]
    reworded: list[SamplePair]
    only_good: int
    only_bad: int


def match_samples(good: "EvalLog", bad: "EvalLog") -> SampleMatching:
    """Pair each sample of one log with its counterpart in the other."""
    before, after = _one_epoch(good), _one_epoch(bad)
    lone = len(before) == len(after) == 1
    same = []
    for key in (
        lambda s: (_content(s), _metadata(s), s.id),
        lambda s: (_content(s), _metadata(s)),
        lambda s: (_content(s), s.id),
        _content,
    ):
        waiting = {key(sample): sample for sample in after.values()}
        for sample in list(before.values()):
            if (match := waiting.pop(key(sample), None)) is not None:
                same.append((before.pop(sample.id), after.pop(match.id)))

    edited = [(a, b) for a in before.values() if (b := after.get(a.id)) and _answer(a) == _answer(b)]
    edits = [edit_signature(input_text(a), input_text(b)) for a, b in edited]
    counts = Counter(edits)
    reworded = [pair for pair, edit in zip(edited, edits, strict=True) if lone or counts[edit] > 1]
    return SampleMatching(same, reworded, len(before) - len(reworded), len(after) - len(reworded))


def input_text(sample: "EvalSample") -> str:
    """A sample's input as one text."""
    return sample.input if isinstance(sample.input, str) else "\n".join(message.text for message in sample.input)


def _one_epoch(log: "EvalLog") -> dict[str | int, "EvalSample"]:
    """Each sample once, from an epoch without an error if there is one."""
    return {sample.id: sample for sample in sorted(log.samples or [], key=lambda sample: sample.error is None)}


def _answer(sample: "EvalSample") -> str:
    return json.dumps([sample.choices, sample.target])


def _content(sample: "EvalSample") -> tuple[str, str]:
    return input_text(sample), _answer(sample)


def _metadata(sample: "EvalSample") -> str:
    return json.dumps(sample.metadata, sort_keys=True, default=str)

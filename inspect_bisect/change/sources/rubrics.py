"""Recovering both versions of a grader's prompt from two logs."""

from collections import defaultdict
from typing import TYPE_CHECKING

from .carriers import text_named
from .logs import LogPair
from .requests import model_calls
from .rewrites import Sent, find_rewrites
from .samples import match_samples

if TYPE_CHECKING:
    from inspect_ai.log import EvalSample

_TextPairs = dict[str, tuple[str, str]]


def recover_rubric(logs: LogPair) -> _TextPairs:
    """The good and the bad text of each part of the grader's prompt that differs, by a file name."""
    return _from_options(logs) or _from_requests(logs)


def _from_options(logs: LogPair) -> _TextPairs:
    """A scorer's option holds the text, or names its file. A single word is more likely a model's name."""
    old, new = (
        {
            f"grader/{name}.md": text_named(value, run)
            for scorer in reversed(run.log.eval.scorers or [])
            for name, value in (scorer.options or {}).items()
            if isinstance(value, str) and value
        }
        for run in (logs.good, logs.bad)
    )
    pairs = {name: (old[name], new[name]) for name in old if new.get(name, old[name]) != old[name]}
    return {name: texts for name, texts in pairs.items() if all(len(text.split()) > 2 for text in texts)}


def _from_requests(logs: LogPair) -> _TextPairs:
    rows: defaultdict[int, list[Sent]] = defaultdict(list)
    for before, after in match_samples(logs.good.log, logs.bad.log).same:
        old, new = _first_grading(before, logs.good.model), _first_grading(after, logs.bad.model)
        answer, new_answer = before.output.completion, after.output.completion
        if len(old) != len(new) or (answer != new_answer and "\n".join(new).count(new_answer) != 1):
            continue
        for position, (good, bad) in enumerate(zip(old, new, strict=True)):
            # The two runs graded different answers, which is no part of the change.
            rows[position].append(Sent(after.id, good, bad.replace(new_answer, answer), answer))
    changed = [sent for sent in rows.values() if any(row.good != row.bad for row in sent)]
    rewrites = [find_rewrites(sent, {}) for sent in changed if len(sent) > 1]
    texts = [(rewrite.good, rewrite.bad) for each in rewrites for rewrite in each or [] if any(rewrite)]
    return {f"grader/prompt-{number}.md": pair for number, pair in enumerate(texts, 1)} if all(rewrites) else {}


def _first_grading(sample: "EvalSample", model: str) -> list[str]:
    solving = set(map(id, model_calls(sample, model)))
    calls = (event for event in sample.events if event.event == "model" and id(event) not in solving)
    return next(([message.text for message in call.input] for call in calls), [])

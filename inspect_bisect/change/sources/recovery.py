"""Recovering both versions of a prompt from the requests in two logs."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from ...errors import BisectError
from .logs import LogPair
from .requests import LoggedRequest, TextPosition, first_request, later_lines
from .rewrites import PLACEHOLDER, Sent, find_rewrites
from .samples import match_samples
from .templates import Column, edit_signature, shared_length

if TYPE_CHECKING:
    from inspect_ai.log import EvalSample


class _RequestPair(NamedTuple):
    """A sample's first request in both logs."""

    sample: str | int
    good: LoggedRequest
    bad: LoggedRequest
    own: str
    same_metadata: bool

    def sent(self, slot: TextPosition) -> Sent:
        return Sent(self.sample, self.good.texts.get(slot, ""), self.bad.texts.get(slot, ""), self.own)


def recover_prompts(logs: LogPair) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """The good and the bad prompt as files, and notes. Only the files that differ, unless none does."""
    cases, notes = _without_edited_data(_cases(logs))
    slots = list(dict.fromkeys(slot for case in cases for slot in (*case.good.texts, *case.bad.texts)))
    table = {slot: [case.sent(slot) for case in cases] for slot in slots}
    changed = {slot: rows for slot, rows in table.items() if any(row.good != row.bad for row in rows)}

    good: dict[str, str] = {}
    bad: dict[str, str] = {}
    numbers: dict[Column, int] = {}
    counts: Counter[str] = Counter()
    for slot, rows in (changed or table).items():
        rewrites = find_rewrites(rows, numbers)
        if rewrites is None and changed:
            raise _refusal(logs, _unexplained(slot, rows))
        for rewrite in filter(any, rewrites or []):
            counts[slot.stem] += 1
            name = f"{slot.stem}.md" if counts[slot.stem] == 1 else f"{slot.stem}-{counts[slot.stem]}.md"
            good[name], bad[name] = rewrite
            if dropped := sorted(set(PLACEHOLDER.findall(rewrite.good)) - set(PLACEHOLDER.findall(rewrite.bad))):
                notes.append(
                    f"The bad version of {name} no longer has {', '.join(dropped)}. That stands for text that differs "
                    "from sample to sample, such as the question, so the model no longer sees that text."
                )
    return good, bad, notes


def _cases(logs: LogPair) -> list[_RequestPair]:
    samples = match_samples(logs.good.log, logs.bad.log)
    if not samples.same and not samples.reworded:
        raise _refusal(logs, "The logs have no sample in common, so there are no requests to compare.")
    cases = []
    for before, after in samples.same + samples.reworded:
        good, bad = first_request(before, logs.good.model), first_request(after, logs.bad.model)
        if good is None or bad is None:
            continue
        for what in good.frame:
            if good.frame[what] != bad.frame[what]:
                raise _refusal(logs, f"In sample {after.id}, {what} changed. Only edits to text can be tested.")
        own = _question(before) if _question(before) == _question(after) else ""
        cases.append(_RequestPair(after.id, good, bad, own, before.metadata == after.metadata))
    if not cases:
        raise _refusal(logs, "No sample has a request to the model in both logs.")
    return cases


def _question(sample: "EvalSample") -> str:
    if isinstance(sample.input, str):
        return sample.input
    return next((message.text for message in reversed(sample.input) if message.role == "user"), "")


def _without_edited_data(cases: list[_RequestPair]) -> tuple[list[_RequestPair], list[str]]:
    """Set aside the few samples whose request changed in a way of its own because their metadata did."""
    if all(case.same_metadata for case in cases):
        return cases, []
    edits = [edit_signature(*("\n".join(side.texts.values()) for side in (case.good, case.bad))) for case in cases]
    counts = Counter(edits)
    odd = [
        case.sample
        for case, edit in zip(cases, edits, strict=True)
        if edit and counts[edit] == 1 and not case.same_metadata
    ]
    if not odd or 2 * len(odd) >= len(cases):
        return cases, []
    note = f"The metadata of these samples differs between the two logs: {', '.join(map(str, odd))}."
    return [case for case in cases if case.sample not in odd], [note]


def later_differences(logs: LogPair, first_changed: bool) -> list[str]:
    """Only first requests are recovered, since later ones hold the model's answers. Say if their prompts differ."""
    (good_all, good_any), (bad_all, bad_any) = (
        later_lines(run.log.samples or [], run.model) for run in (logs.good, logs.bad)
    )
    gone, new = good_all - bad_any, bad_all - good_any
    if not gone and not new:
        return []
    example = max(sorted(new or gone), key=len)[:80]
    # Text on one side alone may just be a reminder that only one run's answers called for.
    if gone and new and not first_changed:
        cause = "Only each sample's first request can be recovered, and the prompt changed only in later ones"
        raise _refusal(logs, f"{cause}. One such line is {example!r}.")
    return [f"Text sent after the first request changed too, and is not tested. One such line is {example!r}."]


def _unexplained(slot: TextPosition, rows: list[Sent]) -> str:
    row = next(row for row in rows if row.good != row.bad)
    start = max(0, shared_length([row.good, row.bad]) - 20)
    good, bad = (text[start : start + 80] for text in (row.good, row.bad))
    return (
        f"The {slot.stem} text did not change in the same way in every sample. Sample {row.sample} sent {good!r} in "
        f"the good log and {bad!r} in the bad one. This happens when a prompt holds a timestamp or randomly chosen "
        "examples, or when the change adds a placeholder."
    )


def _refusal(logs: LogPair, cause: str) -> BisectError:
    return BisectError(
        f"Cannot recover the prompts from {logs.good.path} and {logs.bad.path}. {cause} "
        "Give the two prompt files or two git revisions instead, and name the eval with --task."
    )

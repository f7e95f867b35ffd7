"""Recovering both versions of a prompt from the requests in two logs."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from ...errors import BisectError
from .logs import LogPair
from .requests import Request, Slot, first_request, later_lines
from .rewrites import PLACEHOLDER, Names, Sent, find_rewrites
from .samples import match_samples
from .templates import edit_signature, shared_length

if TYPE_CHECKING:
    from inspect_ai.log import EvalSample


class _Case(NamedTuple):
    """A sample's first request in both logs."""

    sample: str | int
    good: Request
    bad: Request
    own: str
    same_metadata: bool

    def sent(self, slot: Slot) -> Sent:
        return Sent(self.sample, self.good.texts.get(slot, ""), self.bad.texts.get(slot, ""), self.own)


def recover_prompts(logs: LogPair) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """The good and the bad prompt as files, and notes. Only the files that differ, unless none does.

    Raises:
        BisectError: If no templates reproduce every shared sample's request.
    """
    cases, notes = _without_edited_data(_cases(logs))
    slots = list(dict.fromkeys(slot for case in cases for slot in (*case.good.texts, *case.bad.texts)))
    table = {slot: [case.sent(slot) for case in cases] for slot in slots}
    changed = {slot: rows for slot, rows in table.items() if any(row.good != row.bad for row in rows)}

    good: dict[str, str] = {}
    bad: dict[str, str] = {}
    names = Names()
    counts: Counter[str] = Counter()
    for slot, rows in (changed or table).items():
        rewrites = find_rewrites(rows, names)
        if rewrites is None and changed:
            raise _refusal(logs, _unexplained(slot, rows))
        for rewrite in filter(any, rewrites or []):
            counts[slot.stem] += 1
            name = f"{slot.stem}.md" if counts[slot.stem] == 1 else f"{slot.stem}-{counts[slot.stem]}.md"
            good[name], bad[name] = rewrite
            if dropped := sorted(set(PLACEHOLDER.findall(rewrite.good)) - set(PLACEHOLDER.findall(rewrite.bad))):
                notes.append(f"The bad {name} no longer sends {', '.join(dropped)}, a part of each sample's own text.")
    return good, bad, notes


def _cases(logs: LogPair) -> list[_Case]:
    samples = match_samples(logs.good.log, logs.bad.log)
    if not samples.same and not samples.reworded:
        raise _refusal(logs, "they have no sample in common, so a change of prompt cannot be told from one of data")
    cases = []
    for before, after in samples.same + samples.reworded:
        good, bad = first_request(before, logs.good.model), first_request(after, logs.bad.model)
        if good is None or bad is None:
            continue
        for what in good.frame:
            if good.frame[what] != bad.frame[what]:
                raise _refusal(logs, f"{what} changed (sample {after.id}), which is not an edit to a text")
        own = _question(before) if _question(before) == _question(after) else ""
        cases.append(_Case(after.id, good, bad, own, before.metadata == after.metadata))
    if not cases:
        raise _refusal(logs, "no sample has a logged request to the model in both")
    return cases


def _question(sample: "EvalSample") -> str:
    if isinstance(sample.input, str):
        return sample.input
    return next((message.text for message in reversed(sample.input) if message.role == "user"), "")


def _without_edited_data(cases: list[_Case]) -> tuple[list[_Case], list[str]]:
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
    note = f"The data of these samples changed too, in their metadata: {', '.join(map(str, odd))}."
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
        raise _refusal(logs, f"the prompt changed only after each sample's first request, as in {example!r}")
    return [f"Text sent after the first request differs too and is not bisected, such as {example!r}."]


def _unexplained(slot: Slot, rows: list[Sent]) -> str:
    row = next(row for row in rows if row.good != row.bad)
    start = max(0, shared_length([row.good, row.bad]) - 20)
    good, bad = (text[start : start + 80] for text in (row.good, row.bad))
    return (
        f"no pair of templates for {slot.stem}.md reproduces every sample's request. Sample {row.sample} sent "
        f"{good!r}, then {bad!r}. That happens with timestamps, with examples or choices drawn afresh in each run, "
        "and when a sample's own text is new to a message or cannot be told from the prompt around it"
    )


def _refusal(logs: LogPair, cause: str) -> BisectError:
    return BisectError(
        f"Cannot recover the prompts from {logs.good.path} and {logs.bad.path}: {cause}. "
        "Give the two prompt files, or two git revisions, with --task instead."
    )

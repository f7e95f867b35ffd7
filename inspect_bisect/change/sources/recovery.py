"""Recovering both versions of a prompt from the requests in two logs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ...errors import BisectError
from ...findings import Finding
from ...settings import DELIVERY_SETTINGS
from .later_messages import recover_messages
from .logged_tools import recover_tools
from .logs import LogPair
from .ordering import differ
from .recovered import Recovered
from .requests import LoggedRequest, TextPosition, by_position, first_request, solving_calls
from .rewrites import PLACEHOLDER, Sent, find_rewrites
from .samples import SamplePair, match_samples
from .templates import edit_signature, shared_length
from .tool_edits import ToolComparison, compare_tools
from .transcripts import LoggedAgent, Transcript, read_transcript
from .varying import VaryingText

if TYPE_CHECKING:
    from inspect_ai.log import EvalSample


class _RequestPair(NamedTuple):
    """A sample's first request in both logs. Their texts include the descriptions of the tools that both have."""

    sample: str | int
    good: LoggedRequest
    bad: LoggedRequest
    tools: ToolComparison
    own: str
    same_metadata: bool

    def sent(self, slot: TextPosition) -> Sent:
        return Sent(self.sample, self.good.texts.get(slot, ""), self.bad.texts.get(slot, ""), self.own)


def recover_prompts(logs: LogPair) -> Recovered:
    """The good and the bad prompt as files. Only the files that differ, unless none does."""
    matching = match_samples(logs.good.log, logs.bad.log)
    samples = matching.same + matching.reworded
    cases, findings = _without_edited_data(_cases(logs, samples))
    slots = list(dict.fromkeys(slot for case in cases for slot in (*case.good.texts, *case.bad.texts)))
    table = {slot: [case.sent(slot) for case in cases] for slot in slots}
    stems = {each.stems[1]: each.stems for case in cases for each in case.tools.descriptions}
    varying = VaryingText(logs)
    recovered = Recovered(findings=findings + _own_settings(logs, cases), varying=varying.values)

    for slot, rows in table.items():
        for case, row in zip(cases, rows, strict=True):
            if row.good == row.bad:
                recovered.keep(case.tools.toolsets, stems.get(slot.stem, [slot.stem]), row.good)
        if all(row.good == row.bad for row in rows):
            continue
        if (rewrites := find_rewrites(rows, recovered.placeholders)) is None:
            raise _refusal(logs, _unexplained(slot, rows))
        for rewrite in map(varying.without, filter(any, rewrites)):
            name = recovered.add(slot.stem, rewrite, stems.get(slot.stem, ()))
            if dropped := sorted(set(PLACEHOLDER.findall(rewrite.good)) - set(PLACEHOLDER.findall(rewrite.bad))):
                recovered.findings.append(Finding.of("dropped_placeholder", file=name, placeholders=dropped))
    kept = {case.sample for case in cases}
    good, bad = _transcripts(logs, [pair for pair in samples if pair[1].id in kept])
    recover_messages(logs, (good, bad), recovered)
    recover_tools([case.tools for case in cases], good, bad, recovered)
    recovered.findings += _later_setups(good.values(), bad.values())
    for slot, rows in table.items() if not recovered.good else ():
        for rewrite in filter(any, find_rewrites(rows, recovered.placeholders) or []):
            recovered.add(slot.stem, rewrite)
    return recovered


def _cases(logs: LogPair, samples: list[SamplePair]) -> list[_RequestPair]:
    if not samples:
        raise _refusal(logs, "The logs have no sample in common, so there are no requests to compare.")
    cases = []
    for before, after in samples:
        good, bad = first_request(before, logs.good.model), first_request(after, logs.bad.model)
        if good is None or bad is None:
            continue
        for what in good.frame:
            if good.frame[what] != bad.frame[what]:
                raise _refusal(logs, f"In sample {after.id}, {what} changed. Only edits to text can be tested.")
        tools = compare_tools(good.tools, bad.tools)
        good = replace(good, texts=good.texts | by_position((each.stems[1], each.good) for each in tools.descriptions))
        bad = replace(bad, texts=bad.texts | by_position((each.stems[1], each.bad) for each in tools.descriptions))
        own = _question(before) if _question(before) == _question(after) else ""
        cases.append(_RequestPair(after.id, good, bad, tools, own, before.metadata == after.metadata))
    if not cases:
        raise _refusal(logs, "No sample has a request to the model in both logs.")
    return cases


def _transcripts(logs: LogPair, samples: list[SamplePair]) -> list[dict[str | int, Transcript]]:
    """Each log's transcripts by their ids in the bad log. A message may be sent in any epoch, so all are read."""
    runs = logs.good, logs.bad
    old, new = (
        {tool.name for sample in run.log.samples or [] for _, call in solving_calls(sample) for tool in call.tools}
        for run in runs
    )
    sides = []
    for side, run in enumerate(runs):
        ids = {pair[side].id: pair[1].id for pair in samples}
        transcripts: dict[str | int, Transcript] = {}
        for sample in (sample for sample in run.log.samples or [] if sample.id in ids):
            name = ids[sample.id] if sample.epoch == 1 else f"{ids[sample.id]} (epoch {sample.epoch})"
            transcripts[name] = read_transcript(sample, run.model, frozenset(old & new))
        sides.append(transcripts)
    return sides


def _later_setups(good: Iterable[Transcript], bad: Iterable[Transcript]) -> Iterator[Finding]:
    """The header gives the first request's model and settings. A sub-agent may have its own, which no hunk sets."""
    old, new = sides = defaultdict[LoggedAgent, set[str]](set), defaultdict[LoggedAgent, set[str]](set)
    for side, transcripts in zip(sides, (good, bad), strict=True):
        for agent, setups in (item for transcript in transcripts for item in transcript.setups.items()):
            side[agent] |= setups
    for agent in (agent for agent in new if agent in old and old[agent] != new[agent]):
        before, after = (", ".join(sorted(each[agent])) or "those of the first request" for each in sides)
        whose = f" of the agent {agent.name}" * bool(agent.name)
        yield Finding.of("later_settings", whose=whose, good=before, bad=after)


def _own_settings(logs: LogPair, cases: list[_RequestPair]) -> list[Finding]:
    """A hunk sets what a log's header says. A solver that passes a setting of its own overrides that."""
    names = set()
    old, new = logs.good.generate_config, logs.bad.generate_config
    for good, bad in ((case.good.settings, case.bad.settings) for case in cases):
        differing = (name for name in good | bad if differ(good.get(name), bad.get(name)))
        names |= {name for name in differing if not differ(old.get(name), new.get(name))}
    # A request with no tools has no choice among them, and an added tool is a hunk of its own.
    ignored = {*DELIVERY_SETTINGS, "system_message", "seed", "extra_headers"}
    ignored |= set() if all(case.good.tools and case.bad.tools for case in cases) else {"tool_choice"}
    return [Finding.of("request_settings", names=own)] if (own := sorted(names - ignored)) else []


def _question(sample: "EvalSample") -> str:
    if isinstance(sample.input, str):
        return sample.input
    return next((message.text for message in reversed(sample.input) if message.role == "user"), "")


def _without_edited_data(cases: list[_RequestPair]) -> tuple[list[_RequestPair], list[Finding]]:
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
    return [case for case in cases if case.sample not in odd], [Finding.of("edited_metadata", cases=odd)]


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

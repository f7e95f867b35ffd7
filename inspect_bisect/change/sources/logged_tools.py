"""Recovering what changed in the tools of two logs, including those that only a sub-agent has."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...findings import Finding
from .recovered import LATER, Recovered
from .requests import Toolset
from .rewrites import PLACEHOLDER, Sent, find_rewrites
from .templates import edit_signature
from .tool_edits import NAME, WHOLE, ToolComparison, ToolEdit, compare_tools
from .transcripts import LoggedAgent, Transcript

if TYPE_CHECKING:
    from inspect_ai.tool import ToolInfo

_SHOWN_CHARACTERS = 80

_Transcripts = Mapping[str | int, Transcript]
_Offers = dict[LoggedAgent, dict[str | int, list[list["ToolInfo"]]]]


def recover_tools(first: Sequence[ToolComparison], good: _Transcripts, bad: _Transcripts, recovered: Recovered) -> None:
    """`first` compares the tools of first requests, whose descriptions have been recovered already."""
    old, new = _offers(good), _offers(bad)
    later = [pair for agent in new if agent in old for pair in _paired_offers(old[agent], new[agent])]
    _add_descriptions(later, first, recovered)
    comparisons = [*first, *(comparison for _, comparison in later)]
    _add_edits(comparisons, good, recovered)

    compared = {name for comparison in comparisons for tools in comparison.toolsets for name in tools}
    for own, other, end in ((old, new, "good"), (new, old, "bad")):
        offered = (tool for agent in own if agent not in other for each in own[agent].values() for tool in each[0])
        if names := sorted({tool.name for tool in offered} - compared):
            recovered.findings.append(Finding.of("one_sided_tools", side=end, tools=names))
    if reordered := sorted({name for comparison in comparisons for name in comparison.reordered}):
        recovered.findings.append(Finding.of("tool_order", tools=reordered))
    _compare_results(good, bad, recovered)


def _offers(transcripts: _Transcripts) -> _Offers:
    offers: _Offers = {}
    for sample, transcript in transcripts.items():
        for agent, tools in transcript.offers:
            offers.setdefault(agent, {}).setdefault(sample, []).append(tools)
    return offers


def _paired_offers(
    good: Mapping[str | int, list[list["ToolInfo"]]], bad: Mapping[str | int, list[list["ToolInfo"]]]
) -> Iterator[tuple[str | int, ToolComparison]]:
    """One agent's tools in each sample that reached it in both logs, or else in any two samples."""
    samples = [(sample, sample) for sample in bad if sample in good] or [(next(iter(good)), next(iter(bad)))]
    for before, after in samples:
        yield from ((after, compare_tools(*pair)) for pair in zip(good[before], bad[after], strict=False))


def _add_descriptions(
    later: Sequence[tuple[str | int, ToolComparison]], first: Sequence[ToolComparison], recovered: Recovered
) -> None:
    known = {description for comparison in first for description in comparison.descriptions}
    table: defaultdict[tuple[str, str], list[Sent]] = defaultdict(list)
    for sample, comparison in later:
        for stems, good, bad in set(comparison.descriptions) - known:
            if good != bad:
                table[stems].append(Sent(sample, good, bad, ""))
        for stems, good, bad in comparison.descriptions:
            if good == bad:
                recovered.keep(comparison.toolsets, stems, good)
    for stems, rows in sorted(table.items()):
        rewrites = find_rewrites(rows, recovered.placeholders)
        for rewrite in rewrites or []:
            recovered.add(LATER + stems[1], rewrite, stems)
        if rewrites is None:
            recovered.findings.append(Finding.of("uneven_tool_edit", name=f"The description {stems[1]}"))


def _add_edits(comparisons: Sequence[ToolComparison], good: _Transcripts, recovered: Recovered) -> None:
    versions: defaultdict[str, list[ToolEdit]] = defaultdict(list)
    for edit in (edit for comparison in comparisons for edit in comparison.edits):
        if edit not in versions[edit.name]:
            versions[edit.name].append(edit)
    calls = [call for transcript in good.values() for call in transcript.calls.values()]
    for name, (edit, *others) in sorted(versions.items()):
        edited: set[Toolset] = set()
        spared: set[Toolset] = set()
        for comparison in comparisons:
            holders = {tools for tools in comparison.toolsets if tools.intersection(edit.names)}
            (edited if edit in comparison.edits else spared).update(holders)
        if others or edited & spared:
            recovered.findings.append(Finding.of("uneven_tool_edit", name=name))
        elif edit.part == WHOLE and edit.after is None:
            recovered.findings.append(Finding.of("removed_tool", tool=edit.names[0]))
        elif (refused := edit.refused(call.arguments for call in calls if call.function == edit.names[0])) is not None:
            recovered.findings.append(Finding.of("narrowed_tool", name=name, call=_shown(refused)))
        else:
            recovered.tool_edits.append(edit._replace(spared=frozenset(spared)))


def _compare_results(good: _Transcripts, bad: _Transcripts, recovered: Recovered) -> None:
    """No hunk stands for a tool's code or data. A change there shows as another result for the same calls."""
    renamed = {edit.before: edit.after for edit in recovered.tool_edits if edit.part == NAME}
    differing: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for sample in (sample for sample in bad if sample in good):
        for old, new in zip(good[sample].calls.values(), bad[sample].calls.values(), strict=False):
            if (renamed.get(old.function, old.function), old.arguments) != (new.function, new.arguments):
                break
            before, after = good[sample].results.get(old.id), bad[sample].results.get(new.id)
            if before is not None and after is not None and before != after and not PLACEHOLDER.fullmatch(after):
                differing[new.function].append((before, after))
                break
    for tool, results in differing.items():
        edits = Counter(edit_signature(*pair) for pair in results)
        # Results that differ in a new way each time are more likely to hold a time or a random id.
        is_edit = len(bad) == 1 or max(edits.values()) > 1
        shown = {"tool": tool, "good": _shown(results[0][0]), "bad": _shown(results[0][1])}
        recovered.findings.append(Finding.of("tool_result" if is_edit else "varying_tool_result", **shown))


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[: _SHOWN_CHARACTERS - 1]}…"

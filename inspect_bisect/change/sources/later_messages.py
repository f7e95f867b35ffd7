"""Recovering the messages that come after a sample's first request, such as a reminder or a sub-agent's prompt."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product

from ...findings import Finding
from .differences import SOLVER_STEP, TASK_ARG, task_facts
from .logs import LogPair
from .recovered import LATER, Recovered
from .renames import likeness
from .requests import file_name
from .rewrites import PLACEHOLDER, Rewrite, Sent, find_rewrites, is_made_from
from .transcripts import LaterText, LoggedAgent, Transcript

_SHOWN_CHARACTERS, _MOST_FINDINGS = 80, 3

_Texts = dict[str | int, list[LaterText]]
"""Some of a log's texts, by their sample's id in the bad log."""
_Pair = tuple[str | int, LaterText, LaterText]


def recover_messages(logs: LogPair, sides: Sequence[Mapping[str | int, Transcript]], recovered: Recovered) -> None:
    """Add a file for each later message that changed, and a note on each that cannot be paired."""
    groups: defaultdict[tuple[LoggedAgent, str], tuple[_Texts, _Texts]] = defaultdict(lambda: ({}, {}))
    for side, transcripts in enumerate(sides):
        for sample, transcript in transcripts.items():
            for text in transcript.texts:
                groups[text.agent, text.role][side].setdefault(sample, []).append(text)

    arguments = _arguments(logs)
    differing: list[tuple[int, LaterText]] = []
    unpaired: set[tuple[int, LaterText]] = set()
    for (agent, role), (good, bad) in groups.items():
        good, bad = _without_shared(good, bad, recovered)
        left = [(side, text) for side, texts in enumerate((good, bad)) for text in _flat(texts)]
        rewrites = [rewrite for pairs in _pairs(good, bad) for rewrite in _rewrites(pairs, recovered)]
        rewrites += [each for each in arguments if any(_is_only_in(each, side, text, rewrites) for side, text in left)]
        for rewrite in rewrites:
            if rewrite.good != rewrite.bad:
                recovered.add(LATER + "/".join(filter(None, [file_name(agent.name), role])), rewrite, [role])
        differing += left
        unpaired |= {(side, text) for side, text in left if not _is_explained(side, text, rewrites)}

    toolsets = {tools for side in sides for transcript in side.values() for tools in transcript.toolsets}
    for name in (name for name in recovered.stems if name.startswith(LATER)):
        rewrite = Rewrite(recovered.good[name], recovered.bad[name])
        # Another agent that sent the bad version has had the same edit. The rest may still send the good one.
        unpaired = {(side, text) for side, text in unpaired if not (side and _is_explained(side, text, [rewrite]))}
        own = [(side, text) for side, text in differing if (side, text) not in unpaired]
        edited = {text.tools for side, text in own if _is_explained(side, text, [rewrite])}
        recovered.keep(toolsets - edited, recovered.stems[name], rewrite.good)
    examples = {(side, text.agent.name, text.role): text for side, text in differing if (side, text) in unpaired}
    recovered.findings += [_unpaired(key[0], examples[key]) for key in sorted(examples)[:_MOST_FINDINGS]]


def _flat(texts: _Texts) -> list[LaterText]:
    return [text for each in texts.values() for text in each]


def _without_shared(good: _Texts, bad: _Texts, recovered: Recovered) -> tuple[_Texts, _Texts]:
    """Take out what both logs sent, in any sample, and what only passes on the words of the model or of a tool."""
    old, new = _flat(good), _flat(bad)
    texts = {each.text for each in old} & {each.text for each in new}
    templates = {each.template for each in old} & {each.template for each in new}
    for each in (*old, *new):
        if each.text in texts:
            recovered.keep([each.tools], [each.role], each.text)

    def differs(each: LaterText) -> bool:
        is_own = each.role == "system" or PLACEHOLDER.sub("", each.template).strip()
        return bool(is_own) and each.text not in texts and each.template not in templates

    good, bad = ({sample: list(filter(differs, own)) for sample, own in side.items()} for side in (good, bad))
    return good, bad


def _pairs(good: _Texts, bad: _Texts) -> Iterator[list[_Pair]]:
    """For each cue, the texts that answer it in both logs. Those of one sample are paired, if any sample has both."""
    for cue in dict.fromkeys(text.cue for text in _flat(bad)):
        old, new = (
            {sample: [text for text in texts if text.cue == cue] for sample, texts in side.items()}
            for side in (good, bad)
        )
        pairs = [(sample, *pair) for sample in new for pair in _most_alike(old.get(sample, []), new[sample])]
        before, after = ({text.template: text for text in _flat(side)} for side in (old, new))
        if not pairs and len(before) == len(after) == 1:
            pairs = [("", *pair) for pair in zip(before.values(), after.values(), strict=True)]
        if pairs:
            yield pairs


def _most_alike(old: list[LaterText], new: list[LaterText]) -> Iterator[tuple[LaterText, LaterText]]:
    def rank(pair: tuple[int, int]) -> tuple[float, int]:
        return -likeness(old[pair[0]].template, new[pair[1]].template), abs(pair[0] - pair[1])

    taken: dict[int, int] = {}
    for before, after in sorted(product(range(len(old)), range(len(new))), key=rank):
        if before not in taken and after not in taken.values():
            taken[before] = after
            yield old[before], new[after]


def _rewrites(pairs: list[_Pair], recovered: Recovered) -> list[Rewrite]:
    """A short reply may stand in a message by chance, so the texts are tried as they are too."""
    readings: list[Callable[[LaterText], str]] = [lambda each: each.template, lambda each: each.text]
    found = []
    for read in readings:
        rows = [Sent(sample, read(old), read(new), "") for sample, old, new in pairs]
        rewrites = find_rewrites(rows, recovered.placeholders) or []
        # The value of a placeholder is read from the version that the task sends, which may be either.
        if rewrites and all(len({frozenset(PLACEHOLDER.findall(text)) for text in each}) == 1 for each in rewrites):
            found.append(rewrites)
    return min(found, key=len, default=[])


def _arguments(logs: LogPair) -> list[Rewrite]:
    """The texts that both headers hold as the same argument, such as the `on_continue` of `react`."""
    old, new = task_facts(logs.good.log), task_facts(logs.bad.log)
    pairs = [(old[name], new.get(name)) for name in old if name.startswith((SOLVER_STEP, TASK_ARG))]
    texts = [pair for pair in pairs if all(isinstance(text, str) and text.strip() and "{" not in text for text in pair)]
    return [Rewrite(good, str(bad)) for good, bad in dict.fromkeys(texts)]


def _is_only_in(rewrite: Rewrite, side: int, text: LaterText, others: list[Rewrite]) -> bool:
    return rewrite[side] == text.text and not _is_explained(side, text, others)


def _is_explained(side: int, text: LaterText, rewrites: list[Rewrite]) -> bool:
    return any(is_made_from(rewrite[side], text.text) for rewrite in rewrites)


def _unpaired(side: int, text: LaterText) -> Finding:
    own, other = ("bad", "good") if side else ("good", "bad")
    message = f"{text.role} message" + (f" to the agent {text.agent.name}" if text.agent.name else "")
    start = text.text.strip()[:_SHOWN_CHARACTERS]
    return Finding.of("later_message", side=own, other=other, message=message, text=start)

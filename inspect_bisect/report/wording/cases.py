"""Cases whose score moved: one as an example, and all of them as a section."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from ...english import count, listing
from ...results import CaseRow, Command, Side
from ..blocks import CaseCard, Cases, Example, Reply, Section, Tag, Tone
from .phrases import Units

_CONTEXT_CHARACTERS, _LONGEST_TAG = 25, 50


def reply(prompt: str, side: Side, units: Units, tone: Tone) -> Reply:
    return Reply(prompt, units.case_level(side.score), side.output, side.reason, tone)


def case_section(
    title: str,
    rows: Sequence[CaseRow],
    units: Units,
    prompts: tuple[str, str],
    *,
    links: bool = True,
    mended: bool = False,
) -> Section | None:
    cards = [_card(row, units, prompts, links, mended) for row in rows]
    caption = "Each figure is the mean over every time that the case was run. Each output is a typical one."
    words = next((row.transcripts.view_command for row in rows if row.transcripts and links), None)
    viewer = Command(label="The links to transcripts work while this runs", words=words) if words else None
    return Section(title, [Cases(cards, caption, viewer)], detail=True) if rows else None


def clearest(rows: Sequence[CaseRow]) -> CaseRow:
    """The case that best shows why: it is like most of the others, its answers differ, and it moved furthest."""
    shared, _ = _commonest_slice(rows)

    def clarity(row: CaseRow) -> tuple[bool, bool, float]:
        moved = abs((row.before.score or 0) - (row.after.score or 0))
        return shared in row.slices, row.before.output != row.after.output, moved

    return max(rows, key=clarity)


def example(rows: Sequence[CaseRow], units: Units, prompts: tuple[str, str], *, mended: bool = False) -> Example | None:
    if not rows:
        return None
    card = _card(clearest(rows), units, prompts, False, mended)
    lines: list[tuple[Tag, str]] = []
    # On one line each, two answers that start alike would look the same.
    pairs = enumerate(zip_longest(card.before.output, card.after.output))
    shared = next((index for index, (old, new) in pairs if old != new), 0)
    skipped = shared - _CONTEXT_CHARACTERS if shared > 2 * _CONTEXT_CHARACTERS else 0
    for each in (card.before, card.after):
        label = Tag(each.prompt.lower() + ("" if units.percent else f", {each.score}"), each.tone)
        output = "…" * bool(skipped) + each.output[skipped:] or "(no answer)"
        if card.parts_at:
            lines += [(label, f"Step {card.parts_at}: {each.step}"), (Tag("its answer", "plain"), output)]
        else:
            has_reason = each.tone == "bad" and each.reason not in ("", each.output) and not units.scale.amount
            lines += [(label, output), *[(Tag("the scorer", "plain"), each.reason)] * has_reason]
    return Example(card.id, card.facts[0][1], lines)


def tagged(rows: Sequence[CaseRow]) -> str:
    """Such as `, 11 of them tagged priority=urgent`, if most of the cases share a slice."""
    name, number = _commonest_slice(rows)
    return (
        f", {'all' if number == len(rows) else f'{number:,} of them'} tagged {name}"
        if 0 < len(name) <= _LONGEST_TAG
        else ""
    )


def flipped_assertions(rows: Sequence[CaseRow]) -> str:
    flips = Counter(name for row in rows for name in row.flipped_assertions)
    names = [f"{name} ({count(number, 'case')})" for name, number in flips.most_common()]
    return f"These assertions now fail: {listing(names, 3)}." if flips else ""


def _commonest_slice(rows: Sequence[CaseRow]) -> tuple[str, int]:
    counts = Counter(name for row in rows for name in row.slices).most_common(1)
    return next((each for each in counts if each[1] > max(1, len(rows) / 2)), ("", 0))


def _card(row: CaseRow, units: Units, prompts: tuple[str, str], links: bool, mended: bool) -> CaseCard:
    """`mended` says that the second prompt is the better, where a row may be of a scorer that counts another way."""
    facts = [("Target", row.target), ("Now failing", ", ".join(row.flipped_assertions))]
    tones: tuple[Tone, Tone] = ("plain", "plain")
    if row.before.score is not None and row.after.score is not None and row.before.score != row.after.score:
        fell = (row.before.score > row.after.score) != units.scale.lower_is_better
        tones = ("good", "bad") if fell and not mended else ("bad", "good")
    before, after = reply(prompts[0], row.before, units, tones[0]), reply(prompts[1], row.after, units, tones[1])
    parting = row.transcripts.parting if row.transcripts else None
    if row.transcripts and links:
        before, after = before._replace(link=row.transcripts.before.url), after._replace(link=row.transcripts.after.url)
    if parting:
        before, after = before._replace(step=parting.before), after._replace(step=parting.after)
    named = [("Input", row.input), *(fact for fact in facts if fact[1])]
    return CaseCard(str(row.id), row.slices, named, before, after, parting.step if parting else None)

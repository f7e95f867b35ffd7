"""The result of `blame`."""

import textwrap

from ...english import count, named, sentences
from ...results import BlamedHunk, BlameResult, Effect
from ...trials import Interval
from ..blocks import Block, Hunks, Report, Section, Table, Tag, Tone
from ..safety import one_line
from .hunks import diff, gist
from .phrases import Units, unscored
from .shared import assemble, beside_tokens

_TONES: dict[str, Tone] = {"harms": "bad", "helps": "good", "unclear": "plain"}
_SUBJECT_CHARACTERS = 72


def describe_blame(result: BlameResult) -> Report:
    units = Units(result.scale, result.alpha)
    score = f"{units.noun.capitalize()}{' (points)' * units.percent}"
    rows = [[str(hunk.id), *_cells(hunk.effect, units), gist(hunk)] for hunk in result.hunks]
    rows.append(["All", *_cells(result.total, units), "the whole change"])
    numeric = ["Hunk", score, "Range", "Tokens in", "Tokens out"]
    answer: list[Block] = [
        Table([*numeric[:3], "Verdict", *numeric[3:], "Edit"], rows, numeric, excerpts="Edit"),
        sentences(
            f"Each effect is with all the other hunks applied, and {units.better}.",
            _unclear(result, units),
            _hidden(result),
            unscored(result.missing_cases),
        ),
    ]
    details = [f"Tokens are per {result.unit}. The ranges hold all together, with {units.confidence} confidence."]
    result = result.model_copy(update={"moved": beside_tokens(result.moved)})
    return assemble(result, *_headline(result), answer, [_plot(result, units), _hunks(result, units)], details=details)


def commit_message(hunk: BlamedHunk, n_hunks: int, blamed: BlameResult | None) -> str:
    """What `split` says of a hunk."""
    paragraphs = [f"Hunk {hunk.id} of {n_hunks}: {diff(hunk).place}."]
    if blamed and (effect := hunk.effect):
        units, setup = Units(blamed.scale, blamed.alpha), " with ".join(filter(None, [blamed.task, blamed.model]))
        paragraphs.append(
            f"{units.noun.capitalize()}: {units.change(effect.score)}. Verdict: {effect.verdict}. "
            f"Tokens for one call: {_tokens(effect.input_tokens)} in, {_tokens(effect.output_tokens)} out. "
            f"This was measured on {count(blamed.n_cases, 'case')} of {setup}, "
            "while all the other hunks were applied."
        )
    body = [textwrap.fill(one_line(text), _SUBJECT_CHARACTERS, break_on_hyphens=False) for text in paragraphs]
    return "\n\n".join([one_line(f"Hunk {hunk.id}, {gist(hunk)}", _SUBJECT_CHARACTERS), *body]) + "\n"


def verdict_tag(effect: Effect | None) -> Tag:
    return Tag(effect.verdict, _TONES[effect.verdict]) if effect else Tag("not measured", "unsure")


def _with(result: BlameResult, verdict: str) -> list[int | str]:
    return [hunk.id for hunk in result.hunks if hunk.effect and hunk.effect.verdict == verdict]


def _headline(result: BlameResult) -> tuple[str, Tone]:
    harms, helps = _with(result, "harms"), _with(result, "helps")
    claims = [
        f"{named('hunk', ids)} {verb}{'s' * (len(ids) == 1)}" for verb, ids in (("harm", harms), ("help", helps)) if ids
    ]
    start = "Of" if result.finished else "Unfinished. So far, of"
    found = "; ".join(claims) or f"none was shown to move the {Units(result.scale, result.alpha).noun}"
    headline = f"{start} {count(len(result.hunks), 'hunk')}, {found}."
    return headline, "bad" if harms else "good" if helps else "plain" if result.finished else "unsure"


def _unclear(result: BlameResult, units: Units) -> str:
    lows = [hunk.effect.score.low for hunk in result.hunks if hunk.effect and hunk.effect.verdict == "unclear"]
    return f"A hunk marked unclear could still cost up to {units.size(min(lows))}." if lows else ""


def _hidden(result: BlameResult) -> str:
    if result.total.verdict != "harms" or _with(result, "harms"):
        return ""
    return "The whole change does harm, but no one hunk was shown to. Small harms may add up, or two may overlap."


def _cells(effect: Effect | None, units: Units) -> list[str | Tag]:
    if effect is None:
        return ["", "", verdict_tag(effect), "", ""]
    score = [units.signed(effect.score.estimate), units.bounds(effect.score)]
    return [*score, verdict_tag(effect), _tokens(effect.input_tokens), _tokens(effect.output_tokens)]


def _tokens(effect: Interval | None) -> str:
    if effect is None:
        return "?"
    estimate, margin = round(effect.estimate, 1), round(effect.high - effect.estimate, 1)
    return (f"{estimate:+,.1f}" if estimate else "0.0") + (f" ±{margin:,.1f}" if margin else "")


def _plot(result: BlameResult, units: Units) -> Section:
    gains = {f"Hunk {hunk.id}": hunk.effect.score for hunk in result.hunks if hunk.effect}
    return Section("Evidence", [units.gain_plot(gains | {"The whole change": result.total.score})], detail=True)


def _hunks(result: BlameResult, units: Units) -> Section:
    diffs = [
        diff(hunk, verdict_tag(hunk.effect), units.change(hunk.effect.score) if hunk.effect else "")
        for hunk in result.hunks
    ]
    return Section("The whole change", [Hunks(diffs)], detail=True)

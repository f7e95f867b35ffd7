"""The result of `blame`."""

import textwrap

from ...results import BlamedHunk, BlameResult, Effect
from ...trials import Interval
from ..blocks import Block, Hunks, IntervalPlot, Report, Section, Table, Tag, Tone
from ..safety import one_line
from .hunks import diff, gist
from .phrases import Units, count, named, sentences
from .shared import assemble

_TONES: dict[str, Tone] = {"harms": "bad", "helps": "good", "unclear": "plain"}
_SUBJECT_CHARACTERS = 72


def describe_blame(result: BlameResult) -> Report:
    units = Units(result.scale, result.alpha)
    score = f"Score{' (points)' * units.percent}"
    rows = [[str(hunk.id), *_cells(hunk.effect, units), gist(hunk)] for hunk in result.hunks]
    epochs = count(result.epochs, "epoch") if result.epochs else "part of an epoch"
    rows.append(["All", *_cells(result.total, units), "the whole change"])
    numeric = ["Hunk", score, "Interval", "Tokens in", "Tokens out"]
    answer: list[Block | str] = [
        Table([*numeric[:3], "Verdict", *numeric[3:], "Edit"], rows, numeric),
        sentences(
            f"Each row is what that hunk does beside all the others, over {epochs}.",
            f"The {units.confidence} intervals hold for all rows together. Tokens are per call.",
            _hidden(result),
            f"No score under some prompt for {named('case', result.missing_cases)}." if result.missing_cases else "",
        ),
    ]
    return assemble(result, *_headline(result), answer, [_plot(result, units), _hunks(result, units)])


def commit_message(hunk: BlamedHunk, n_hunks: int, blamed: BlameResult | None) -> str:
    """What `split` says of a hunk."""
    paragraphs = [f"Hunk {hunk.id} of {n_hunks}: {diff(hunk).place}."]
    if blamed and hunk.effect:
        paragraphs.append(
            f"Measured on {count(blamed.n_cases, 'case')} of {blamed.task} with {blamed.model}, as what this hunk does "
            f"beside all the others. {effect_in_words(hunk.effect, Units(blamed.scale, blamed.alpha))}"
        )
    body = [textwrap.fill(one_line(text), _SUBJECT_CHARACTERS, break_on_hyphens=False) for text in paragraphs]
    return "\n\n".join([one_line(f"Hunk {hunk.id}, {gist(hunk)}", _SUBJECT_CHARACTERS), *body]) + "\n"


def effect_in_words(effect: Effect, units: Units) -> str:
    tokens = f"Tokens a call: {_tokens(effect.input_tokens)} in, {_tokens(effect.output_tokens)} out."
    return f"Score: {units.change(effect.score)} ({effect.verdict}). {tokens}"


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
    headline = f"{start} {count(len(result.hunks), 'hunk')}, {'; '.join(claims) or 'none was shown to move the score'}."
    return headline, "bad" if harms else "good" if helps else "plain" if result.finished else "unsure"


def _hidden(result: BlameResult) -> str:
    if result.total.verdict != "harms" or _with(result, "harms"):
        return ""
    return "The whole change harms, though no hunk was shown to: small harms may add up, or two may do the same harm."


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
    effects = [(f"Hunk {hunk.id}", hunk.effect) for hunk in result.hunks] + [("The whole change", result.total)]
    points = [units.gain_point(name, effect.score, _TONES[effect.verdict]) for name, effect in effects if effect]
    caption = f"Effect on the score{', in points' * units.percent}, with {units.confidence} intervals"
    return Section("Evidence", [IntervalPlot(caption, points, "", reference=0)], detail=True)


def _hunks(result: BlameResult, units: Units) -> Section:
    diffs = [
        diff(hunk, verdict_tag(hunk.effect), units.change(hunk.effect.score) if hunk.effect else "")
        for hunk in result.hunks
    ]
    return Section("The whole change", [Hunks(diffs)], detail=True)

"""The result of `run`: the answer. `run_evidence` has the rest."""

from dataclasses import replace
from statistics import fmean

from ...results import Cause, RunResult
from ...trials import Interval
from ..blocks import Block, Figure, Figures, Hunks, Report, Table, Tag, Tone
from .hunks import abridged, diff, gist, parts_of
from .phrases import Units, count, named, opposite, roughly, sentences
from .run_evidence import CULPRIT, evidence, whole_change
from .shared import assemble, case_section, dominant_slice, flipped_assertions

_RANKED = 8

Finding = tuple[str, Tone, list[Block | str]]


def describe_run(result: RunResult) -> Report:
    units = Units(result.scale, result.alpha)
    finding = {
        "found": _found,
        "no_regression": _no_regression,
        "inconclusive": _inconclusive,
        "model_changed": _model_changed,
    }[result.status]
    cases = case_section("Broken cases", result.cases, units, ("Repaired prompt", "Bad prompt"), in_terminal=0)
    return assemble(result, *finding(result, units), [evidence(result, units), cases, whole_change(result, units)])


def _found(result: RunResult, units: Units) -> Finding:
    diffs = []
    for hunk in result.culprits:
        parts = [diff(part, Tag("at fault", "bad")) for part in parts_of(hunk, result.parts)]
        diffs += [replace(part, is_part=False) for part in parts] or [diff(hunk, CULPRIT)]
    narrowed = f"The harm was narrowed down to {named('part', (part.id for part in result.parts))}."
    suspects = f"Also suspected, but not confirmed: {named('hunk', result.suspects)}."
    broken, recovery = _broken(result, units), _recovery(result, units)
    answer: list[Block | str] = [
        Hunks([abridged(each) for each in diffs]),
        sentences(*(_how_it_harms(cause, result) for cause in result.causes), narrowed if result.parts else ""),
        Figures([*broken.figures, *recovery.figures], [*broken.sentences, *recovery.sentences]),
        *(_ends(result, units) if _made_up_for(result) else []),
        sentences(_remainder(result, units), suspects if result.suspects else ""),
        flipped_assertions(result.cases),
    ]
    return _found_headline(result), "bad", answer


def _found_headline(result: RunResult) -> str:
    who = f"{named('Hunk', (hunk.id for hunk in result.culprits))} of {len(result.hunks):,}"
    what = "part of the regression" if _some_remains(result) else "the regression"
    if _made_up_for(result):
        return f"{who} {'does' if len(result.culprits) == 1 else 'do'} harm, but other hunks seem to make up for it."
    kinds = [cause.kind for cause in result.causes]
    if kinds == ["together"]:
        return f"{who} caused {what}, but only together."
    if kinds == ["either"]:
        return f"{who} caused {what}: {'either' if len(result.culprits) == 2 else 'any one'} is enough."
    if len(kinds) > 1 and set(kinds) == {"alone"}:
        return f"{who} each caused part of the regression."
    return f"{who} caused {what}."


def _made_up_for(result: RunResult) -> bool:
    """Whether the change as a whole seems to keep the score, or to raise it."""
    drop, recovered = result.drop, result.recovered
    return bool(drop and recovered and drop.low <= 0 and drop.estimate < recovered.estimate / 4)


def _some_remains(result: RunResult) -> bool:
    return result.spread or (result.remaining is not None and result.remaining.low > 0)


def _how_it_harms(cause: Cause, result: RunResult) -> str:
    who, two = named("Hunk", cause.hunks), len(cause.hunks) == 2
    every = "both" if two else "all"
    if cause.kind == "together":
        return f"{who} harm only when {every} are applied, so it is enough to revert one."
    if cause.kind == "either":
        return f"{who} do the same harm, each without the other{'s' * (not two)}, so {every} must be reverted."
    among_others = any(other.kind != "alone" for other in result.causes)
    return f"{who} harms on its own." if among_others else ""


def _broken(result: RunResult, units: Units) -> Figures:
    label, number = "Broken cases", len(result.broken_cases)
    if not number:
        return Figures([Figure(label, "None confirmed")], ["No single case was confirmed as broken."])
    alone = len(result.culprits) == 1
    # Beside a part, "it" would credit the part with the figures of its hunk.
    who = named("Hunk", result.revert) if result.parts else "It"
    scores = [(row.before.score, row.after.score) for row in result.cases]
    known = [(before, after) for before, after in scores if before is not None and after is not None]
    fall = ""
    if known:
        before, after = (units.case_level(fmean(side)) for side in zip(*known, strict=True))
        without, again = "it" if alone else named("hunk", result.revert), "it" if len(result.revert) == 1 else "them"
        fall = f"{'that case scores' if number == 1 else 'they score'} {before} without {without}, {after} with {again}"
    tagged = dominant_slice(result.cases)
    detail = "; ".join(filter(None, [tagged[1:-1], fall]))
    breaks = sentences(f"{who} breaks" if alone else "They break", count(number, "case"), tagged)
    return Figures(
        [Figure(label, f"{number:,} of {result.n_cases:,}", detail[:1].upper() + detail[1:])],
        [f"{breaks}: {fall}." if fall else f"{breaks}."],
    )


def _recovery(result: RunResult, units: Units) -> Figures:
    what = "it alone" if len(result.culprits) == 1 and not result.parts else named("hunk", result.revert)
    bad, repaired, good = (_level(result, prompt) for prompt in ("bad", "repaired", "good"))
    target = f"The good prompt scores {units.level(good)}" if good is not None else ""
    figures = []
    if bad is not None and repaired is not None:
        figures.append(Figure(f"{units.score} after the revert", units.shift(bad, repaired, None), target))
    figures += _difference("Effect of the revert", result.recovered, units)
    shift = units.shift(bad, repaired, result.recovered)
    return Figures(figures, [sentences(f"Reverting {what}: {shift}.", target and f"{target}.")] if shift else [])


def _remainder(result: RunResult, units: Units) -> str:
    drop, recovered, remaining = result.drop, result.recovered, result.remaining
    explained = left = ""
    if recovered and recovered.low <= 0:
        explained = "The interval for the revert's effect includes zero."
    elif drop and recovered and drop.estimate > 0 and not _made_up_for(result):
        # A ratio of two estimates deserves no finer step.
        share = 5 * round(20 * recovered.estimate / drop.estimate)
        amount = "little" if share == 0 else f"about {share}%" if share < 100 else "about all"
        amount = "most" if share >= 100 and _some_remains(result) else amount
        explained = f"The revert undoes {amount} of the estimated {units.drop}."
    if remaining and remaining.low > 0:
        left = f"Some harm remains (repaired against good: {units.change(opposite(remaining))})."
    elif remaining and not result.spread:
        left = "No further harm was confirmed."
    return sentences(explained, left, "No single hunk explains the rest." if result.spread else "")


def _no_regression(result: RunResult, units: Units) -> Finding:
    headline = "No regression was found."
    if result.drop is None:
        return headline, "good", _ends(result, units)
    size = units.size(result.min_drop)
    ruled_out = f"A {units.drop} of {size} or more is ruled out at {units.confidence} confidence."
    if result.drop.high < 0:
        smaller = "The change made the score better."
    elif result.drop.low > 0:
        headline, smaller = f"No regression of {size} or more was found.", f"There is a smaller {units.drop}."
    else:
        smaller = "A smaller one is still possible."
    return headline, "good", [sentences(ruled_out, smaller), *_ends(result, units)]


def _model_changed(result: RunResult, units: Units) -> Finding:
    prompt = "No harm by the prompt change was confirmed." if result.hunks else "The prompts are the same."
    ends = _ends(result, units, "From the good prompt on the old model to the bad prompt on the new one")
    return "The change of model caused the regression.", "bad", [prompt, *ends]


def _inconclusive(result: RunResult, units: Units) -> Finding:
    calls = result.calls_to_settle
    settle = f"About {roughly(calls)} more calls may settle it." if calls else ""
    if result.spread:
        headline = f"The {units.drop} is real, but no single hunk explains it."
    elif result.drop and result.drop.low > 0:
        headline = f"Inconclusive: there seems to be a {units.drop}, but no cause is confirmed."
    else:
        headline = "Inconclusive: a regression was neither confirmed nor ruled out."
    return headline, "unsure", [*_ends(result, units), settle, *_suspects(result, units)]


def _suspects(result: RunResult, units: Units) -> list[Block | str]:
    hunks = {hunk.id: hunk for hunk in result.hunks}
    ranked = [number for number in result.suspects if number in result.harm][:_RANKED]
    if not ranked:
        if len(result.suspects) == len(hunks):
            return ["No hunk has been cleared."] if hunks else []
        return [f"Still under suspicion: {named('hunk', result.suspects)}."] if result.suspects else []
    rows = [(str(number), units.amount(-result.harm[number]), gist(hunks[number])) for number in ranked]
    others = [number for number in result.suspects if number not in ranked]
    return [
        "The suspects, the likeliest first. None is confirmed.",
        Table(["Hunk", "Rough effect", "Edit"], rows, numeric=["Hunk", "Rough effect"]),
        f"Then {named('hunk', others)}." if others else "",
    ]


def _ends(result: RunResult, units: Units, label: str = "From the good prompt to the bad one") -> list[Block | str]:
    good, bad, change = _level(result, "good"), _level(result, "bad"), result.drop and opposite(result.drop)
    levels = units.shift(good, bad, None)
    figures = ([Figure(units.score, levels, label)] if levels else []) + _difference("Change", change, units)
    return [Figures(figures, [f"{label}: {units.shift(good, bad, change)}."])] if figures else []


def _difference(label: str, gain: Interval | None, units: Units) -> list[Figure]:
    return [Figure(label, units.amount(gain.estimate), units.interval(gain))] if gain else []


def _level(result: RunResult, prompt: str) -> float | None:
    return result.levels[prompt].estimate if prompt in result.levels else None

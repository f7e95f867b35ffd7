"""The result of `run`."""

from statistics import fmean

from ...results import Cause, RunResult
from ..blocks import Block, Hunks, IntervalPlot, Paragraph, Report, Section, StepPlot, Table, Tag, Tone
from .hunks import diff, gist, parts_of
from .phrases import Units, count, named, opposite, roughly, sentences
from .shared import assemble, case_section, dominant_slice, flipped_assertions

_RANKED = 8
_PROMPTS: dict[str, Tone] = {"good": "plain", "bad": "bad", "repaired": "good"}

Finding = tuple[str, Tone, list[Block | str]]


def describe_run(result: RunResult) -> Report:
    units = Units(result.scale, result.alpha)
    finding = {
        "found": _found,
        "no_regression": _no_regression,
        "inconclusive": _inconclusive,
        "model_changed": _model_changed,
    }[result.status]
    cases = case_section("Broken cases", result.cases, units, ("Repaired", "Bad"), in_terminal=1)
    return assemble(result, *finding(result, units), [_plots(result, units), cases, _all_hunks(result, units)])


def _found(result: RunResult, units: Units) -> Finding:
    diffs = []
    for hunk in result.culprits:
        diffs += [diff(hunk), *(diff(part, Tag("at fault", "bad")) for part in parts_of(hunk, result.parts))]
    how = [_how_it_harms(cause, result) for cause in result.causes]
    narrowed = f"The harm was narrowed down to {named('part', (part.id for part in result.parts))}."
    suspects = f"Also suspected, but not confirmed: {named('hunk', result.suspects)}."
    answer: list[Block | str] = [
        Hunks(diffs),
        sentences(*how, narrowed if result.parts else "", _broken(result, units), flipped_assertions(result.cases)),
        _recovery(result, units),
        sentences(_remainder(result, units), suspects if result.suspects else ""),
    ]
    return _found_headline(result), "bad", answer


def _found_headline(result: RunResult) -> str:
    who = f"{named('Hunk', (hunk.id for hunk in result.culprits))} of {len(result.hunks):,}"
    what = "part of the regression" if _some_remains(result) else "the regression"
    kinds = [cause.kind for cause in result.causes]
    if kinds == ["together"]:
        return f"{who} caused {what}, but only together."
    if kinds == ["either"]:
        return f"{who} caused {what}: {'either' if len(result.culprits) == 2 else 'any one'} is enough."
    if len(kinds) > 1 and set(kinds) == {"alone"}:
        return f"{who} each caused part of the regression."
    return f"{who} caused {what}."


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


def _broken(result: RunResult, units: Units) -> str:
    number = len(result.broken_cases)
    if not number:
        return "No single case was confirmed as broken."
    they, them = ("It breaks", "it") if len(result.culprits) == 1 else ("They break", named("hunk", result.revert))
    breaks = sentences(f"{they} {count(number, 'case')}", dominant_slice(result.cases))
    scores = [(row.before.score, row.after.score) for row in result.cases]
    known = [(before, after) for before, after in scores if before is not None and after is not None]
    if not known:
        return f"{breaks}."
    before, after = (units.level(fmean(side)) for side in zip(*known, strict=True))
    again = "it" if len(result.revert) == 1 else "them"
    subject = "that case scores" if number == 1 else "those score"
    return f"{breaks}: {subject} {before} without {them}, {after} with {again}."


def _recovery(result: RunResult, units: Units) -> str:
    what = "it alone" if len(result.culprits) == 1 else named("hunk", result.revert)
    shift = units.shift(_level(result, "bad"), _level(result, "repaired"), result.recovered)
    good, wider = _level(result, "good"), result.recovered_new_cases
    return sentences(
        shift and f"Reverting {what}: {shift}.",
        f"The good prompt scores {units.level(good)}." if good is not None else "",
        f"On new cases like these, the {units.confidence} interval is {units.bounds(wider)}." if wider else "",
    )


def _remainder(result: RunResult, units: Units) -> str:
    drop, recovered, remaining = result.drop, result.recovered, result.remaining
    explained = left = ""
    if drop and recovered and drop.estimate > 0 and recovered.estimate > 0:
        # A ratio of two estimates deserves no finer step.
        share = 5 * round(20 * recovered.estimate / drop.estimate)
        amount = "little" if share == 0 else f"about {share}%" if share < 100 else "about all"
        amount = "most" if share >= 100 and _some_remains(result) else amount
        explained = f"The revert undoes {amount} of the estimated {units.drop}."
    if remaining:
        gap = f"(repaired against good: {units.change(opposite(remaining))})"
        left = f"Some harm remains {gap}." if remaining.low > 0 else f"No further harm was confirmed {gap}."
    return sentences(explained, left, "No single hunk explains the rest." if result.spread else "")


def _no_regression(result: RunResult, units: Units) -> Finding:
    # Without a measured drop, the run looked at single cases and not at the mean.
    if result.drop is None:
        return "No regression was found.", "good", [_ends(result, units)]
    ruled_out = (
        f"A {units.drop} of {units.size(result.min_drop)} or more is ruled out at {units.confidence} confidence."
    )
    if result.drop.high < 0:
        smaller = "The change made the score better."
    elif result.drop.low > 0:
        smaller = f"There is a smaller {units.drop}."
    else:
        smaller = "A smaller one is not."
    return "No regression was found.", "good", [sentences(ruled_out, smaller), _ends(result, units)]


def _model_changed(result: RunResult, units: Units) -> Finding:
    ends = _ends(result, units, "From the good prompt on the old model to the bad prompt on the new one")
    return "The change of model caused the regression.", "bad", ["No hunk was found at fault.", ends]


def _inconclusive(result: RunResult, units: Units) -> Finding:
    calls = result.calls_to_settle
    settle = f"About {roughly(calls)} more calls should settle it." if calls else ""
    if result.spread:
        headline = f"The {units.drop} is real, but no single hunk explains it."
    elif result.drop and result.drop.low > 0:
        headline = f"Inconclusive: the {units.drop} is real, but its cause is not confirmed."
    else:
        headline = "Inconclusive: a regression was neither confirmed nor ruled out."
    return headline, "unsure", [sentences(_ends(result, units), settle), *_suspects(result, units)]


def _suspects(result: RunResult, units: Units) -> list[Block | str]:
    hunks = {hunk.id: hunk for hunk in result.hunks}
    ranked = [number for number in result.suspects if number in result.harm][:_RANKED]
    if not ranked:
        return [f"Still under suspicion: {named('hunk', result.suspects)}."] if result.suspects else []
    rows = [
        (
            str(number),
            units.size(max(result.harm[number], 0)),
            f"{hunks[number].file}:{hunks[number].line}",
            gist(hunks[number]),
        )
        for number in ranked
    ]
    others = [number for number in result.suspects if number not in ranked]
    return [
        "The suspects, the most suspect first. None is confirmed, and the harms are rough estimates.",
        Table(["Hunk", "Harm", "Place", "Edit"], rows, numeric=["Hunk", "Harm"]),
        f"Then {named('hunk', others)}." if others else "",
    ]


def _ends(result: RunResult, units: Units, label: str = "From good to bad") -> str:
    shift = units.shift(_level(result, "good"), _level(result, "bad"), result.drop and opposite(result.drop))
    return shift and f"{label}: {shift}."


def _level(result: RunResult, prompt: str) -> float | None:
    return result.levels[prompt].estimate if prompt in result.levels else None


def _plots(result: RunResult, units: Units) -> Section | None:
    points = [
        units.level_point(prompt.capitalize(), result.levels[prompt], tone)
        for prompt, tone in _PROMPTS.items()
        if prompt in result.levels
    ]
    plots: list[Block] = []
    if points:
        plots.append(IntervalPlot(f"Score, with {units.confidence} intervals", points, units.symbol))
    if result.trace:
        steps = [(0, len(result.hunks)), *((step.calls, len(step.suspects)) for step in result.trace)]
        plots.append(StepPlot("Hunks under suspicion, by the search's calls", steps))
    return Section("Evidence", plots, detail=True) if plots else None


def _all_hunks(result: RunResult, units: Units) -> Section | None:
    tags: dict[int | str, Tag] = dict.fromkeys(result.suspects, Tag("suspect", "unsure"))
    tags |= {hunk.id: Tag("culprit", "bad") for hunk in result.culprits}
    effects: dict[int | str, str] = {
        number: f"rough effect {units.signed(-harm)}{' points' * units.percent}" for number, harm in result.harm.items()
    }
    blocks: list[Block] = [Hunks([diff(hunk, tags.get(hunk.id), effects.get(hunk.id, "")) for hunk in result.hunks])]
    if effects:
        blocks.insert(0, Paragraph("The rough effects steered the search and are no claim. `blame` measures them."))
    return Section("The whole change", blocks, detail=True) if result.hunks else None

"""The result of `run`."""

import re
from statistics import fmean

from ...english import count, named, sentences
from ...results import Cause, FixResult, RunResult
from ..blocks import Block, Diff, Figure, Hunks, KeyFigures, Report, Section, StepPlot, Table, Tag, Tone
from .hunks import abridged, diff, gist, parts_of
from .phrases import Units, more_calls, opposite
from .shared import HUNK, assemble, case_section, dominant_slice, flipped_assertions

_CULPRIT, _AT_FAULT, _IN_BLOCK = (Tag(label, "bad") for label in ("culprit", "at fault", "in the block"))
_RANKED = 8

_Finding = tuple[str, Tone, list[Block | None]]


def describe_run(result: RunResult) -> Report:
    units = Units(result.scale, result.alpha)
    finding = {
        "found": _found,
        "no_regression": _no_regression,
        "inconclusive": _inconclusive,
        "model_changed": _model_changed,
    }[result.status]
    cases = case_section("Broken cases", result.cases, units, ("Repaired prompt", "Bad prompt"), in_terminal=0)
    sections = [_evidence(result, units), cases, _whole_change(result, units)]
    return assemble(result, *finding(result, units), sections, _instructions(result))


def _instructions(result: RunResult) -> dict[str, str]:
    """Say what the patch does. A bare "Apply" under a culprit would read as advice to add it."""
    undo = f"Undo {'all of ' * bool(result.parts)}{named('hunk', result.revert)}"
    if len(result.culprits) == 1 and not result.parts:
        hunk = result.culprits[0]
        one_sentence = re.fullmatch(r"[^\n.!?。]+[.!?。]", (hunk.after or hunk.before).strip())
        text = "sentence" if one_sentence else "text"
        undo = {"insert": f"Remove this {text}", "delete": f"Put this {text} back"}.get(hunk.kind, undo)
    kept = len(result.hunks) - len(result.revert)
    undo += f" and keep the other {count(kept, 'edit') if kept > 1 else 'edit'}" if kept else ""
    repaired = {"Replay": "Run the repaired prompt with Inspect itself"} if result.revert else {}
    prove = {"Prove": "Go on to a proof. No call is paid for twice"}
    return {**prove, "Apply": undo, "Read": f"{undo}. This prints the edit to make in your own files", **repaired}


def culprit_diffs(result: RunResult | FixResult) -> list[Diff]:
    """A block was tested as a whole, so its members are not called culprits one by one."""
    diffs = []
    for hunk in result.culprits:
        parts = [diff(part, _AT_FAULT)._replace(is_part=False) for part in parts_of(hunk, result.parts)]
        in_block = any(cause.kind == "block" and hunk.id in cause.hunks for cause in result.causes)
        tag = _AT_FAULT if hunk in result.parts else _IN_BLOCK if in_block else _CULPRIT
        diffs += parts or [diff(hunk, tag)]
    return [abridged(each) for each in diffs]


def _found(result: RunResult, units: Units) -> _Finding:
    suspects = f"The search also suspects {named('hunk', result.suspects)}, but could not confirm that."
    answer: list[Block | None] = [
        Hunks(culprit_diffs(result)),
        sentences(*(_how_it_harms(cause, result) for cause in result.causes), _narrowed(result)),
        _only_regressed_cases(result),
        _figures(result, units),
        sentences(_remainder(result, units), suspects if result.suspects else "", flipped_assertions(result.cases)),
        _may_not_generalise(result),
        _failures(result),
    ]
    return _found_headline(result), "bad", answer


def _found_headline(result: RunResult) -> str:
    who = f"{named('Hunk', (hunk.id for hunk in result.culprits))} of {len(result.hunks):,}"
    harm = f"the rise in {Units(result.scale, result.alpha).noun}" if result.scale.amount else "the regression"
    what = f"part of {harm}" if _some_remains(result) else harm
    if result.regressed_cases:
        verb = "harms" if len(result.culprits) == 1 else "harm"
        return f"{who} {verb} the {count(len(result.regressed_cases), 'case')} that got worse."
    if _made_up_for(result):
        return f"{who} {'does' if len(result.culprits) == 1 else 'do'} harm, but other hunks seem to make up for it."
    kinds = [cause.kind for cause in result.causes]
    if kinds == ["block"]:
        return f"{who} are one edit, which caused {what}."
    if kinds == ["together"]:
        return f"{who} caused {what}, but only together."
    if kinds == ["either"]:
        return f"{who} caused {what}: {'either' if len(result.culprits) == 2 else 'any one'} is enough."
    if len(kinds) > 1 and set(kinds) == {"alone"}:
        return f"{who} each caused part of {harm}."
    return f"{who} caused {what}."


def _narrowed(result: RunResult) -> str:
    ids = [part.id for part in result.parts]
    kinds = {noun: [id for id in ids if isinstance(id, kind)] for noun, kind in (("hunk", int), ("part", str))}
    pieces = " and ".join(named(noun, numbers) for noun, numbers in kinds.items() if numbers)
    return f"On the broken cases, the harm was narrowed down to {pieces}." if ids else ""


def _only_regressed_cases(result: RunResult) -> str:
    if not result.regressed_cases:
        return ""
    return (
        f"The search covered only the {count(len(result.regressed_cases), 'case')} that got worse, not the whole "
        "suite. It does not show that the suite's score fell, and a hunk named here may help other cases."
    )


def _may_not_generalise(result: RunResult) -> str:
    if not (result.repeats_agree and result.recovered_new_cases and result.recovered_new_cases.low <= 0):
        return ""
    return (
        "This model gave the same score whenever a call was repeated, but any rewording flips a few borderline cases. "
        "The effect of this revert is no larger than that, so it may not hold on new cases."
    )


def _failures(result: RunResult) -> str:
    if not result.uneven_failures:
        return ""
    where = f"depends on {named('hunk', result.failing)}" if result.failing else "differs between the prompts"
    return (
        f"How often a call fails {where}. A failed call has no score, and the missing scores could explain the "
        "difference that was seen. Mend the failures, then run this again."
    )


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
    if cause.kind == "block":
        return f"{who} are next to each other, and were tested as one block. Not each of them need do harm."
    among_others = any(other.kind != "alone" for other in result.causes)
    return f"{who} is a separate cause." if among_others else ""


def _figures(result: RunResult, units: Units) -> KeyFigures | None:
    good, bad, repaired = (result.levels.get(prompt) for prompt in ("good", "bad", "repaired"))
    figures = [units.figure(f"Change in {units.noun}", opposite(result.drop), good, bad)] if result.drop else []
    if result.recovered:
        figures.append(units.figure(f"Reverting {named('hunk', result.revert)}", result.recovered, bad, repaired))
    # An amount often grows a little in every case, so that none stands out.
    figures += [_broken(result, units)] if result.culprits and (result.broken_cases or not result.scale.amount) else []
    return KeyFigures(figures) if figures else None


def _broken(result: RunResult, units: Units) -> Figure:
    if not result.broken_cases:
        return Figure("Broken cases", "None confirmed", "No single case was shown to have broken.")
    scores = [(row.before.score, row.after.score) for row in result.cases]
    fall = ""
    if known := [(before, after) for before, after in scores if before is not None and after is not None]:
        before, after = (units.case_level(fmean(side)) for side in zip(*known, strict=True))
        verb = "take" if result.scale.amount else "score"
        who = f"It {verb}s" if len(result.broken_cases) == 1 else f"They {verb}"
        fall = f"{who} {after} with the bad prompt, and {before} after the revert."
    share = f"{len(result.broken_cases):,} of {result.n_cases:,}"
    return Figure("Broken cases", share, sentences(fall, dominant_slice(result.cases)))


def _remainder(result: RunResult, units: Units) -> str:
    drop, recovered, remaining = result.drop, result.recovered, result.remaining
    explained = left = ""
    if recovered and recovered.low <= 0:
        explained = "Over the whole suite, the gain from the revert is too small to tell from noise."
    elif drop and recovered and drop.estimate > 0 and not _made_up_for(result):
        # A ratio of two estimates deserves no finer step.
        share = 5 * round(20 * recovered.estimate / drop.estimate)
        amount = "little" if share == 0 else f"about {share}%" if share < 100 else "about all"
        amount = "most" if share >= 100 and _some_remains(result) else amount
        explained = f"The revert undoes {amount} of the {units.drop}."
    if remaining and remaining.low > 0:
        left = f"The repaired prompt is still {units.size(remaining.estimate)} worse than the good one."
    elif remaining and remaining.high > 0:
        left = (
            f"Allowing for noise, the repaired prompt is at most {units.size(remaining.high)} worse than the good one."
        )
    elif remaining:
        left = "The repaired prompt does at least as well as the good one."
    elif not result.regressed_cases:
        left = "How much harm remains was not measured."
    return sentences(explained, left, "No single hunk explains the rest." if result.spread else "")


def _no_regression(result: RunResult, units: Units) -> _Finding:
    headline = f"No rise in {units.noun} was found." if result.scale.amount else "No regression was found."
    if result.drop is None:
        return headline, "good", []
    size = units.size(result.min_drop)
    ruled_out = f"A {units.drop} of {size} or more is ruled out, with {units.confidence} confidence."
    if result.drop.high < 0:
        smaller = f"The change made the {units.noun} better."
    elif result.drop.low > 0:
        headline, smaller = f"No regression of {size} or more was found.", f"There is a smaller {units.drop}."
    else:
        smaller = "A smaller one is still possible."
    return headline, "good", [sentences(ruled_out, smaller), _figures(result, units)]


def _model_changed(result: RunResult, units: Units) -> _Finding:
    prompt = "The edits to the prompt were not shown to do harm." if result.hunks else "The prompts are the same."
    ends = "The scores compare the good prompt on the old model with the bad prompt on the new one."
    return "The change of model caused the regression.", "bad", [sentences(prompt, ends), _figures(result, units)]


def _inconclusive(result: RunResult, units: Units) -> _Finding:
    if result.uneven_failures:
        headline = "Inconclusive: failed calls could explain the difference in score."
    elif result.likely:
        verb = "is" if len(result.likely) == 1 else "are"
        headline = f"Unproven: {named('hunk', result.likely)} of {len(result.hunks):,} {verb} the likely cause."
    elif result.likely_safe:
        headline = "Unproven: there is probably no regression."
    elif result.regressed_cases:
        headline = f"Inconclusive: {count(len(result.regressed_cases), 'case')} got worse, but no cause is confirmed."
    elif result.spread:
        headline = f"The {units.drop} is real, but no single hunk explains it."
    elif result.drop and result.drop.low > 0:
        headline = f"Inconclusive: there seems to be a {units.drop}, but no cause is confirmed."
    else:
        headline = "Inconclusive: a regression was neither confirmed nor ruled out."
    likely = [abridged(diff(hunk, Tag("unconfirmed", "unsure"))) for hunk in result.hunks if hunk.id in result.likely]
    answer: list[Block | None] = [
        Hunks(likely) if likely else None,
        _failures(result),
        _figures(result, units),
        more_calls(result.calls_to_settle, result.unit),
    ]
    told = result.likely_safe or (likely and set(result.suspects) <= set(result.likely))
    return headline, "unsure", answer if told else [*answer, *_suspects(result, units)]


def _suspects(result: RunResult, units: Units) -> list[Block]:
    hunks = {hunk.id: hunk for hunk in result.hunks}
    ranked = [number for number in result.suspects if number in result.harm][:_RANKED]
    if not ranked:
        if len(result.suspects) == len(hunks):
            return [sentences("No hunk has been cleared.", HUNK)] if hunks else []
        return [f"The search still suspects {named('hunk', result.suspects)}. {HUNK}"] if result.suspects else []
    rows = [(str(number), units.amount(-result.harm[number]), gist(hunks[number])) for number in ranked]
    others = [number for number in result.suspects if number not in ranked]
    return [
        f"These hunks are the suspects, with the likeliest first. None is confirmed. {HUNK}",
        Table(["Hunk", "Rough effect", "Edit"], rows, numeric=["Hunk", "Rough effect"]),
        f"The search also suspects {named('hunk', others)}." if others else "",
    ]


def _evidence(result: RunResult, units: Units) -> Section | None:
    gains = {
        "The whole change": result.drop and opposite(result.drop),
        "The revert": result.recovered,
        "The revert, on new cases like these": result.recovered_new_cases,
        "What the revert leaves": result.remaining and opposite(result.remaining),
    }
    blocks: list[Block] = [units.gain_plot(gains)] if any(gains.values()) else []
    if result.trace and result.status != "no_regression":
        # The search counts the calls that it asked for, of which the budget may have refused the last.
        steps = [
            (0, len(result.hunks)),
            *((min(step.calls, result.calls), len(step.suspects)) for step in result.trace),
        ]
        blocks.append(StepPlot(f"Hunks still suspected, as {result.unit}s were spent", steps))
    return Section("Evidence", blocks, detail=True) if blocks else None


def _whole_change(result: RunResult, units: Units) -> Section | None:
    tags: dict[int | str, Tag] = dict.fromkeys(result.suspects, Tag("suspect", "unsure"))
    tags |= {hunk.id: _CULPRIT for hunk in result.culprits}
    effects = {str(number): f"rough effect {units.amount(-harm)}" for number, harm in result.harm.items()}
    diffs = [diff(hunk, tags.get(hunk.id), effects.get(str(hunk.id), "")) for hunk in result.hunks]
    caveat = "A rough effect is only the guess that steered the search. `inspect-bisect blame` measures each hunk."
    blocks: list[Block] = [caveat, Hunks(diffs)] if effects else [Hunks(diffs)]
    return Section(f"The whole change: {count(len(diffs), 'hunk')}", blocks, detail=True) if diffs else None

"""The result of `run`."""

from ...change.hunks import format_subset
from ...english import count, named, sentences
from ...results import Cause, FixResult, RunResult, TriedPrompt
from ..blocks import Block, Diff, Hunks, Report, Section, SubsetPlot, SubsetRow, Table, Tag, Tone
from .cases import case_section, example, flipped_assertions, tagged
from .hunks import abridged, diff, gist, noun_of, parts_of
from .phrases import Units, more_calls
from .shared import assemble, scope

_CULPRIT, _AT_FAULT, _IN_BLOCK = (Tag(label, "bad") for label in ("culprit", "at fault", "in the block"))
_RANKED, _PLOTTED = 5, 20
_BORDERLINE_SHARE = 0.05  # Of the score's range. Any rewording may flip about so many cases.

_Verdict = tuple[str, Tone, list[Block | None]]


def describe_run(result: RunResult) -> Report:
    units = Units(result.scale, result.alpha)
    verdict = {
        "found": _found,
        "no_regression": _no_regression,
        "inconclusive": _inconclusive,
        "model_changed": _model_changed,
    }[result.status]
    cases = case_section("Broken cases", result.cases, units, _sides(result))
    sections = [_evidence(result, units), cases, _whole_change(result)]
    is_proven = result.exit_code == 1 and result.strategy == "adaptive"
    claim, details = "The cause is confirmed" * is_proven, _details(result, units) if result.culprits else []
    if not _drop_is_shown(result):
        result = result.model_copy(update={"commands": [each for each in result.commands if each.label != "Roll back"]})
    return assemble(result, *verdict(result, units), sections, _instructions(result), claim=claim, details=details)


def culprit_diffs(result: RunResult | FixResult) -> list[Diff]:
    """A block was tested as a whole, so its members are not called culprits one by one."""
    diffs, total = [], f" of {len(result.hunks):,}" if isinstance(result, RunResult) else ""
    for hunk in result.culprits:
        parts = [diff(part, _AT_FAULT)._replace(is_part=False) for part in parts_of(hunk, result.parts)]
        in_block = any(cause.kind == "block" and hunk.id in cause.hunks for cause in result.causes)
        tag = _AT_FAULT if hunk in result.parts else _IN_BLOCK if in_block else _CULPRIT
        diffs += parts or [diff(hunk, tag)._replace(title=f"Hunk {hunk.id}{total}")]
    return [abridged(each) for each in diffs]


def _undo(result: RunResult) -> tuple[str, str]:
    """What the revert does, as an order and as a noun. A bare "Apply" under a culprit would read as "add it"."""
    if len(result.culprits) > 1 or result.parts:
        hunks = f"{'all of ' * bool(result.parts)}{named('hunk', result.revert)}"
        return f"Undo {hunks}", f"Undoing {hunks}"
    verbs = {"insert": ("Remove it", "Removing it"), "delete": ("Put it back", "Putting it back")}
    verbs["reword"] = "Restore the old wording", "Restoring the old wording"
    return verbs.get(result.culprits[0].kind, ("Undo it", "Undoing it"))


def _sides(result: RunResult) -> tuple[str, str]:
    if len(result.culprits) > 1 or result.parts:
        return "Reverted", "Bad prompt"
    is_added = any(hunk.kind == "insert" for hunk in result.culprits)
    return ("Without it", "With it") if is_added else ("Without the edit", "With the edit")


def _instructions(result: RunResult) -> dict[str, str]:
    if not result.culprits:
        return {"Prove": "Go on to a proof"}
    undo, kept = _undo(result)[0], len(result.hunks) - len(result.revert)
    others = f" and keep the other {count(kept, 'edit') if kept > 1 else 'edit'}" if kept else ""
    if any(hunk.kind in ("setting", "file") and hunk.id in result.revert for hunk in result.culprits):
        undo, others = "Undo the edits to the text", ""
    return {
        "Apply": undo + others,
        "Read": f"{undo} in your own files, as this shows",
        "Mend": f"Keep what {'they were' if len(result.culprits) > 1 else 'it was'} for",
        "Prove": "Go on to look for other causes",
        "Replay": "Run the repaired prompt with Inspect itself",
    }


def _found(result: RunResult, units: Units) -> _Verdict:
    number, kinds, gain = len(result.culprits), [cause.kind for cause in result.causes], _gain(result)
    several = number > 1 and kinds != ["block"]
    who = f"{number} edits" if several else f"A block of {number} edits"
    who = who if number > 1 else f"One {noun_of(result.culprits[0])}"
    if result.scale.amount and gain > 0:
        verb, harm = "add", f"{units.size(gain)} per {result.unit}"
    elif result.broken_cases:
        more = any(each.kind in ("sweep_cut_short", "sweep_of_flaky_cases") for each in result.findings)
        share = f"{len(result.broken_cases):,} of {count(result.n_cases, 'case')}"
        verb, harm = "break", f"{'at least ' * more}{share}{tagged(result.cases)}"
    elif result.regressed_cases:
        verb, harm = "harm", f"the {count(len(result.regressed_cases), 'case')} that got worse"
    else:
        verb, harm = "make", f"the {units.noun} {f'{units.size(gain)} ' * (gain > 0)}worse"
    apart = " Each does harm by itself." * (several and set(kinds) == {"alone"})
    answer: list[Block | None] = [
        Hunks(culprit_diffs(result)),
        sentences(*(_how_it_harms(cause, result) for cause in result.causes)),
        example(result.cases, units, _sides(result)),
        sentences(_recovery(result, units), *_doubts(result, units)),
    ]
    return f"{who} {verb}{'s' * (not several)} {harm}.{apart}", "bad", answer


def _gain(result: RunResult) -> float:
    """The revert's gain, from the two levels if they are shown, so that the figures add up."""
    bad, repaired = result.levels.get("bad"), result.levels.get("repaired")
    if bad and repaired:
        return (repaired.estimate - bad.estimate) * (-1 if result.scale.lower_is_better else 1)
    return result.recovered.estimate if result.recovered else 0


def _how_it_harms(cause: Cause, result: RunResult) -> str:
    who, two = named("Hunk", cause.hunks), len(cause.hunks) == 2
    every = "both" if two else "all"
    if cause.kind == "together":
        return f"{who} harm only when {every} are applied, so it is enough to undo one."
    if cause.kind == "either":
        return f"{who} do the same harm, each without the other{'s' * (not two)}, so {every} must be undone."
    if cause.kind == "block":
        return f"{who} are neighbours that were tested as one, so some of them may be harmless."
    return f"{who} is a separate cause." if any(other.kind != "alone" for other in result.causes) else ""


def _recovery(result: RunResult, units: Units) -> str:
    good, bad, repaired = (result.levels.get(prompt) for prompt in ("good", "bad", "repaired"))
    undoing, gain, moved = _undo(result)[1], _gain(result), ""
    # The levels are rough, and must not seem to deny the harm that is confirmed on the whole suite.
    if bad and repaired and (gain > 0 or result.regressed_cases):
        verb = "lowers" if repaired.estimate < bad.estimate else "raises" if gain else "takes"
        moved = f"{undoing} {verb} the {_between(bad.estimate, repaired.estimate, units)}."
    elif gain > 0:
        moved = f"{undoing} makes the {units.noun} {units.size(gain)} better."
    return sentences(moved, f"The good prompt {units.verb}s {units.level(good.estimate)}." if good else "")


def _between(start: float, end: float, units: Units) -> str:
    """Such as `score from 80.5% to 82.7%`."""
    direction = f" ({units.better})" if units.scale.lower_is_better and not units.scale.amount else ""
    return f"{units.noun} from {units.level(start).removesuffix(units.unit)} to {units.level(end)}{direction}"


def _doubts(result: RunResult, units: Units) -> list[str]:
    """What should make the reader look further before they take the revert for the whole answer."""
    drop, gain, remaining, new_cases = result.drop, _gain(result), result.remaining, result.recovered_new_cases
    is_slight = gain < _BORDERLINE_SHARE * (result.scale.high - result.scale.low)
    doubts = {
        "Other edits seem to make up for the harm.": drop and drop.low <= 0 < gain and drop.estimate < gain / 4,
        f"This explains only part of the {units.drop}.": result.spread or (remaining and remaining.low > 0),
        f"The search also suspects {named('hunk', result.suspects)}, but could not confirm that.": result.suspects,
        "Only the cases that got worse were searched, and the same text may help others.": result.regressed_cases,
        "Any rewording can flip a few borderline cases, so this may not hold on new ones.": (
            result.repeats_agree and is_slight and new_cases and new_cases.low <= 0
        ),
    }
    return [*(text for text, applies in doubts.items() if applies), _failures(result)]


def _details(result: RunResult, units: Units) -> list[Block]:
    """A range is approximate, and the proof is not. So one that allows no gain is left out beside a confirmed cause."""
    gain, new_cases = result.recovered, result.recovered_new_cases
    noise = "The size of the revert's gain over the whole suite is only a rough estimate."
    if gain and gain.low > 0:
        noise = f"Allowing for noise, the revert moves the {units.noun} by {units.bounds(gain)}{units.unit}."
    reach = "The verdict is about these cases. It takes a larger suite to say how much new ones would gain."
    if new_cases and new_cases.low > 0:
        reach = "The gain should hold on new cases like these too."
    return [sentences(flipped_assertions(result.cases), noise * bool(gain), reach)]


def _failures(result: RunResult) -> str:
    where = f"depends on {named('hunk', result.failing)}" if result.failing else "differs between the prompts"
    if not result.uneven_failures:
        return ""
    return f"How often a {result.unit} fails {where}, and the missing scores could mislead. Mend that first."


def _drop_is_shown(result: RunResult) -> bool:
    return result.spread or bool(result.drop and result.drop.low > 0 and not result.uneven_failures)


def _whole_move(result: RunResult, units: Units) -> str:
    good, bad = result.levels.get("good"), result.levels.get("bad")
    if not (good and bad):
        return ""
    if units.level(good.estimate) == units.level(bad.estimate):
        return f"Both prompts {units.verb} {units.level(good.estimate)}."
    return f"The change takes the {_between(good.estimate, bad.estimate, units)}."


def _no_regression(result: RunResult, units: Units) -> _Verdict:
    what, size = f"rise in {units.noun}" if result.scale.amount else "regression", units.size(result.min_drop)
    drop, is_proven = result.drop, result.drop and result.strategy == "adaptive"
    smaller = f"There is a smaller {units.drop}." if drop and drop.low > 0 else ""
    headline = f"No {what}{f' of {size} or more' * bool(smaller)} was found{scope(result) or '.'}"
    # The levels are rough, and must not seem to show the very drop that is ruled out.
    move = _whole_move(result, units) if drop and drop.estimate < result.min_drop else ""
    ruled_out = f"A {units.drop} of {size} or more is ruled out, with {units.confidence} confidence."
    return headline, "good", [sentences(move, ruled_out if is_proven else "", smaller)]


def _model_changed(result: RunResult, units: Units) -> _Verdict:
    prompt = "The edits to the prompt were not shown to do harm." if result.hunks else "The prompts are the same."
    return "The change of model caused the regression.", "bad", [sentences(_whole_move(result, units), prompt)]


def _inconclusive(result: RunResult, units: Units) -> _Verdict:
    if result.uneven_failures:
        headline = f"Inconclusive: the prompts cannot be compared, as too many {result.unit}s failed."
    elif result.likely:
        verb = "is" if len(result.likely) == 1 else "are"
        headline = f"Unproven: {named('hunk', result.likely)} of {len(result.hunks):,} {verb} the likely cause."
    elif result.likely_safe:
        headline = f"Unproven: there is probably no regression{scope(result) or '.'}"
    elif result.regressed_cases:
        headline = f"Inconclusive: {count(len(result.regressed_cases), 'case')} got worse, but no cause is confirmed."
    elif result.spread:
        headline = f"The {units.drop} is real, but no single hunk explains it."
    elif _drop_is_shown(result):
        headline = f"Inconclusive: there seems to be a {units.drop}, but no cause is confirmed."
    elif any(finding.bars for finding in result.findings):
        headline = "Inconclusive: no regression is confirmed, but the change was not fully tested."
    else:
        headline = "Inconclusive: a regression was neither confirmed nor ruled out."
    likely = [abridged(diff(hunk, Tag("unconfirmed", "unsure"))) for hunk in result.hunks if hunk.id in result.likely]
    move = "" if result.uneven_failures else _whole_move(result, units)
    noise = "That may be noise." if move and result.drop and result.drop.low <= 0 < result.drop.estimate else ""
    told = result.likely_safe or (likely and set(result.suspects) <= set(result.likely))
    calls = more_calls(result.calls_to_settle, result.unit)
    figures = sentences(move, "" if result.spread else noise, _failures(result), calls)
    return headline, "unsure", [Hunks(likely) if likely else None, None if told else _suspects(result), figures]


def _suspects(result: RunResult) -> Block:
    hunks = {hunk.id: hunk for hunk in result.hunks}
    if len(result.suspects) == len(hunks) > 1 or not result.suspects:
        return "No hunk stands out yet." if result.suspects and not (result.spread or result.uneven_failures) else ""
    rows = [(str(number), gist(hunks[number])) for number in result.suspects[:_RANKED]]
    rows += [("", f"and {named('hunk', others)}") for others in [result.suspects[_RANKED:]] if others]
    return Table(["Hunk", "Unconfirmed suspects, the likeliest first"], rows, numeric=["Hunk"])


def _evidence(result: RunResult, units: Units) -> Section | None:
    def row(tried: TriedPrompt) -> SubsetRow:
        has = (
            (all if each.kind == "together" else any)(n in tried.hunks for n in each.hunks) for each in result.causes
        )
        label = Tag(format_subset(frozenset(tried.hunks)), "bad" if any(has) else "good")
        share = (tried.score - result.scale.low) / (result.scale.high - result.scale.low)
        return SubsetRow(tried.hunks, label, share, units.case_level(tried.score), tried.calls)

    most_tried = sorted(result.tried, key=lambda tried: -tried.calls)[:_PLOTTED]
    rows = sorted(map(row, most_tried), key=lambda each: each.share, reverse=not result.scale.lower_is_better)
    caption = f"The prompts that were tried most: their hunks, and their {units.noun} on the broken cases"
    hunks, culprits = ([int(hunk.id) for hunk in listed] for listed in (result.hunks, result.culprits))
    columns = ["Hunks applied", units.noun.capitalize(), "Tries"]
    plot = SubsetPlot(f"{caption} ({units.better}).", hunks, culprits, rows, columns)
    return Section("Evidence", [plot], detail=True) if rows else None


def _whole_change(result: RunResult) -> Section | None:
    tags: dict[int | str, Tag] = dict.fromkeys(result.suspects, Tag("suspect", "unsure"))
    tags |= {hunk.id: _CULPRIT for hunk in result.culprits}
    diffs = [diff(hunk, tags.get(hunk.id)) for hunk in result.hunks]
    return Section(f"The whole change: {count(len(diffs), 'hunk')}", [Hunks(diffs)], detail=True) if diffs else None

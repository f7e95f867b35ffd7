"""The result of `fix`."""

from collections.abc import Callable

from ...amounts import AMOUNTS
from ...english import count, listing, named, sentences
from ...results import CandidateRow, DemoResult, FixResult, PromptFigures
from ...scale import Scale
from ..blocks import Block, Diff, Example, Hunks, Report, Section, Table, Tag, Tone
from .cases import case_section, clearest, example
from .hunks import abridged, diff, noun_of
from .phrases import Units
from .run import culprit_diffs, describe_run
from .shared import assemble, beside_tokens, cost, scope

_OUTCOME_TONES: dict[str, Tone] = {"verified": "good", "refused": "bad", "dropped": "bad", "unproven": "unsure"}
_FEW_CASES = 5
_BLIND = (
    "No case scores better with the edit, so the suite cannot tell a fix from the revert. Read the fix yourself, or "
    "add cases or a scorer for what the edit should improve."
)


def describe_fix(result: FixResult) -> Report:
    units, is_fixed = Units(result.scale, result.alpha), result.status == "fixed"
    diffs = [*culprit_diffs(result), *_edits(result)]
    sides = ("Bad prompt", "With the fix" if is_fixed else "Reverted")
    scores, others = _side_by_side(result, units)
    drop = f"A {units.drop} of {units.size(result.min_drop)} or more is ruled out"
    answer: list[Block | None] = [
        Hunks(diffs) if diffs else None,
        example(result.cases, units, sides, mended=True),
        scores,
        sentences(_gate(result), _BLIND * (result.sees_purpose is False), "The fix is now applied." * result.applied),
    ]
    action = _action(result) if is_fixed else f"Undo {named('hunk', result.revert)}"
    instructions = {"Apply": action, "Read": f"{action} in your own files, as this shows"}
    sections = [
        _candidates(result),
        _patches(result.candidates),
        case_section("Broken cases", result.cases, units, sides, mended=True),
    ]
    claim = {"fixed": "The fix is verified", "no_regression": drop}.get(result.status, "")
    # Beside a fix, what moved under the bad prompt would read as the fix's doing.
    moved = [] if is_fixed else beside_tokens(result.moved) if others else result.moved
    result, details = result.model_copy(update={"moved": moved}), [_claim(result, units), others]
    return assemble(result, *_headline(result), answer, sections, instructions, claim=claim, details=details)


def describe_demo(result: DemoResult) -> Report:
    """The run's answer and then the fix's. Where both measured the same thing, the run's figure stands alone."""
    fixed, units = result.fix, Units(result.scale, result.alpha)
    run = describe_run(result.model_copy(update={"calls": fixed.calls, "cost": fixed.cost, "moved": []}))
    fix = describe_fix(fixed)
    if fixed.status != "fixed":
        return run._replace(answer=[*run.answer, fix.headline])
    (_, score), (other, kept) = fixed.prompts["fix"].scores.items()
    shown = clearest(result.cases)
    mended = next((row.after.output for row in fixed.cases if row.id == shown.id), "")
    answer: list[Block] = [
        "Then `inspect-bisect fix` found an edit that mends those cases, so that the sentence can stay.",
        Hunks(_edits(fixed)),
        *[Example(str(shown.id), shown.input, [(Tag("with the fix", "good"), mended)])] * bool(mended),
        f"The fix scores {units.level(score or 0)}. On the scorer {other} it gets {units.level(kept or 0)}, "
        f"where the revert gets {units.level(fixed.prompts['revert'].scores[other] or 0)}.",
    ]
    revert = run.commands[0].model_copy(update={"label": f"Or remove {named('hunk', result.revert)} instead"})
    return run._replace(
        answer=[*run.answer, *answer],
        sections=[*run.sections[:2], *fix.sections[:2], *run.sections[2:]],
        cost=cost(fixed, "Cause and fix are confirmed"),
        commands=[*fix.commands, revert],
    )


def _gate(result: FixResult) -> str:
    gate, patched = result.gate, "With the fix" if result.status == "fixed" else "With the revert"
    if gate is None:
        return (
            "It is not known whether the prompt would then pass the gate."
            if result.status == "fixed" and result.exit_code
            else ""
        )
    if gate.status == "passed":
        return f"{patched}, the prompt passes the gate."
    if gate.status == "inconclusive":
        return f"{patched}, the gate is still inconclusive on {gate.scorer}."
    lost = listing(map(str, gate.regressed_cases), _FEW_CASES)
    why = f"the other edits break {lost}" if lost else f"it is still worse than the good prompt on {gate.scorer}"
    return f"{patched}, the prompt still fails the gate, because {why}."


def _edits(result: FixResult) -> list[Diff]:
    return [diff(hunk, Tag("verified", "good"))._replace(title="Fix") for hunk in result.edits]


def _adds_a_sentence(result: FixResult) -> bool:
    return [noun_of(hunk) for hunk in result.edits] == ["sentence"]


def _action(result: FixResult) -> str:
    """The patch makes the edits that are shown as the fix, and no other."""
    if _adds_a_sentence(result):
        return "Add the fix's sentence, and keep every edit"
    return f"Make the fix's {'edits' if len(result.edits) > 1 else 'edit'}, and change nothing else"


def _headline(result: FixResult) -> tuple[str, Tone]:
    if result.status == "no_regression":
        return f"No regression was found{scope(result) or ', so there is nothing to fix.'}", "good"
    if result.status == "fixed":
        broken, left = len(result.broken_cases), result.prompts["fix"].still_broken
        harm = (
            f"{f'{broken - left:,} of ' * bool(left)}the {count(broken, 'broken case')}" if broken else "the regression"
        )
        keeps = ", and keeps what the change gained" if result.sees_purpose else ""
        what = "one more sentence" if _adds_a_sentence(result) else "a small edit"
        but = " But the change has not passed the gate." * bool(result.exit_code)
        return f"Fixed{scope(result) or f': {what} mends {harm}{keeps}.'}{but}", "unsure" if but else "good"
    if result.status == "revert_only":
        way_back = f"Undoing {named('hunk', result.revert)}" if result.revert else "Going back to the old model"
        return f"No fix was verified. {way_back} is the way back.", "bad"
    if result.revert:
        return "Inconclusive: the cause is known, but the search for a fix could not be completed.", "unsure"
    return "Inconclusive: no cause was confirmed, so no fix was tried.", "unsure"


def _claim(result: FixResult, units: Units) -> str:
    drop = f"{units.drop} of {units.size(result.min_drop)} or more"
    if result.status != "fixed":
        return ""
    losses = f"at most {count(result.allowed_losses, 'case')}" if result.allowed_losses else "no case"
    mends = "mends at least three quarters of the harm to the broken cases"
    return sentences(
        f"Against the good prompt the fix has no {drop}, and it breaks {losses}." * (not result.exit_code),
        "It scores better than the good prompt." if result.require_improvement else "",
        f"It breaks no case in {listing(result.must_hold)}." if result.must_hold else "",
        f"It stays within the limit on {listing(AMOUNTS[name].noun for name in result.max_growth)}."
        if result.max_growth
        else "",
        f"It {mends if result.broken_cases else 'does better than the bad prompt'}.",
        "It keeps at least three quarters of each gain." if result.improved_cases else "",
    )


def _side_by_side(result: FixResult, units: Units) -> tuple[Table | None, Table | None]:
    """Each prompt's scores, and its other figures."""
    prompts = list(result.prompts.values())
    if not prompts:
        return None, None
    noun, held_out = units.noun.capitalize(), len(result.held_out_cases)
    shown = len(result.broken_cases) - held_out

    def row(label: str, read: Callable[[PromptFigures], float | None], write: Callable[[float], str]) -> list[str]:
        values = [read(prompt) for prompt in prompts]
        cells = ["" if value is None else write(value) for value in values]
        return [label, *cells] if any(cells) else []

    def score_row(name: str) -> list[str]:
        own = Units(result.scales.get(name, Scale()), result.alpha)
        return row(
            own.label if own.scale.amount else f"{name} ({own.better})", lambda prompt: prompt.scores[name], own.level
        )

    rows = [
        row(f"Cases broken, of {shown + held_out:,}", lambda p: p.still_broken if held_out else None, "{:,}".format),
        row(f"{noun} on the {shown:,} that a writer may see", lambda p: p.shown_score, units.case_level),
        row(f"{noun} on the {held_out:,} held out from it", lambda p: p.held_out_score, units.case_level),
        row(f"Gains kept, on {count(len(result.improved_cases), 'case')}", lambda p: p.gains_kept, "{:.0%}".format),
        row(f"Input tokens per {result.unit}", lambda p: p.tokens.input if p.tokens else None, "{:,.0f}".format),
        row(f"Output tokens per {result.unit}", lambda p: p.tokens.output if p.tokens else None, "{:,.0f}".format),
    ]
    columns = [name.capitalize() for name in result.prompts]
    scores = Table(["Score", *columns], list(filter(None, map(score_row, prompts[0].scores))), columns)
    return scores, Table(["Observed", *columns], list(filter(None, rows)), columns)


def _candidates(result: FixResult) -> Section | None:
    rows: list[list[str | Tag]] = [
        [row.source, Tag(row.outcome, _OUTCOME_TONES.get(row.outcome, "plain")), row.reason]
        for row in result.candidates
    ]
    blocks: list[Block] = [Table(["Candidate", "Outcome", "Why"], rows)] if rows else []
    if result.writer:
        simulated = "The writer is simulated." if "simulated" in result.writer else ""
        blocks.append(sentences(f"The writer, {result.writer}, took {count(result.writer_calls, 'call')}.", simulated))
    return Section("Candidates", blocks, detail=result.status == "fixed") if blocks else None


def _patches(candidates: list[CandidateRow]) -> Section | None:
    diffs = [abridged(diff(hunk)._replace(title=row.source)) for row in candidates for hunk in row.edits]
    return Section("What each candidate changes", [Hunks(diffs)], detail=True) if diffs else None

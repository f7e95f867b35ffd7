"""The result of `fix`."""

from collections.abc import Callable

from ...amounts import AMOUNTS
from ...english import count, listing, named, sentences
from ...results import CandidateRow, DemoResult, FixResult, PromptFigures
from ...scale import Scale
from ..blocks import Block, Hunks, Report, Section, Table, Tag, Tone
from .hunks import abridged, diff
from .phrases import Units
from .run import culprit_diffs, describe_run
from .shared import assemble, case_section

_OUTCOME_TONES: dict[str, Tone] = {"verified": "good", "refused": "bad", "dropped": "bad", "unproven": "unsure"}
_BLIND = (
    "The suite cannot see what the edit was for, since no case scores better with it. So the suite cannot tell a fix "
    "from the revert. Read the fix yourself, or add cases or a scorer for what the edit should improve."
)


def describe_fix(result: FixResult) -> Report:
    units = Units(result.scale, result.alpha)
    headline, tone = _headline(result)
    culprits = culprit_diffs(result)
    edits = [diff(hunk, Tag("verified", "good"))._replace(title="Fix") for hunk in result.edits]
    answer: list[Block | None] = [
        Hunks([*culprits, *edits]) if culprits or edits else None,
        _side_by_side(result, units),
        _claim(result, units),
        _BLIND if result.sees_purpose is False else "",
    ]
    sides = ("Bad prompt", "Fix" if result.status == "fixed" else "Revert")
    cases = case_section("Broken cases", result.cases, units, sides, in_terminal=0)
    patch = "the fix" if result.status == "fixed" else "the revert"
    instructions = {"Apply": f"Apply {patch}", "Read": f"Read {patch}, and make that edit in your prompt"}
    sections = [_candidates(result), _patches(result.candidates), cases]
    # Beside a fix, what moved under the bad prompt would read as the fix's doing. The table has the tokens.
    result = result.model_copy(update={"moved": []}) if result.status == "fixed" else result
    return assemble(result, headline, tone, answer, sections, instructions)


def describe_demo(result: DemoResult) -> Report:
    """The run's report, with the answer of the fix after its own."""
    run, fix = describe_run(result), describe_fix(result.fix.model_copy(update={"culprits": []}))
    blocks = [*fix.answer, *(block for section in fix.sections[:1] for block in section.blocks), fix.cost]
    section = Section("Then `inspect-bisect fix` looked for something better than the revert", [fix.headline, *blocks])
    commands = [*fix.commands, *run.commands] if result.fix.status == "fixed" else run.commands
    return run._replace(sections=[section, *run.sections], commands=commands)


def _headline(result: FixResult) -> tuple[str, Tone]:
    if result.status == "no_regression":
        return "No regression was found, so there is nothing to fix.", "good"
    if result.status == "fixed":
        keeps = " and keeps what the change gained" if result.sees_purpose else ""
        source = next(row.source for row in result.candidates if row.outcome == "verified")
        return f'Fixed: the candidate "{source}" mends the regression{keeps}.', "good"
    if result.status == "revert_only":
        way_back = f"Reverting {named('hunk', result.revert)}" if result.revert else "Going back to the old model"
        return f"No fix was verified. {way_back} is the way back.", "bad"
    if result.revert:
        return "Inconclusive: the cause is known, but the search for a fix could not be completed.", "unsure"
    return "Inconclusive: no cause was confirmed, so no fix was tried.", "unsure"


def _claim(result: FixResult, units: Units) -> str:
    drop = f"{units.drop} of {units.size(result.min_drop)} or more"
    if result.status == "no_regression":
        return f"A {drop} is ruled out, with {units.confidence} confidence."
    if result.status != "fixed":
        return ""
    losses = f"at most {count(result.allowed_losses, 'case')}" if result.allowed_losses else "no case"
    mends = "mends at least three quarters of the harm to the broken cases"
    return sentences(
        f"The fix was verified with fresh calls, with {units.confidence} confidence.",
        f"Against the good prompt it has no {drop}, and it breaks {losses}.",
        "It scores better than the good prompt." if result.require_improvement else "",
        f"It breaks no case in {listing(result.must_hold)}." if result.must_hold else "",
        f"It stays within the limit on {listing(AMOUNTS[name].noun for name in result.max_growth)}."
        if result.max_growth
        else "",
        f"It {mends if result.broken_cases else 'does better than the bad prompt'}.",
        "It keeps at least three quarters of each gain." if result.improved_cases else "",
        "It is now applied." if result.applied else "",
    )


def _side_by_side(result: FixResult, units: Units) -> Table | None:
    prompts = list(result.prompts.values())
    if not prompts:
        return None
    noun, held_out = units.noun.capitalize(), len(result.held_out_cases)
    shown = len(result.broken_cases) - held_out

    def row(label: str, read: Callable[[PromptFigures], float | None], write: Callable[[float], str]) -> list[str]:
        values = [read(prompt) for prompt in prompts]
        cells = ["" if value is None else write(value) for value in values]
        return [label, *cells] if any(cells) else []

    def score_row(name: str) -> list[str]:
        own = Units(result.scales.get(name, Scale()), result.alpha)
        label = f"Score on {name}{', lower is better' * own.scale.lower_is_better}"
        return row(own.noun.capitalize() if own.scale.amount else label, lambda prompt: prompt.scores[name], own.level)

    rows = [
        *map(score_row, prompts[0].scores),
        row(f"Cases broken, of {shown + held_out:,}", lambda p: p.still_broken if held_out else None, "{:,}".format),
        row(f"{noun} on the {shown:,} that a writer may see", lambda p: p.shown_score, units.case_level),
        row(f"{noun} on the {held_out:,} held out from it", lambda p: p.held_out_score, units.case_level),
        row(f"Gains kept, on {count(len(result.improved_cases), 'case')}", lambda p: p.gains_kept, "{:.0%}".format),
        row("Input tokens a call", lambda p: p.tokens.input if p.tokens else None, "{:,.0f}".format),
        row("Output tokens a call", lambda p: p.tokens.output if p.tokens else None, "{:,.0f}".format),
    ]
    columns = [name.capitalize() for name in result.prompts]
    return Table(["Observed", *columns], [each for each in rows if each], numeric=columns)


def _candidates(result: FixResult) -> Section | None:
    rows: list[list[str | Tag]] = [
        [row.source, Tag(row.outcome, _OUTCOME_TONES.get(row.outcome, "plain")), row.reason]
        for row in result.candidates
    ]
    blocks: list[Block] = [Table(["Candidate", "Outcome", "Why"], rows)] if rows else []
    if result.writer:
        simulated = "The writer is simulated." if "simulated" in result.writer else ""
        blocks.append(sentences(f"The writer, {result.writer}, took {count(result.writer_calls, 'call')}.", simulated))
    return Section("Candidates", blocks) if blocks else None


def _patches(candidates: list[CandidateRow]) -> Section | None:
    diffs = [abridged(diff(hunk)._replace(title=row.source)) for row in candidates for hunk in row.edits]
    return Section("What each candidate changes", [Hunks(diffs)], detail=True) if diffs else None

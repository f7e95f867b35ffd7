"""What the reports of all commands say in the same way."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...english import count, listing, sentences
from ...results import CaseRow, Command, Result, Side
from ...store.folder import PAGE
from ..blocks import Block, CaseCard, Cases, Notes, Reply, Report, Section, Table, Tone
from .measures import direction_and_cap, other_measures
from .phrases import Units, compact
from .steps import next_steps

HUNK = "A hunk is one edit to the prompt, such as a sentence that was added or reworded."


def assemble(
    result: Result,
    headline: str,
    tone: Tone,
    answer: Sequence[Block | None],
    sections: Sequence[Section | None] = (),
    instructions: Mapping[str, str] | None = None,
) -> Report:
    """Complete a report with what every result holds. Empty blocks and sections are left out.

    `instructions` words the commands that are particular to this result, by their labels.
    """
    notes = direction_and_cap(result) + result.notes
    return Report(
        headline,
        tone,
        [block for block in (*answer, other_measures(result), Notes(notes) if notes else None) if block],
        [section for section in (*sections, _differences(result), _setup(result)) if section],
        subject=" → ".join(dict.fromkeys(filter(None, (result.good, result.bad)))),
        cost=_cost(result),
        commands=next_steps(result.commands, instructions or {}),
        page=str(Path(result.dir, PAGE)) if result.dir else "",
        definition=HUNK if "hunk" in headline.lower() else "",
    )


def reply(prompt: str, side: Side, units: Units) -> Reply:
    return Reply(prompt, units.case_level(side.score), side.output, side.reason)


def case_section(
    title: str, rows: Sequence[CaseRow], units: Units, prompts: tuple[str, str], *, in_terminal: int, links: bool = True
) -> Section | None:
    def card(row: CaseRow) -> CaseCard:
        facts = [("Target", row.target), ("Now failing", ", ".join(row.flipped_assertions))]
        before, after = reply(prompts[0], row.before, units), reply(prompts[1], row.after, units)
        parting = row.transcripts.parting if row.transcripts else None
        if row.transcripts and links:
            before, after = (
                before._replace(link=row.transcripts.before.url),
                after._replace(link=row.transcripts.after.url),
            )
        if parting:
            before, after = before._replace(step=parting.before), after._replace(step=parting.after)
            facts.append(("Transcripts", f"They part at step {parting.step}."))
        named = [("Input", row.input), *(fact for fact in facts if fact[1])]
        return CaseCard(str(row.id), row.slices, named, before, after, parting.step if parting else None)

    cards = [card(row) for row in rows]
    caption = "Each figure is the mean over every time that the case was run. Each output is a typical one."
    words = next((row.transcripts.view_command for row in rows if row.transcripts and links), None)
    viewer = Command(label="The links to transcripts work while this runs", words=words) if words else None
    # What an agent did says more than its final output, so a terminal always has room for one.
    in_terminal = max(in_terminal, any(each.parts_at for each in cards[:1]))
    return Section(title, [Cases(cards, in_terminal, caption, viewer)]) if rows else None


def dominant_slice(rows: Sequence[CaseRow]) -> str:
    """Such as `11 of them have priority=urgent.`, if most of the cases share a slice."""
    for name, number in Counter(name for row in rows for name in row.slices).most_common(1):
        if number > max(1, len(rows) / 2):
            return f"{'All' if number == len(rows) else f'{number:,}'} of them have {name}."
    return ""


def flipped_assertions(rows: Sequence[CaseRow]) -> str:
    flips = Counter(name for row in rows for name in row.flipped_assertions)
    names = [f"{name} ({count(number, 'case')})" for name, number in flips.most_common()]
    return f"These assertions now fail: {listing(names, 3)}." if flips else ""


def _cost(result: Result) -> str:
    cost = result.cost
    tokens = cost.input_tokens + cost.output_tokens + cost.other_tokens
    spent = count(result.calls, result.unit) + (f" and {compact(tokens)} tokens" if tokens else "")
    spent += f" (${cost.dollars:,.2f})" if cost.dollars else ""
    others = {"grader call": cost.grader_calls, "retried request": cost.retries, "failed call": cost.failed}
    apart = [count(number, noun) for noun, number in others.items() if number]
    return sentences(
        f"This took {spent}." if result.calls else "",
        f"It also took {listing(apart)}." if apart else "",
        "The model is simulated." if "simulated" in result.model else "",
    )


def _differences(result: Result) -> Section | None:
    rows = [(row.what, row.good, row.bad) for row in result.differences]
    return Section("What else differed", [Table(["What", "Good", "Bad"], rows)]) if rows else None


def _setup(result: Result) -> Section | None:
    scale = result.scale
    scorer = result.scorer and sentences(result.scorer, scale.key or "", f"({scale.low:g} to {scale.high:g})")
    prompts = {"Prompt": result.good} if result.good == result.bad else {"Good": result.good, "Bad": result.bad}
    facts: dict[str, str | int] = {
        **prompts,
        "Task": result.task,
        "Model": result.model,
        **({"Measure": scale.amount} if scale.amount else {"Scorer": scorer}),
        "Cases": result.n_cases,
        f"{result.unit.capitalize()}s": result.calls,
        **{name.replace("_", " ").capitalize(): spent for name, spent in result.cost if name != "dollars"},
    }
    rows = [(name, f"{value:,}" if isinstance(value, int) else value) for name, value in facts.items() if value]
    return Section("Set-up and cost", [Table(["What", "Value"], rows)], detail=True) if len(rows) > 1 else None

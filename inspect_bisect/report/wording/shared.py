"""What the reports of all commands say in the same way."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...results import CaseRow, Result, Side
from ..blocks import Answer, Block, Case, Cases, Facts, Notes, Paragraph, Report, Section, Table, Tone
from ..storage import PAGE
from .phrases import Units, compact, count, sentences


def assemble(
    result: Result, headline: str, tone: Tone, answer: Sequence[Block | str], sections: Sequence[Section | None] = ()
) -> Report:
    """Complete a report with what every result holds. Strings become paragraphs, and what is empty is left out."""
    blocks = [Paragraph(block) if isinstance(block, str) else block for block in answer if block]
    direction = ["Lower scores are better."] if result.scale.lower_is_better else []
    if notes := [*direction, *result.notes]:
        blocks.append(Notes(notes))
    return Report(
        headline,
        tone,
        blocks,
        [section for section in (*sections, _differences(result), _setup(result)) if section],
        subject=_subject(result),
        cost=_cost(result),
        commands=result.commands,
        page=str(Path(result.dir, PAGE)) if result.dir else "",
    )


def case_section(
    title: str, rows: Sequence[CaseRow], units: Units, prompts: tuple[str, str], *, in_terminal: int
) -> Section | None:
    def answer(prompt: str, side: Side) -> Answer:
        return Answer(prompt, units.case_level(side.score), side.output, side.reason)

    def case(row: CaseRow) -> Case:
        facts = [("Target", row.target), ("Now failing", ", ".join(row.flipped_assertions))]
        known = [("Input", row.input), *(fact for fact in facts if fact[1])]
        return Case(str(row.id), row.slices, known, answer(prompts[0], row.before), answer(prompts[1], row.after))

    caption = "Each score is a mean over the case's draws, and each output is a typical one."
    return Section(title, [Cases([case(row) for row in rows], in_terminal, caption)]) if rows else None


def dominant_slice(rows: Sequence[CaseRow]) -> str:
    """Such as `(11 tagged urgent)`, if most of the cases share a slice."""
    for name, number in Counter(name for row in rows for name in row.slices).most_common(1):
        if number > max(1, len(rows) / 2):
            value = name.partition("=")[2]
            # A value such as `3` or `true` says nothing without its key.
            telling = value[:1].isalpha() and len(value) > 1 and value.lower() not in ("true", "false", "yes", "no")
            return f"({'all' if number == len(rows) else f'{number:,}'} tagged {value if telling else name})"
    return ""


def flipped_assertions(rows: Sequence[CaseRow]) -> str:
    flips = Counter(name for row in rows for name in row.flipped_assertions)
    names = [f"{name} ({count(number, 'case')})" for name, number in flips.most_common(3)]
    more = f", and {len(flips) - 3:,} more" if len(flips) > 3 else ""
    return f"Assertions that now fail: {', '.join(names)}{more}." if flips else ""


def _subject(result: Result) -> str:
    change = " → ".join(dict.fromkeys(filter(None, (result.good, result.bad))))
    cases = count(result.n_cases, "case") if result.n_cases else ""
    return " · ".join(filter(None, (change, result.model, cases)))


def _cost(result: Result) -> str:
    cost = result.cost
    tokens = cost.input_tokens + cost.output_tokens
    spent = count(result.calls, "model call") + (f", {compact(tokens)} tokens" if tokens else "")
    apart = [
        count(cost.grader_calls, "grader call") if cost.grader_calls else "",
        f"{cost.retries:,} {'retry' if cost.retries == 1 else 'retries'}" if cost.retries else "",
        count(cost.failed, "failed call") if cost.failed else "",
    ]
    return sentences(
        f"{spent}." if result.calls else "",
        f"Also {', '.join(filter(None, apart))}." if any(apart) else "",
        "The model is simulated." if "simulated" in result.model else "",
    )


def _differences(result: Result) -> Section | None:
    rows = [(row.what, row.good, row.bad) for row in result.differences]
    return Section("What else differed", [Table(["What", "Good", "Bad"], rows)]) if rows else None


def _setup(result: Result) -> Section | None:
    cost, scale = result.cost, result.scale
    prompts = {"Prompt": result.good} if result.good == result.bad else {"Good": result.good, "Bad": result.bad}
    facts: dict[str, str | int] = {
        **prompts,
        "Task": result.task,
        "Model": result.model,
        "Scorer": result.scorer and sentences(result.scorer, scale.key or "", f"({scale.low:g} to {scale.high:g})"),
        "Cases": result.n_cases,
        "Model calls": result.calls,
        "Requests": cost.requests,
        "Input tokens": cost.input_tokens,
        "Output tokens": cost.output_tokens,
        "Grader calls": cost.grader_calls,
        "Retries": cost.retries,
        "Failed calls": cost.failed,
    }
    rows = [(name, f"{value:,}" if isinstance(value, int) else value) for name, value in facts.items() if value]
    return Section("Set-up and cost", [Facts(rows)], detail=True) if len(rows) > 1 else None

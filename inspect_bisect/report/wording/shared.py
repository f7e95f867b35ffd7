"""What the reports of all commands say in the same way."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...amounts import AMOUNTS
from ...english import count, listing, sentences
from ...results import MovedMeasure, Result
from ...store.folder import PAGE
from ..blocks import Block, Notes, Report, Section, Table, Tone
from .findings import by_level
from .phrases import Units, spending
from .steps import next_steps

_FEW_CAPPED = 0.05


def assemble(
    result: Result,
    headline: str,
    tone: Tone,
    answer: Sequence[Block | None],
    sections: Sequence[Section | None] = (),
    instructions: Mapping[str, str] | None = None,
    *,
    claim: str = "",
    details: Sequence[Block | None] = (),
) -> Report:
    """Complete a report with what every result holds. Empty blocks and sections are left out.

    `instructions` words the commands that are particular to this result, by their labels. `claim` is what holds with
    the stated confidence, such as `The cause is confirmed`. `details` only explain the answer.
    """
    caveats, asides = _notes(result, tone)
    if result.part_of_suite and _part(result) not in headline:
        caveats.insert(0, f"These figures are from only {_part(result)}.")
    caveats = [text for text in caveats if not any(isinstance(block, str) and text in block for block in answer)]
    explained = [block for block in (*details, *asides) if block]
    rest = (Section("Details", explained, detail=True) if explained else None, _differences(result), _setup(result))
    commands, more_commands = next_steps(result.commands, instructions or {})
    return Report(
        headline,
        tone,
        [block for block in (*answer, Notes(caveats) if caveats else None) if block],
        [section for section in (*sections, *rest) if section],
        subject=" → ".join(dict.fromkeys(filter(None, (result.good, result.bad)))),
        cost=cost(result, claim),
        commands=commands,
        more_commands=more_commands,
        page=str(Path(result.dir, PAGE)) if result.dir else "",
    )


def scope(result: Result) -> str:
    """Ends the headline of an all-clear that is not for the whole change on the whole suite. Otherwise it is empty."""
    limits = {f" for {listing(result.narrowed_to, 3)} alone": "changed files"} if result.narrowed_to else {}
    limits |= {f" on {_part(result)}": "cases"} if result.part_of_suite else {}
    return f"{','.join(limits)}. Other {listing(limits.values())} were not tested." if limits else ""


def beside_tokens(moved: Sequence[MovedMeasure]) -> list[MovedMeasure]:
    """The moves to tell of in a report that has its own figures for tokens."""
    return [move for move in moved if not move.measure.endswith("_tokens")]


def cost(result: Result, claim: str = "") -> str:
    start = f"{claim} with {Units(result.scale, result.alpha).confidence} confidence, after" if claim else "This took"
    spent = f"{start} {spending(result.calls, result.unit, result.cost.dollars)}." if result.calls or claim else ""
    return sentences(spent, "The model is simulated." if "simulated" in result.model else "")


def _part(result: Result) -> str:
    if (part := result.part_of_suite) and part.of:
        return f"{part.cases:,} of the suite's {part.of:,} cases"
    return count(part.cases, "chosen case") if part else ""


def _notes(result: Result, tone: Tone) -> tuple[list[str], list[str]]:
    """What should change what the reader does, and what only explains."""
    caveats, asides = by_level(result)
    for move in result.moved:
        # That a longer prompt takes more input is no news, and beside a regression nor is any other amount.
        is_news = move.measure not in AMOUNTS or (move.worse and move.measure != "input_tokens" and tone == "good")
        (caveats if is_news else asides).append(_move(move, result.unit))
    if result.capped is not None:
        cap = Units(result.scale, result.alpha).size(result.scale.high)
        text = f"One {result.unit} counts as at most {cap}, and {result.capped:.1%} of them were above that cap."
        (caveats if result.capped > _FEW_CAPPED else asides).append(text)
    return caveats, asides


def _move(move: MovedMeasure, call: str) -> str:
    """Such as `Output tokens went up by 98%, from 10.2 to 20.2 tokens per model call.`"""
    if move.measure not in AMOUNTS:
        return f"The score got {'worse' if move.worse else 'better'}, from {move.good:.3g} to {move.bad:.3g}."
    amount = AMOUNTS[move.measure]
    share = f" by {abs(move.bad / move.good - 1):.0%}" if move.good else ""
    good, bad = (f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in (move.good, move.bad))
    way = "up" if move.worse else "down"
    return f"{amount.noun.capitalize()} went {way}{share}, from {good} to {bad} {amount.unit} per {call}."


def _differences(result: Result) -> Section | None:
    """Once a hunk is shown to be the cause, the other differences are only a detail."""
    table = Table(["What", "Good", "Bad"], [(row.what, row.good, row.bad) for row in result.differences])
    return Section("What else differed", [table], detail=bool(getattr(result, "culprits", ()))) if table.rows else None


def _setup(result: Result) -> Section | None:
    scale, units = result.scale, Units(result.scale, result.alpha)
    scorer = result.scorer and sentences(
        result.scorer, scale.key or "", f"({scale.low:g} to {scale.high:g}, {units.better})"
    )
    prompts = {"Prompt": result.good} if result.good == result.bad else {"Good": result.good, "Bad": result.bad}
    facts: dict[str, str | int] = {
        **prompts,
        "Task": result.task,
        "Model": result.model,
        **({"Measure": units.label} if scale.amount else {"Scorer": scorer}),
        "Cases": _part(result) or result.n_cases,
        f"{result.unit.capitalize()}s": result.calls,
        **{name.replace("_", " ").capitalize(): spent for name, spent in result.cost if name != "dollars"},
    }
    if result.cost.requests == result.calls:
        del facts["Requests"]
    rows = [(name, f"{value:,}" if isinstance(value, int) else value) for name, value in facts.items() if value]
    return Section("Set-up and cost", [Table(["What", "Value"], rows)], detail=True) if len(rows) > 1 else None

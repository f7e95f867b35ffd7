"""The results of `merge`, `list_cases` and `preview`."""

from ...english import count
from ...results import CasesResult, MergeResult, PlanResult, PreviewResult
from ..blocks import Report, Table
from .cases import case_section
from .compare import describe_compare
from .phrases import Units, spending
from .shared import assemble


def describe_merge(result: MergeResult) -> Report:
    outcome = f"{result.bad} was {'' if result.commit else 'not '}merged into {result.good}."
    if result.gate:
        gate = describe_compare(result.gate.model_copy(update={"recorded": None}))
        own = assemble(result, outcome, gate.tone, [gate.headline, *gate.answer])
        return gate._replace(
            headline=outcome, answer=own.answer, commands=own.commands, more_commands=own.more_commands
        )
    if result.override:
        return assemble(result, outcome, "unsure", [f"The gate was overridden, for this reason: {result.override}"])
    return assemble(result, outcome, "good", ["The gate had passed on this text already, so no model was called."])


def describe_cases(result: CasesResult) -> Report:
    table = Table(["Case", "Input"], [[str(case.id), case.input] for case in result.cases])
    return assemble(result, f"The suite has {count(result.n_cases, 'case')}.", "plain", [table])


def describe_preview(result: PreviewResult) -> Report:
    units = Units(result.scale, result.alpha)
    section = case_section("Answers", [result.case], units, ("Good prompt", "Bad prompt"))
    result = result.model_copy(update={"part_of_suite": None})
    return assemble(result, f"Case {result.case.id} was answered once under each prompt.", "plain", [], [section])


def describe_plan(result: PlanResult) -> Report:
    rows = [(name, spending(each.calls, result.unit, each.dollars)) for name, each in result.alternatives.items()]
    rough = "This project has no earlier scores of the eval, so that is a rough guess. Flaky cases cost more."
    headline = f"Expect about {spending(result.price.calls, result.unit, result.price.dollars)}."
    answer = [rough * (not result.has_earlier_scores), Table(["With", "Expect about"], rows) if rows else None]
    return assemble(result, headline, "plain", answer)

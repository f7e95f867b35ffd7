"""`--plan`: what is a command likely to cost? No model is called."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Literal, NoReturn

from ..amounts import SCORE
from ..errors import BisectError
from ..experiment.earlier import earlier_scores, recall
from ..experiment.plan import plan
from ..report.wording.findings import add_findings
from ..results import PlanResult, Price
from ..runners.choice import read_dotenv
from ..settings import Limits, Settings
from .compare.rules import gate_calls
from .compare.scores import choose_checks
from .shared.active_run import read_sides
from .shared.prices import price_of, run_calls

_COARSER_DROPS = (0.05, 0.1)


def price(command: Literal["compare", "run", "fix"], arguments: Mapping[str, Any]) -> PlanResult:
    """The likely price of a command with these arguments, and with cheaper ones.

    For `compare` it is the price of passing a harmless change. For `fix` it is that of the search and of one gate.

    Raises:
        BisectError: For bad input.
    """
    own = ({each.name for each in fields(kind)} & arguments.keys() for kind in (Settings, Limits))
    given, limited = ({name: arguments[name] for name in names} for names in own)
    settings, limits = Settings(**given), Limits(**limited)
    if settings.measure != SCORE:
        raise BisectError("--plan cannot price --measure, as only calls show how much that varies. Give --max-calls.")
    read_dotenv(as_inspect=not settings.command)
    change = read_sides(arguments["good"], arguments["bad"], settings)
    with plan(
        change, settings, _refuse_to_run, "one" if command == "run" else "gated", arguments.get("good_model")
    ) as experiment:
        recalled, cases = recall(experiment), range(len(experiment.cases))
        earlier = earlier_scores(experiment, recalled, experiment.score)

        def priced(limits: Limits) -> Price:
            calls = 0
            if experiment.tested and command != "run":
                calls += gate_calls(experiment, choose_checks(experiment.aims, limits), recalled)
            if experiment.tested and command != "compare":
                calls += run_calls(experiment, cases, limits.min_drop, limits.alpha, earlier)
            return price_of(calls, recalled.dollars)

        options = {f"--min-drop {drop:g}": replace(limits, min_drop=drop) for drop in _COARSER_DROPS}
        if command == "compare" and not limits.require_improvement:
            options["--quick"] = replace(limits, quick=True)
        likely, others = priced(limits), {name: priced(other) for name, other in options.items()}
        result = PlanResult(
            good=change.names[0],
            bad=change.names[1],
            model=experiment.suite.model,
            n_cases=len(cases),
            unit=experiment.unit,
            price=likely,
            alternatives={name: other for name, other in others.items() if other.calls < likely.calls},
            has_earlier_scores=bool(earlier),
        )
        add_findings(result, experiment.findings)
        return result


def _refuse_to_run(identity: object) -> NoReturn:
    raise BisectError(
        "Only a run of --command shows its cases, so --plan cannot price it for free. Leave --plan out: the price is "
        "printed after that first run, and --max-calls limits it."
    )

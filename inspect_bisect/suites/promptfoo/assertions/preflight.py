"""Try an assertion before the run, with no model call and none of the user's code."""

from inspect_ai.model import model_roles

from ..code.scripts import is_script
from ..files.documents import Placed, as_list, is_file, map_strings
from ..problems import Problems, Unsupported
from .graded import ROLE, grading_template
from .judge import prepare
from .model import Answer
from .table import GRADED, PLAIN, base_type


def vet(assertion: Placed, blank: Answer, problems: Problems) -> None:
    """Raise what an assertion would raise whatever the output is.

    Args:
        assertion: Any but an `assert-set`.
        blank: A stand-in for the test's answer, whose `cost` is None if the model has no prices.
        problems: Takes a warning if a model is to grade itself.
    """
    kind = base_type(assertion["type"])
    if kind == "cost" and blank.cost is None:
        raise Unsupported("The assertion type cost needs prices. Give the provider an inputCost and an outputCost.")
    if kind in GRADED:
        grader = blank.graders.find(assertion, blank.test)
        grader.generate_config()
        map_strings(grading_template(assertion, blank.test, blank.config), blank.config.templates.check)
        if ROLE not in model_roles() and not blank.graders.written(assertion, blank.test):
            problems.warn(blank.config.path.name, f"{grader.model} will grade itself. See --model-role {ROLE}=MODEL.")
    values = [value for value in as_list(assertion.get("value")) if isinstance(value, str)]
    if any(is_file(value) and is_script(value) for value in values):
        return
    given = prepare({key: value for key, value in assertion.items() if key != "transform"}, blank)
    # A value may be made from a var that is not loaded yet.
    waits = any("{" in value for value in values) and any(map(is_file, blank.variables.values()))
    if kind in PLAIN and not waits and (verdict := PLAIN[kind](given)).undecided:
        problems.warn(assertion.place, f"{verdict.reason} The assertion will always fail.")

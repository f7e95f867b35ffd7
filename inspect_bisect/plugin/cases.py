"""A task for people who have a prompt and some cases."""

from functools import partial

from inspect_ai import Task, task
from inspect_ai.scorer import Target
from inspect_ai.solver import Generate, Solver, TaskState, generate, solver

from ..errors import BisectError
from .scorers import checks


@task
def cases(
    prompt: str,
    cases: str,
    rules: str | None = None,
    judge: str | None = None,
    rubric: str | None = None,
    exact: bool = False,
    slice_by: str | None = None,
) -> Task:
    """Run a prompt on a file of cases. A case scores the lowest of the checks given or, with none, by its target.

    Args:
        prompt: A file, or a folder with a file for each value of a column. It is the system message, or the user
            message when it holds `{input}`.
        cases: A JSON, JSONL, CSV or TSV file with `input` and, optionally, `id`, `target` and columns to slice by.
        rules: A YAML or JSON file of rules.
        judge: `FILE.py` or `FILE.py@name`, with a function `judge(input, output)`.
        rubric: A text file by which the `grader` model grades from 1 to 5.
        exact: Whether the output must be the target, and not just hold it.
        slice_by: The column that names each case's prompt file, when more than one could.
    """
    from ..suites.cases.checks import longer_labels
    from ..suites.cases.dataset import read_cases, require_targets
    from ..suites.cases.judges import read_rubric
    from ..suites.cases.prompts import Prompts
    from ..suites.cases.rules import Rulebook

    dataset = read_cases(cases)
    if rulebook := Rulebook(rules) if rules else None:
        rulebook.require_match(dataset, cover_all=not (judge or rubric))
    if not (rules or judge or rubric):
        require_targets(dataset, cases)
    elif exact:
        raise BisectError("`exact` is for targets, which are not checked when there are rules or a judge. Drop one.")
    targets = [each for sample in dataset for each in Target(sample.target)]
    labels = [] if rules or judge or rubric or exact else longer_labels(targets)
    # An argument that is given is logged, and an idle one would make this scorer differ from that of earlier logs.
    scorer = partial(checks, labels=labels) if labels else checks
    return Task(
        dataset=dataset,
        solver=[case_prompt(str(prompt), Prompts(str(prompt), slice_by).column_for(dataset)), generate()],
        # Contents and not paths, so that a log shows when they change.
        scorer=scorer(rulebook.spec if rulebook else None, judge, read_rubric(rubric) if rubric else None, exact),
    )


@solver
def case_prompt(prompt: str, slice_by: str | None = None) -> Solver:
    """Send a prompt with its braces untouched: as the system message, or around the input if it holds `{input}`.

    Args:
        prompt: A file, or a folder with a file for each value of `slice_by`.
        slice_by: The metadata key that names each sample's file.
    """
    from ..suites.cases.prompts import Prompts

    prompts = Prompts(prompt, slice_by)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        prompts.apply(state)
        return state

    return solve

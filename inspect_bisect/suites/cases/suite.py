"""Reading a suite's files, and checking that they fit together before any model is called."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from inspect_ai.dataset import Dataset

from ...errors import BisectError
from .dataset import read_cases
from .prompts import Prompts
from .rules import Rulebook


class Suite(NamedTuple):
    """The parts of a task. Rules and rubric are contents, not paths, so that a log shows when they change."""

    dataset: Dataset
    slice_by: str | None
    rules: Mapping[str, Any] | None
    rubric: str | None


def read_suite(
    prompt: str, cases: str, rules: str | None, judge: str | None, rubric: str | None, exact: bool, slice_by: str | None
) -> Suite:
    """Read the arguments of the `cases` task.

    Raises:
        BisectError: If a file cannot be read, or some case would have no prompt or nothing to score it.
    """
    dataset = read_cases(cases)
    rulebook = Rulebook(rules) if rules else None
    if rulebook:
        rulebook.require_match(dataset, cover_all=not (judge or rubric))
    if not (rules or judge or rubric):
        _require_targets(dataset, cases)
    elif exact:
        raise BisectError("`exact` is for targets, which are not checked when there are rules or a judge. Drop one.")
    column = Prompts(prompt, slice_by).column_for(dataset)
    return Suite(dataset, column, rulebook.spec if rulebook else None, _read_rubric(rubric) if rubric else None)


def _require_targets(dataset: Dataset, file: str) -> None:
    for sample in dataset:
        if not "".join(sample.target).strip():
            raise BisectError(
                f"Case {sample.id} in {file} has no `target`, so nothing could score it. "
                "Add one, or give -T rules=FILE, -T judge=FILE.py or -T rubric=FILE."
            )


def _read_rubric(file: str) -> str:
    try:
        text = Path(str(file)).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise BisectError(f"Cannot read the rubric: {error}. Give the path of a UTF-8 text file.") from error
    if not text.strip():
        raise BisectError(f"The rubric {file} is empty. Say in it what a good output is like.")
    return text

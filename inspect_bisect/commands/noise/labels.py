"""Trusted labels for some of a run's outputs, and the file in which to write them."""

import csv
import io
import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...draws.draw import Draw
from ...draws.runner import Case
from ...engine import stats
from ...errors import BisectError
from ...results import JudgeCheck
from ...results.rows import passes
from ...store.folder import write_whole
from ...text_files import BOM, read_text

SHEET = "outputs.jsonl"

_LABELS = dict.fromkeys(("pass", "true", "yes", "1", "c"), True) | dict.fromkeys(
    ("fail", "false", "no", "0", "i"), False
)
_COMPARED_CHARACTERS = 2000  # The journal keeps only the start of a long output.

Outputs = Sequence[Sequence[tuple[float, Draw]]]
"""Each case's draws, with their scores."""


class Label(NamedTuple):
    """Whether an output of a case truly passes."""

    case: str
    output: str
    passes: bool


def write_sheet(folder: Path, cases: Sequence[Case], outputs: Outputs) -> Path:
    """Write each case's first output without its score, shuffled, so that the first rows are a fair sample."""
    rows = [
        {"label": None, "id": case.id, "input": case.input, "target": case.target, "output": drawn[0][1].output}
        for case, drawn in zip(cases, outputs, strict=True)
        if drawn
    ]
    random.Random(0).shuffle(rows)
    if not (folder / SHEET).exists():  # Otherwise it may hold the user's labels.
        write_whole(folder / SHEET, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    return folder / SHEET


def read_labels(file: str | Path) -> list[Label]:
    """Read rows of `id`, `output` and `label` from JSONL, JSON or CSV. Rows with no label are skipped."""
    try:
        labels = [label for row in _rows(Path(file)) if (label := _label(row))]
    except (ValueError, csv.Error) as error:
        raise BisectError(f"Cannot read the labels in {file}: {error}") from error
    if not labels and Path(file).name != SHEET:
        raise BisectError(f'No row of {file} has a label. Set "label" to "pass" or "fail" in some.')
    verdicts = {label[:2]: label.passes for label in labels}
    if torn := [label.case for label in labels if verdicts[label[:2]] != label.passes]:
        raise BisectError(f"{file} labels one output of case {torn[0]} both pass and fail. Keep one label.")
    return list(dict.fromkeys(labels))


def check_judge(labels: Sequence[Label], cases: Sequence[Case], outputs: Outputs, alpha: float) -> JudgeCheck | None:
    """The scorer against the labels, or None if no label is for one of these outputs.

    Epochs of a case are alike, so counting them all would narrow the intervals falsely. A case gives its labelled
    outputs, or else its first.
    """
    truth = {label[:2]: label.passes for label in labels}
    pairs: list[tuple[bool, bool | None]] = []
    for case, drawn in zip(cases, outputs, strict=True):
        verdicts = {(str(case.id), _essence(draw.output)): passes(score) for score, draw in reversed(drawn)}
        labelled = [(verdict, truth[key]) for key, verdict in verdicts.items() if key in truth]
        pairs += labelled or [(passes(score), None) for score, _ in drawn[:1]]
    if all(label is None for _, label in pairs):
        return None
    return JudgeCheck(**vars(stats.judge_errors([pair[0] for pair in pairs], [pair[1] for pair in pairs], alpha=alpha)))


def _rows(file: Path) -> list[Any]:
    text = read_text(file).removeprefix(BOM)
    match file.suffix.lower():
        case ".csv":
            return list(csv.DictReader(io.StringIO(text.lstrip("\r\n"), newline=None)))
        case ".json":
            rows = json.loads(text)
            return rows if isinstance(rows, list) else [rows]
        case ".jsonl":
            return [_json_line(line, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    raise ValueError("its name must end in .jsonl, .json or .csv.")


def _json_line(line: str, number: int) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {number} is not JSON ({error.msg} at column {error.colno}).") from error


def _label(row: Any) -> Label | None:
    fields = {str(name).strip().lower(): value for name, value in row.items()} if isinstance(row, dict) else {}
    if not {"id", "output", "label"} <= fields.keys():
        raise ValueError(f"each row needs an `id`, an `output` and a `label`, as in the {SHEET} that `noise` writes.")
    word = "" if fields["label"] is None else str(fields["label"]).strip().lower()
    if word and word not in _LABELS:
        raise ValueError(f'case {fields["id"]} has the label {fields["label"]!r}. Write "pass" or "fail".')
    return Label(str(fields["id"]).strip(), _essence(str(fields["output"])), _LABELS[word]) if word else None


def _essence(output: str) -> str:
    """An output as it survives a spreadsheet or an editor."""
    return " ".join(output.split())[:_COMPARED_CHARACTERS]

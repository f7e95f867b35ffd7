"""Reading a file of cases."""

import json
from collections import Counter
from itertools import count
from pathlib import Path
from typing import Any

from inspect_ai.dataset import Dataset, MemoryDataset, Sample, json_dataset
from jsonlines import InvalidLineError
from pydantic import ValidationError

from ...errors import BisectError
from ...text_files import read_text
from ..tables import read_rows

_FIELDS = ("id", "input", "target", "metadata")


def read_cases(file: str) -> Dataset:
    """Read JSON, JSONL, CSV or TSV cases. Columns other than `id`, `input` and `target` become metadata.

    Raises:
        BisectError: If the file cannot be read, has no cases or repeats an id.
    """
    numbers = count(1)

    def to_samples(record: Any) -> list[Sample]:
        if not isinstance(record, dict):
            raise ValueError(f"case {next(numbers)} is not an object with an `input`")
        return [_sample(record, next(numbers))] if any(map(_is_given, record.values())) else []

    try:
        match Path(file).suffix.lower():
            case ".csv" | ".tsv":
                rows = read_rows(
                    read_text(Path(file)), file, lambda cell: cell.lower() == "input", skip_spaces=True
                ).values()
                samples = [sample for row in rows for sample in to_samples(row)]
                dataset: Dataset = MemoryDataset(samples, Path(file).stem, str(Path(file).absolute()))
            case ".json":
                dataset = json_dataset(file, to_samples, encoding="utf-8-sig")
            case ".jsonl":
                dataset = json_dataset(file, to_samples, encoding="utf-8-sig", loads=_read_line)
            case _:
                raise ValueError("its name must end in .json, .jsonl, .csv or .tsv")
    except UnicodeDecodeError:
        read_text(Path(file))  # Raises, with the line that is at fault.
        raise
    except RecursionError:
        raise BisectError(f"{file} has lists or objects nested hundreds deep. Flatten them.") from None
    except (json.JSONDecodeError, InvalidLineError) as error:
        form = "one object on each line" if isinstance(error, InvalidLineError) else "one list of objects"
        raise BisectError(
            f"{file} is not valid JSON at line {error.lineno}. It must hold {form}, with no comment, no ``` fence "
            "and no comma before a closing bracket."
        ) from error
    except (OSError, ValueError) as error:
        raise BisectError(f"Cannot read the cases in {file}: {error}") from error

    if not len(dataset):
        raise BisectError(f"{file} holds no cases. Add one with an `input`.")
    [(commonest, uses)] = Counter(str(sample.id) for sample in dataset).most_common(1)
    if uses > 1:
        raise BisectError(f"{uses} cases in {file} have the id {commonest}. Give each its own, or give none an id.")
    return dataset


def require_targets(dataset: Dataset, file: str) -> None:
    for sample in dataset:
        if not "".join(sample.target).strip():
            raise BisectError(
                f"Case {sample.id} in {file} has no `target`, so nothing could score it. "
                "Add one, or give -T rules=FILE, -T judge=FILE.py or -T rubric=FILE."
            )


def slice_value(value: Any) -> str:
    """A metadata value as it is written in `column=value` and in a prompt's file name."""
    return value if isinstance(value, str) else json.dumps(value)


def _read_line(line: str | bytes) -> Any:
    return json.loads(line) if line.strip() else {}


def _is_given(value: Any) -> bool:
    return value is not None and (not isinstance(value, str) or bool(value.strip()))


def _sample(record: dict[str, Any], number: int) -> Sample:
    columns = {name.strip(): value for name, value in record.items()}
    fields = {name.lower(): value for name, value in columns.items() if name.lower() in _FIELDS and _is_given(value)}
    if "input" not in fields:
        if "input" in map(str.lower, columns):
            raise ValueError(f"the `input` of case {number} is empty. Fill it in, or remove the case.")
        raise ValueError(f"case {number} has no `input`. Its columns are {list(columns)}.")

    metadata = fields.get("metadata", {})
    metadata = json.loads(metadata) if isinstance(metadata, str) else metadata
    if not isinstance(metadata, dict):
        raise ValueError(f"the `metadata` of case {number} is not an object.")
    extra = {
        name: _trimmed(value) for name, value in columns.items() if name.lower() not in _FIELDS and _is_given(value)
    }
    question, target = fields["input"], fields.get("target", "")
    try:
        return Sample(
            id=_trimmed(fields.get("id", number)),
            input=question if isinstance(question, list) else _text(question),
            target=[_text(item) for item in target] if isinstance(target, list) else _text(target),
            metadata=metadata | extra,
        )
    except ValidationError as error:
        field = error.errors()[0]["loc"][0]
        raise ValueError(f"the `{field}` of case {number} is not in a form that Inspect takes.") from error


def _trimmed(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

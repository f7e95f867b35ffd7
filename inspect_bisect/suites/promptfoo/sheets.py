"""Tests from a workbook or from a Hugging Face dataset."""

import csv
import io
from datetime import datetime, time
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl
from zipfile import BadZipFile, ZipFile

import httpx

from ...errors import BisectError
from .code import js

DATASETS = "huggingface://datasets/"
_ROWS_URL, _PAGE = "https://datasets-server.huggingface.co/rows", 100


def sheet_as_csv(path: Path, choice: str) -> str:
    """A workbook's sheet, chosen by its name or its number. By default it is the first."""
    from openpyxl import load_workbook  # Slow to import.

    def read(data_only: bool) -> Any:
        book = load_workbook(path, data_only=data_only)
        return book[choice] if choice and not choice.isdigit() else dict(enumerate(book, 1))[int(choice or 1)]

    try:
        sheet, formulas = read(data_only=True), read(data_only=False)
        with ZipFile(path) as archive:
            # XlsxWriter stores 0 for each formula, and leaves this request to work them out.
            unknown = (None, 0) if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else (None,)
    except (BadZipFile, KeyError):
        raise BisectError(f"{path.name} is not an .xlsx workbook with the sheet {choice or 1}.") from None
    for cell in (sheet[each.coordinate] for row in formulas for each in row if each.data_type == "f"):
        place = f"{path.name}, cell {cell.coordinate}"
        if cell.data_type == "e":
            raise BisectError(f"{place}: the formula gives {cell.value}. Mend it, and save the workbook again.")
        if cell.value in unknown and cell.data_type == "n":  # Empty text has another type.
            raise BisectError(
                f"{place}: the formula has no stored value. Open the workbook in Excel or LibreOffice and save it, "
                "or write values in place of formulas."
            )
    rows = [[_shown(cell.value, cell.number_format) for cell in row] for row in sheet]
    csv.writer(text := io.StringIO()).writerows(row for row in rows if any(row))
    return text.getvalue()


def _shown(value: Any, number_format: str) -> Any:
    """A workbook stores a date as its midnight."""
    if isinstance(value, datetime) and value.time() == time() and "h" not in number_format.lower():
        return value.date()
    return js.text(value) if isinstance(value, int | float) else value


def dataset_tests(reference: str, token: str | None) -> list[dict[str, Any]]:
    """A test for each row of a dataset such as `huggingface://datasets/cais/mmlu?split=dev&limit=50`."""
    name, _, written = reference.removeprefix(DATASETS).partition("?")
    query = {"dataset": name, "split": "test", "config": "default"} | dict(parse_qsl(written))
    rows: list[dict[str, Any]] = []
    try:
        limit = float(query.pop("limit", "inf"))
        while len(rows) < limit:
            window = {"offset": len(rows), "length": int(min(_PAGE, limit - len(rows)))}
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            page = httpx.get(_ROWS_URL, params=query | window, headers=headers, timeout=60).raise_for_status().json()
            rows += [each["row"] for each in page["rows"]]
            limit = min(limit, page["num_rows_total"] if page["rows"] else 0)
    except (httpx.HTTPError, ValueError) as error:
        raise BisectError(f"The tests from {reference} could not be fetched: {error}") from None
    return [{"vars": row, "options": {"disableVarExpansion": True}} for row in rows]

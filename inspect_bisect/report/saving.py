"""Writes a result into its run's folder."""

from pathlib import Path

from ..results import Result
from ..store.folder import PAGE, RESULT, write_whole
from . import render_report


def save_result(result: Result, folder: str | Path) -> None:
    result.dir = str(folder)
    write_whole(Path(folder, RESULT), result.model_dump_json())
    save_page(result, folder)


def save_page(result: Result, folder: str | Path) -> None:
    write_whole(Path(folder, PAGE), render_report(result, "html"))

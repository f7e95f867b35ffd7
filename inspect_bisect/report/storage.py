"""A result in its run's folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import BisectError
from ..store.folder import PAGE, read_versioned, write_whole
from .formats import render_report

if TYPE_CHECKING:
    from ..results import Result

_RESULT = "result.json"


def store(result: "Result", folder: str | Path) -> None:
    """Write `result.json` and `report.html` into a run's folder."""
    write_whole(Path(folder, _RESULT), result.model_dump_json())
    write_page(result, folder)


def write_page(result: "Result", folder: str | Path) -> None:
    write_whole(Path(folder, PAGE), render_report(result, "html"))


def load_result(dir: str | Path) -> "Result":
    """Read back the result that a command stored. Its `dir` is where it was found, as the folder may have moved.

    Raises:
        BisectError: If the folder holds no result, or one that this version cannot read.
    """
    from pydantic import ValidationError

    from ..results import STORED

    file = Path(dir, _RESULT)
    if not file.is_file():
        if Path(dir, "state.json").exists():
            raise BisectError(f"The run in {dir} has not finished. To resume, run the same command with --dir {dir}.")
        raise BisectError(f"{dir} holds no {_RESULT}. Give the folder that a run printed, such as .bisect/3f9c1a.")
    content = read_versioned(file)
    try:
        return STORED[content["command"]].model_validate({**content, "dir": str(dir)})
    except (KeyError, TypeError, ValidationError):
        raise BisectError(f"{file} is damaged. To rebuild it, run the same command with --dir {dir}.") from None

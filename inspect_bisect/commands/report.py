"""`report`: a finished run again, with no model call."""

from pathlib import Path

from pydantic import ValidationError

from ..errors import BisectError
from ..report.saving import save_page
from ..results import STORED, Result
from ..store.folder import RESULT, STATE, read_versioned


def report(dir: str | Path) -> Result:
    """Read back a run's result, and write its `report.html` again."""
    result = load_result(dir)
    save_page(result, dir)
    return result


def load_result(dir: str | Path) -> Result:
    """Read back the result that a command stored. Its `dir` is where it was found, as the folder may have moved.

    Raises:
        BisectError: If the folder holds no result, or one that this version cannot read.
    """
    file = Path(dir, RESULT)
    if not file.is_file():
        if Path(dir, STATE).exists():
            raise BisectError(f"The run in {dir} has not finished. To resume, run the same command with --dir {dir}.")
        raise BisectError(f"{dir} holds no {RESULT}. Give the folder that a run printed, such as .bisect/3f9c1a.")
    content = read_versioned(file)
    try:
        return STORED[content["command"]].model_validate({**content, "dir": str(dir)})
    except (KeyError, TypeError, ValidationError):
        raise BisectError(f"{file} is damaged. To rebuild it, run the same command with --dir {dir}.") from None

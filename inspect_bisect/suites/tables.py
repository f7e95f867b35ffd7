"""Read a CSV or TSV file as a spreadsheet saves it. Both built-in tasks use this."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from ..errors import BisectError
from ..text_files import BOM

# The csv module would drop the quotes of `"big" hat`, which promptfoo keeps.
_CELL = r'(?:"(?P<quoted>(?:[^"]|"")*+)")?(?P<bare>[^{0}\r\n]*)(?P<end>{0}|\r\n|\r|\n|\Z)'


def read_rows(source: str, name: str, delimiter: str = ",") -> dict[int, dict[str, str]]:
    """Each row's cells by column name, under its line number. A blank line is a row only where there is one column."""
    records = dropwhile(lambda record: not any(record[1]), _records(source.removeprefix(BOM), name, delimiter))
    header = [cell.strip() for cell in next(records, (0, [""]))[1]]
    if header[0].startswith("sep="):
        raise BisectError(f"{name} starts with a `sep=` line. Remove it, so that the column names come first.")
    if len(header) == 1 and (other := re.search("[;,\t]".replace(delimiter, ""), header[0])):
        raise BisectError(f"{name} seems to be split by {other[0]!r}. Set PROMPTFOO_CSV_DELIMITER to that.")
    rows = {}
    for line, cells in records:
        if len(cells) == len(header):
            rows[line] = {column: cell for column, cell in zip(header, cells, strict=True) if column}
        elif "".join(cells).strip():
            raise BisectError(
                f"{name}:{line} has {len(cells)} cells under {len(header)} columns. Quote any cell with a comma in it."
            )
    return rows


def _records(source: str, name: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    line, first_line = 1, 1
    cells: list[str] = []
    for cell in re.finditer(_CELL.format(re.escape(delimiter)), source):
        if not cell[0] and not cells:
            return
        if cell["quoted"] is not None:
            inside = cell["quoted"].replace('""', '"')
            cells.append(f'"{inside}"{cell["bare"]}' if cell["bare"] else inside)
        elif cell["bare"].startswith('"'):
            raise BisectError(f"{name}:{line} opens a quote that is never closed.")
        else:
            cells.append(cell["bare"])
        line += cell[0].count("\n")
        if cell["end"] != delimiter:
            yield first_line, cells
            first_line, cells = line, []

"""Read a CSV or TSV file as people and spreadsheets save it. Both built-in tasks use this."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from ..errors import BisectError
from ..text_files import BOM

# The csv module would drop the quotes of `"big" hat`, which promptfoo keeps.
_CELL = r'(?:"(?P<quoted>(?:[^"{barred}]|"")*+)")?(?P<bare>[^{delimiter}\r\n]*)(?P<end>{delimiter}|\r\n|\r|\n|\Z)'
_LINE_END = re.compile(r"\r\n|\r|\n")
_DELIMITERS = ",;\t|"
_ROWS_BEFORE_HEADER = 20


def read_rows(
    source: str, name: str, is_column: Callable[[str], bool], delimiter: str = "", skip_spaces: bool = False
) -> dict[int, dict[str, str]]:
    """Each row's cells by column name, under its line number. A blank line is a row only where there is one column.

    Args:
        is_column: Whether a text names a column that the caller knows. The first row with one is the header, so a
            title above it is passed over. With no such row, the header is the first that is not blank.
        delimiter: By default, the one of comma, semicolon, tab and bar that gives a header.
        skip_spaces: If the header is typed as `a, b`, leave out the spaces after each delimiter. promptfoo keeps them.
    """
    source = source.removeprefix(BOM)
    if hint := re.match(r"sep=(.)(?=[\r\n])", source):  # Excel's way to name the delimiter
        source, delimiter = source[hint.end() :], hint[1]
    choices = [(*_header(source, name, each, is_column), each) for each in delimiter or _DELIMITERS]
    _, first_line, header, delimiter = max(choices, key=lambda choice: (choice[0], len(choice[2])))
    if repeated := [column for column in header if column and header.count(column) > 1]:
        raise BisectError(f"{name}:{first_line} has two columns named {repeated[0]}. Rename one.")
    named = max((number for number, column in enumerate(header, 1) if column), default=0)
    is_spaced = skip_spaces and len(header) > 1 and f"{delimiter} ".join(header) in source
    rows = {}
    for line, cells in _records(source, name, delimiter, " *+" if is_spaced else ""):
        if line <= first_line or (len(cells) != len(header) and not "".join(cells).strip()):
            continue
        if len(cells) < named or "".join(cells[len(header) :]).strip():
            raise BisectError(
                f"{name}:{line} has {len(cells)} cells under {len(header)} columns. Give every row a cell for each "
                f"column, and put quotes around a cell that holds {delimiter!r} or a line break."
            )
        if [cell.strip() for cell in cells] != header or len(header) == 1:  # Pasted files repeat their header.
            rows[line] = {column: cell for column, cell in zip(header, cells, strict=False) if column}
    return rows


def _header(source: str, name: str, delimiter: str, is_column: Callable[[str], bool]) -> tuple[bool, int, list[str]]:
    """Whether the header has a known column, its line, and its names."""
    filled = []
    with suppress(BisectError):  # A bad quote is reported once the delimiter is chosen.
        for line, cells in islice(_records(source, name, delimiter), _ROWS_BEFORE_HEADER):
            names = [cell.strip() for cell in cells]
            if any(map(is_column, names)):
                return True, line, names
            filled += [(False, line, names)] if any(names) else []
    return filled[0] if filled else (False, len(source), [])


def _records(source: str, name: str, delimiter: str, skipped: str = "") -> Iterator[tuple[int, list[str]]]:
    # Many programs write tab-separated text without quoting. If each line is a whole row, no quote reaches past a tab.
    widths = {line.count("\t") for line in _LINE_END.split(source) if line.strip()} if delimiter == "\t" else {0}
    is_unquoted = len(widths) == 1 and widths != {0}
    pattern = skipped + _CELL.format(delimiter=re.escape(delimiter), barred=r"\t\r\n" if is_unquoted else "")
    line, first_line = 1, 1
    cells: list[str] = []
    for cell in re.finditer(pattern, source):
        if not cell[0] and not cells:
            return
        quoted, bare = cell["quoted"], cell["bare"]
        # A quote that is left open runs on to the next quote in the file, which then seems to close it.
        runs_on = bare.strip() and _LINE_END.search(quoted) if quoted is not None else bare.startswith('"')
        if runs_on and not is_unquoted:
            raise BisectError(f'{name}:{line} opens a quote that is never closed. Close it, or write a quote as "".')
        inside = (quoted or "").replace('""', '"')
        cells.append(bare if quoted is None else f'"{inside}"{bare}' if bare.strip() else inside)
        line += len(_LINE_END.findall(cell[0]))
        if cell["end"] != delimiter:
            yield first_line, cells
            first_line, cells = line, []

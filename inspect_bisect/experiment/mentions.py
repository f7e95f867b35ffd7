"""What an eval's code says of a file that no rehearsal read."""

import re
from pathlib import PurePosixPath

from ..change.hunks.formats import is_structured
from ..change.sources.files import MAX_FILE_BYTES

_WORDS_OF_A_SENTENCE = 5
_REACHES_ANYWHERE = re.compile(
    r"\bsubprocess\b|os\.system|os\.walk|rglob|iterdir|listdir|mcp_server_|"
    r"(import|from) (httpx|requests|aiohttp|urllib\.request)\b"
)
_OPENS_FILES = {"'open'", "'read_text'", "'read_bytes'", "'import_module'"}
_LATE_IMPORT = re.compile(r"^[ \t]+(import|from [\w.]+ import) ", re.M)


def reaches_anywhere(code: str, solving: str) -> bool:
    """Whether an eval may use files that its code never names. `solving` lists what its solvers are made of.

    It may if it lists folders, starts programs or calls services, or if a tool opens or imports files as it runs.
    """
    parts = {*solving.splitlines()}
    is_loaded_late = "'tool'" in parts and (parts & _OPENS_FILES or _LATE_IMPORT.search(code))
    return bool(is_loaded_late or _REACHES_ANYWHERE.search(code))


def names_file(code: str, name: str) -> bool:
    """Whether code holds a file's name in quotes, or imports it."""
    path = PurePosixPath(name)
    forms = [rf"""["'/]{re.escape(path.name)}["'@]"""]
    forms += [rf"""(["']|\b(from|import)\b.*\b){re.escape(path.stem)}\b"""] if path.suffix == ".py" else []
    return bool(re.search("|".join(forms), code))


def names_file_or_folder(code: str, name: str) -> bool:
    """Whether code names a file, or one of its folders with the rest of the path left open."""
    folders = "|".join(map(re.escape, PurePosixPath(name).parent.parts))
    return names_file(code, name) or bool(folders and re.search(rf"""["'/]({folders})(["']|/[\w-]*["'{{*%])""", code))


def could_build_name(code: str, name: str) -> bool:
    """Whether code names a file or its folder, or has its extension with the rest of the name left open."""
    path = PurePosixPath(name)
    ending = rf"""[*}}"']{re.escape(path.suffix or path.name)}["']"""
    return names_file_or_folder(code, name) or bool(re.search(ending, code))


def could_name(code: str, name: str) -> bool:
    """Likewise, or whether it holds the file's name or its folder's in a longer text, such as a command line."""
    path = PurePosixPath(name)
    forms = [rf"""["'/]{folder}[/.]| {folder}/?["']""" for folder in map(re.escape, path.parent.parts[-1:])]
    return could_build_name(code, name) or bool(re.search("|".join([re.escape(path.name), *forms]), code))


def helps_to_make(source: bytes, file: str, text: str) -> bool:
    """Whether a file seems to be a part of a generated text, or the script that writes it."""
    lines = [line.strip() for line in source[:MAX_FILE_BYTES].decode(errors="replace").splitlines()]
    name = None if is_structured(file) else PurePosixPath(file).name
    return any(
        (name and name in line) or (len(line.split()) >= _WORDS_OF_A_SENTENCE and line in text) for line in lines
    )

"""Give a test's vars the values that templates see."""

import base64
import mimetypes
import re
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

from ....errors import BisectError
from ....runners.inspect import active
from ....text_files import read_text
from ..code import js
from ..code.scripts import Script, is_script
from ..documents import FILE, YAML_SUFFIXES, is_file, parse_yaml

_BARE_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}", re.ASCII)


def resolve_vars(written: dict[str, Any], template: str, folder: Path) -> dict[str, Any]:
    """Vars with their files loaded, a last newline dropped, and bare `{{ name }}` references filled in."""
    variables = dict(written)
    for name, value in written.items():
        if is_file(value) and is_script(value):
            variables[name] = _run(Script.find(value, folder), name, template, variables)
        elif is_file(value):
            variables[name] = read_var(folder / value.removeprefix(FILE))
    texts = [name for name, value in variables.items() if isinstance(value, str)]
    for name in texts:
        variables[name] = variables[name].removesuffix("\n")
    # promptfoo's rule: five rounds, and only the first reference of each var in a round.
    for name in texts * 5:
        if (first := _BARE_NAME.search(variables[name])) and first[1] in variables:
            variables[name] = variables[name].replace(first[0], js.text(variables[first[1]]), 1)
    return variables


def read_var(path: Path) -> str:
    """The value of a var that names a file. Text is in the version that the running sample is under."""
    mime = mimetypes.guess_type(path)[0] or ""
    if mime == "application/pdf":
        return _pdf_text(path, path.read_bytes())
    if mime.startswith(("image/", "audio/", "video/")) and path.is_file():
        encoded = base64.b64encode(path.read_bytes()).decode()
        return f"data:{mime};base64,{encoded}" if mime.startswith("image/") else encoded
    source = active.swap_source(read_text(path))
    return js.stringify(parse_yaml(source, path.name)) if path.suffix in YAML_SUFFIXES else js.trim(source)


@lru_cache(maxsize=64)
def _pdf_text(path: Path, content: bytes) -> str:
    import pypdf  # Slow to import.

    try:
        pages = [page.extract_text() for page in pypdf.PdfReader(BytesIO(content)).pages]
    except pypdf.errors.PyPdfError as error:
        raise BisectError(f"{path.name} cannot be read as a PDF file: {error}.") from None
    return "\n\n".join(f"{text}\n\n-- {number} of {len(pages)} --" for number, text in enumerate(pages, 1)).strip()


def _run(script: Script, name: str, template: str, variables: dict[str, Any]) -> str:
    result = script.call("get_var", name, template, variables)
    if not isinstance(result, dict) or result.get("error") or not isinstance(output := result.get("output"), str):
        raise BisectError(f"{script.path.name} must return {{output: text}} for the var {name}, not {result!r}.")
    return js.trim(output) if script.is_python else output

"""Replace `$ref` and `file://` references with what they point at."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from jsonpointer import resolve_pointer

from ...errors import BisectError
from ...text_files import read_text
from .code.scripts import is_script
from .documents import DATA_SUFFIXES, is_file, map_strings, matching, parse_data, place_of, read_data, rebuilt

# A JSON schema under one of these keys may have references of its own.
_SCHEMA_KEYS = ("value", "parameters", "input_schema", "schema")


def resolve_refs(document: Any, path: Path) -> Any:
    """A document with each `$ref` replaced by its target. Keys beside the `$ref` override the target's."""

    def resolve(node: Any, root: Any, path: Path, trail: tuple[tuple[Path, str], ...], in_schema: bool) -> Any:
        if isinstance(node, list):
            return [resolve(item, root, path, trail, in_schema) for item in node]
        if not isinstance(node, dict):
            return node
        own = {key: resolve(item, root, path, trail, in_schema or key in _SCHEMA_KEYS) for key, item in node.items()}
        ref = own.get("$ref")
        if not isinstance(ref, str):
            return rebuilt(node, own.items())
        name, _, pointer = ref.removeprefix("file://").partition("#")
        target_path = (path.parent / name).resolve() if name else path
        target_root = read_data(target_path) if name else root
        target = resolve_pointer(target_root, unquote(pointer), None) if pointer[:1] == "/" else target_root
        if target is None or target is root or (target_path, pointer) in trail:
            if in_schema:
                return rebuilt(node, own.items())
            raise BisectError(f"{place_of(node, path.name)}: $ref {ref} leads nowhere, or to itself. Check its path.")
        target = resolve(target, target_root, target_path, (*trail, (target_path, pointer)), in_schema)
        del own["$ref"]
        return rebuilt(node, (target | own).items()) if isinstance(target, dict) else target

    return resolve(document, document, path, (), False)


def inline_files(node: Any, folder: Path, version: Callable[[str], str] = str) -> Any:
    """A copy with each `file://` string replaced by the file's data or untrimmed text. Vars and scripts wait."""

    def content(name: str) -> Any:
        text = version(read_text(path := folder / name))
        return parse_data(text, path) if path.suffix in DATA_SUFFIXES else text

    def load(value: str) -> Any:
        if not is_file(value) or is_script(value):
            return value
        contents = [content(name) for name in matching(value, folder)]
        if "*" not in value:
            return contents[0]
        return [item for each in contents for item in (each if isinstance(each, list) else [each])]

    return map_strings(node, load, leave=("vars",))

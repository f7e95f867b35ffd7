"""Unified diffs that `git apply` takes byte for byte."""

import difflib
import re
from collections.abc import Iterator, Mapping


def unified_diff(old: Mapping[str, str], new: Mapping[str, str], context: int) -> str:
    """Return the patch that turns the old files into the new ones."""
    changed = (name for name in sorted({*old, *new}) if old.get(name) != new.get(name))
    return "".join(line for name in changed for line in _file_diff(name, old.get(name), new.get(name), context))


def _file_diff(name: str, old: str | None, new: str | None, context: int) -> Iterator[str]:
    yield f"diff --git {_quoted(f'a/{name}')} {_quoted(f'b/{name}')}\n"
    if old is None or new is None:
        yield f"{'new' if old is None else 'deleted'} file mode 100644\n"
    old_path, new_path = (
        "/dev/null" if text is None else _quoted(f"{side}/{name}") + "\t" * (" " in name)
        for side, text in (("a", old), ("b", new))
    )
    # Git ends a line at LF alone, where str.splitlines knows ten other endings.
    old_lines, new_lines = (re.findall(r"[^\n]*\n|[^\n]+", text or "") for text in (old, new))
    for line in difflib.unified_diff(old_lines, new_lines, old_path, new_path, n=context):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _quoted(path: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\{ord(found[0]):03o}", path)
    return path if escaped == path else f'"{escaped}"'

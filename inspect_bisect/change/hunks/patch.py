"""Unified diffs that `git apply` takes byte for byte."""

import re
from collections.abc import Iterator, Mapping

from .matching import between, common


def unified_diff(old: Mapping[str, str], new: Mapping[str, str], context: int) -> str:
    """Return the patch that turns the old files into the new ones."""
    changed = (name for name in sorted({*old, *new}) if old.get(name) != new.get(name))
    return "".join(line for name in changed for line in _file_diff(name, old.get(name), new.get(name), context))


def _file_diff(name: str, old: str | None, new: str | None, context: int) -> Iterator[str]:
    old_path, new_path = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    yield f"diff --git {old_path} {new_path}\n"
    if old is None:
        yield "new file mode 100644\n"
    if new is None:
        yield "deleted file mode 100644\n"
    if old or new:
        end = "\t\n" if " " in name else "\n"
        yield "--- /dev/null\n" if old is None else f"--- {old_path}{end}"
        yield "+++ /dev/null\n" if new is None else f"+++ {new_path}{end}"
        yield from _sections(_lines(old or ""), _lines(new or ""), context)


def _sections(old: list[str], new: list[str], context: int) -> Iterator[str]:
    sections: list[list[tuple[range, range]]] = []
    for removed, added in between(common(old, new), len(old), len(new)):
        if not sections or removed.start - sections[-1][-1][0].stop > 2 * context:
            sections.append([])
        sections[-1].append((removed, added))
    for section in sections:
        (first_old, first_new), (last_old, last_new) = section[0], section[-1]
        lead, trail = min(context, first_old.start), min(context, len(old) - last_old.stop)
        at = first_old.start - lead
        yield f"@@ -{_extent(at, last_old.stop + trail)} +{_extent(first_new.start - lead, last_new.stop + trail)} @@\n"
        for removed, added in section:
            yield from _marked(" ", old[at : removed.start])
            yield from _marked("-", old[removed.start : removed.stop])
            yield from _marked("+", new[added.start : added.stop])
            at = removed.stop
        yield from _marked(" ", old[at : at + trail])


def _lines(text: str) -> list[str]:
    # Git ends a line at LF alone, where str.splitlines knows ten other endings.
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _extent(start: int, stop: int) -> str:
    return f"{start + 1 if stop > start else start},{stop - start}"


def _marked(sign: str, lines: list[str]) -> Iterator[str]:
    return (sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n") for line in lines)


def _quoted(path: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\{ord(found[0]):03o}", path)
    return path if escaped == path else f'"{escaped}"'

"""A config's prompts. Each keeps its raw source, so that another version of it can be read in its place."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ....errors import BisectError
from ....text_files import BOM, read_text
from ...tables import read_rows
from ..code import js
from ..code.scripts import Script, is_script, split_reference
from ..config import Config, mapping
from ..documents import DATA_SUFFIXES, as_list, is_file, matching, parse_data, place_of
from ..labels import distinct
from ..problems import Problems, Refused, Unsupported
from ..references import inline_files

_TEXT_SUFFIXES = (".txt", ".md", ".j2", ".jsonl", ".csv", *DATA_SUFFIXES)
_ELSEWHERE = re.compile(r"(portkey|langfuse|helicone)://")


@dataclass(frozen=True)
class PromptEntry:
    """One prompt.

    Attributes:
        label: Its name. It never depends on the text, so it is the same in every version of the config.
        source: The inline string, or the whole text of its file.
        place: Where it is written.
        aliases: Other names by which a test may pick it.
        settings: Overrides of the provider's settings.
        path: Its file, if it has one.
        part: Which of the file's prompts it is.
        script: The function that makes it, if one does.
    """

    label: str
    source: str
    place: str
    aliases: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    path: Path | None = None
    part: int = 0
    script: Script | None = None

    def template(self, folder: Path, version: Callable[[str], str] = str) -> str:
        """The template, with the text of each of its files passed through `version`."""
        parts, loaded = _parts(version(self.source), self.path), _parts(self.source, self.path)
        if len(parts) != len(loaded):
            raise BisectError(f"This version of {self.place} holds {len(parts)} prompts, not {len(loaded)}.")
        source = parts[self.part]
        if self.path is None or self.path.suffix not in DATA_SUFFIXES:
            return source
        if (data := _chat_data(source, self.path)) is None:
            return source.removeprefix(BOM)
        return js.stringify(inline_files(data, folder, version))


def load_prompts(config: Config, problems: Problems) -> list[PromptEntry]:
    """Every prompt, each with a label of its own."""
    entries = config.data.get("prompts") or "{{prompt}}"
    if isinstance(entries, dict):
        entries = [{"raw": raw, "label": label} for raw, label in entries.items()]
    found = [
        prompt for number, entry in enumerate(as_list(entries), 1) for prompt in _read(entry, number, config, problems)
    ]
    labels = distinct([prompt.label for prompt in found])
    return [replace(prompt, label=label) for prompt, label in zip(found, labels, strict=True)]


def _read(entry: Any, number: int, config: Config, problems: Problems) -> Iterator[PromptEntry]:
    place = place_of(entry, f"{config.path.name}, prompt {number}")
    entry = entry if isinstance(entry, dict) else {"raw": entry}
    raw = entry.get("raw") or entry.get("id")
    if not isinstance(raw, str):
        raise BisectError(f"{place}: a prompt must be text, a path, or a mapping with `raw` or `id`. Is it quoted?")
    label = js.text(entry["label"]) if entry.get("label") else ""
    aliases = tuple(js.text(name) for name in (label or raw, entry.get("id")) if name)
    prompt = PromptEntry(label or f"prompt-{number}", raw, place, aliases, mapping(entry, "config", place))
    if _ELSEWHERE.match(raw):
        problems.refuse(place, Unsupported(f"The prompt {raw} is not supported. Put its text in a file."))
    elif raw.startswith("exec:"):
        name, *words = shlex.split(raw.removeprefix("exec:")) or [""]
        yield _program(replace(prompt, label=label or raw[5:]), config.folder / name, words, config, problems)
    elif not _is_path(reference := config.fill_env(raw), config.folder):
        yield prompt
    else:
        pattern, function = split_reference(reference)
        for name in matching(pattern, config.folder):
            path = config.folder / name
            full_name = f"{name}:{function}" if function else name
            filed = replace(prompt, label=label or full_name, source=read_text(path), place=name, path=path)
            if is_script(name):
                yield replace(filed, script=Script.find(full_name, config.folder))
            elif path.suffix in _TEXT_SUFFIXES:
                yield from _file_prompts(filed, path)
            elif os.access(path, os.X_OK):
                yield _program(filed, path, [], config, problems)
            else:
                problems.refuse(
                    place, Unsupported(f"The prompt file {name} is not supported. Use {', '.join(_TEXT_SUFFIXES)}.")
                )


def _program(prompt: PromptEntry, path: Path, words: list[str], config: Config, problems: Problems) -> PromptEntry:
    if not (path.is_file() and os.access(path, os.X_OK)):
        problems.refuse(prompt.place, Refused(f"{path} is not a program. Check its path, and run chmod +x on it."))
        return prompt
    source = path.read_bytes().decode(errors="replace")
    return replace(prompt, source=source, path=path, script=Script(path, None, config.folder, tuple(words)))


def _is_path(raw: str, folder: Path) -> bool:
    """promptfoo takes any line with a slash or a star for a path. We ask for a file's suffix, or for a match."""
    name, _ = split_reference(raw)
    if is_file(raw) or "\n" in raw or "{{" in raw:
        return is_file(raw)
    if name.endswith(_TEXT_SUFFIXES) or is_script(name):
        return " " not in name or (len(name) < 200 and any(folder.glob(name)))
    return bool(re.fullmatch(r"\S+/\*+", name))


def _file_prompts(prompt: PromptEntry, path: Path) -> Iterator[PromptEntry]:
    parts = _parts(prompt.source, path)
    if not parts:
        raise BisectError(f"The prompt file {path} is empty.")
    rows = _csv_prompts(prompt.source, path) if path.suffix == ".csv" else [{}] * len(parts)
    for index, row in enumerate(rows):
        yield replace(prompt, part=index, label=js.trim(row.get("label", "")) or prompt.label)


def _csv_prompts(source: str, path: Path) -> list[dict[str, str]]:
    if re.match(r'\ufeff?(.*,)?\s*"?prompt"?\s*(,|\r?\n)', source) and "," in source.partition("\n")[0]:
        return [row for row in read_rows(source, path.name, "prompt".__eq__, ",").values() if js.trim(row["prompt"])]
    lines = [line for line in re.split(r"\r?\n", source.removeprefix(BOM)) if js.trim(line)]
    if lines and js.trim(lines[0]) == "prompt":
        return [{"prompt": line[1:-1].replace('""', '"') if line[0] == line[-1] == '"' else line} for line in lines[1:]]
    return [{"prompt": line} for line in lines]


@lru_cache(maxsize=256)
def _parts(source: str, path: Path | None) -> tuple[str, ...]:
    """The prompts that one source holds."""
    if path is None or path.suffix not in (".txt", ".jsonl", ".csv"):
        return (source,)
    if path.suffix == ".csv":
        parts = [row["prompt"] for row in _csv_prompts(source, path)]
    elif path.suffix == ".jsonl":
        parts = source.split("\n")
    else:
        parts = re.split(r"(?m)^\ufeff?[^\S\n]*---[^\S\n]*$", source.replace("\r\n", "\n"))
    return tuple(filter(None, map(js.trim, parts)))


@lru_cache(maxsize=256)
def _chat_data(source: str, path: Path) -> Any:
    try:
        return parse_data(source, path)
    except BisectError:
        return None

"""Looks for a prompt's text in the files of the user's project."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from ...errors import BisectError
from ...text_files import BOM, read_text, with_lf
from ..hunks import Hunk
from ..hunks.formats import format_of, is_structured
from ..hunks.text import Passage, plain
from .changes import kind_of_file
from .files import MAX_FILE_BYTES, is_skipped
from .git import GitError, git_text, top_level
from .logs import is_log
from .rewrites import PLACEHOLDER

_MOST_FILES = 5000
_WORDS_CHECKED = 6
_DISTINCTIVE = 20
_TURN_LABEL = re.compile(r"^(?:user|assistant): ", re.MULTILINE)


class ProjectFiles:
    """The text files of the git repository around a folder, or of the folder itself outside git."""

    def __init__(self, folder: Path) -> None:
        self.root = top_level(folder, strict=False) or folder

    def longer_versions(self, file: str, prompt: str) -> dict[str, str]:
        """The files, and the strings in files, that hold all of a prompt file's text and more, by a name to show."""
        own = [_bare(passage.chars) for passage in prose_of(file, with_lf(prompt).removeprefix(BOM))]
        longer = {}
        for name, passages in self._holding(max(own, key=len, default="")).items():
            if is_structured(file):
                strings = "\n".join(passage.chars for passage in passages)
                if Path(name).suffix == Path(file).suffix and all(each in strings for each in own):
                    longer[name] = self.texts[name]
                continue
            for passage in passages:
                if own[0] in passage.chars:
                    longer[f"{name}:{_line(passage, 0)}" if is_structured(name) else name] = passage.chars
        return {name: text for name, text in longer.items() if _bare(text) != _bare(prompt)}

    def place_of(self, hunk: Hunk, bad: str, task: str) -> tuple[str, int] | None:
        """The file and line that hold a hunk of a prompt recovered from a log. None if that is not clear.

        `bad` is the recovered text. `task` describes the task, and a file that it names wins a tie.
        """
        lines = with_lf(bad).split("\n")
        line = lines[min(hunk.line, len(lines)) - 1]
        own = [phrase for phrase in _phrases(hunk.after) if phrase in line]
        nearby = (phrases for each in (line, *lines[hunk.line :], *lines[::-1]) if (phrases := _phrases(each)))
        phrase = max(own or next(nearby, [""]), key=len)
        earlier = "\n".join(lines[: hunk.line - 1]).count(phrase)
        every = set(_phrases(bad))
        ranked = []
        for name, passages in self._holding(phrase).items():
            text = "\n".join(passage.chars for passage in passages)
            share = sum(each in text for each in every) / len(every)
            places = [_line(each, found.start()) for each in passages for found in _find(phrase, each.chars)]
            if places and (len(phrase) >= _DISTINCTIVE or share >= 0.5):
                ranked.append(((share, Path(name).name in task), name, places[min(earlier, len(places) - 1)]))
        best = [(name, line) for rank, name, line in ranked if rank == max(ranked)[0]]
        return best[0] if len(best) == 1 else None

    def _holding(self, text: str) -> Mapping[str, list[Passage]]:
        """The prose of the files that may hold a text. Parsing is slow, so a file must first have its long words."""
        words = sorted(re.findall(r"\w+", text), key=len)[-_WORDS_CHECKED:]
        return {
            name: prose_of(name, source)
            for name, source in self.texts.items()
            if text and all(word in source or json.dumps(word)[1:-1] in source for word in words)
        }

    @cached_property
    def texts(self) -> dict[str, str]:
        texts = {}
        for name in islice(self._names(), _MOST_FILES):
            path = self.root / name
            if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES and not kind_of_file(name):
                with suppress(BisectError, OSError):
                    texts[name] = "" if is_log(str(path)) else with_lf(read_text(path)).removeprefix(BOM)
        return texts

    def _names(self) -> Iterator[str]:
        try:
            names = git_text("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=self.root).split("\0")
        except GitError:
            return self._walk()
        return (name for name in names if name and not any(map(is_skipped, Path(name).parts)))

    def _walk(self) -> Iterator[str]:
        for parent, folders, names in os.walk(self.root):
            is_environment = "pyvenv.cfg" in names
            folders[:] = sorted(name for name in folders if not (is_environment or is_skipped(name)))
            yield from (Path(parent, name).relative_to(self.root).as_posix() for name in names if not is_skipped(name))


def prose_of(name: str, source: str) -> list[Passage]:
    """A text file whole, or the strings of a structured one."""
    with suppress(RecursionError):
        parse, find_faults, _ = format_of(name, source)
        if is_structured(name) and "syntax" not in find_faults(source) and not (tree := parse(source)).is_prose:
            return [node.content for node in tree.strings() if node.content]
    return [plain(source)]


def _phrases(text: str) -> list[str]:
    """The stretches of a recovered text that its source must spell in the same way."""
    pieces = re.split(r"[\n{}]", PLACEHOLDER.sub("\n", _TURN_LABEL.sub("", text)))
    return [piece.strip() for piece in pieces if piece.strip()]


def _find(phrase: str, text: str) -> Iterator[re.Match[str]]:
    return re.finditer(re.escape(phrase), text)


def _line(passage: Passage, offset: int) -> int:
    return passage.text.source.count("\n", 0, passage.text.offsets[passage.start + offset]) + 1


def _bare(text: str) -> str:
    return with_lf(text).removeprefix(BOM).strip()

"""The reasons to drop a candidate before it costs a model call."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..change.hunks import Files
from ..change.hunks.formats import format_of
from ..change.hunks.syntax import find_faults, variables
from ..change.hunks.text import words
from .candidates import Candidate
from .edits import changed_files, changed_ranges, edit_size

NEAR = 600
"""How many characters from a culprit the writer may edit."""
SPARE_WORDS = 40
"""The writer may take out the culprits, put as many words back, and change this many more."""

# About five English words or eight Chinese characters. A shorter run is shared by chance.
_QUOTED_BYTES = 26
# A whole input or target that is shorter, such as "B" or "yes", is an everyday word.
_SHORTEST_QUOTE = 4
# A target of a few words that several cases share is a label, which a prompt may well name.
_LABEL_WORDS, _LABEL_CASES = 3, 3

_TEMPLATE_CODE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)


class CaseText(NamedTuple):
    """What a candidate must not copy from a case."""

    input: str
    targets: Sequence[str]


class Guards:
    """Checks candidates against the three prompts that the user has, and against the suite's cases."""

    def __init__(self, good: Files, bad: Files, revert: Files, unchanged: Files, cases: Sequence[CaseText]) -> None:
        self.good, self.bad, self.revert = ({**unchanged, **files} for files in (good, bad, revert))
        self._known = _spaced(text for files in (self.good, self.bad) for text in _strings_of(files))
        targets = Counter(target for case in cases for target in {_spaced([text]) for text in case.targets})
        self._quotable = {
            "input": [_spaced([case.input]) for case in cases],
            "target": [text for text, n in targets.items() if n < _LABEL_CASES or len(text.split()) > _LABEL_WORDS],
        }

    def objection(self, candidate: Candidate) -> str | None:
        """Why the candidate is dropped, as a sentence that quotes no case, or None if it may run."""
        files = {**self.bad, **candidate.files}
        for name, known in (("bad prompt", self.bad), ("revert", self.revert), ("good prompt", self.good)):
            if not changed_files(known, files):
                return f"It is the same as the {name}."
        if candidate.origin == "partial_revert":
            return None
        if problem := _syntax_error(self.bad, files) or self._quote(files):
            return problem
        return self._overreach(files) if candidate.origin == "writer" else None

    def _quote(self, files: Files) -> str | None:
        text = _spaced(_strings_of(files))
        new_runs = {run for run in _runs(text.split()) if run not in self._known}
        for what, texts in self._quotable.items():
            whole = (each for each in texts if len(each.strip().encode()) >= _SHORTEST_QUOTE)
            joined = "\n".join(texts)
            if any(each in text and each not in self._known for each in whole) or any(r in joined for r in new_runs):
                return f"It quotes a case's {what}."
        return None

    def _overreach(self, files: Files) -> str | None:
        size, limit = edit_size(self.bad, files), 2 * edit_size(self.bad, self.revert) + SPARE_WORDS
        if size > limit:
            return f"It changes {size:,} words, and the limit is {limit:,}."
        for name in changed_files(self.bad, files):
            bad, new, revert = self.bad.get(name, ""), files[name], self.revert.get(name, "")
            culprits = changed_ranges(bad, revert)
            for edit in changed_ranges(bad, new):
                if not any(near.start - NEAR <= edit.start and edit.stop <= near.stop + NEAR for near in culprits):
                    return "It edits text far from the culprit."
            if _frame(name, bad, revert, bad) != _frame(name, bad, revert, new):
                return f"It changes more of {name} than the strings that hold the culprit."
            if name.endswith(".py") and not _f_string_code(new) <= _f_string_code(bad) | _f_string_code(revert):
                return "It adds code to an f-string."
            if problem := _template_error(*(_strings(name, text) for text in (bad, revert, new))):
                return problem
        return None


def _syntax_error(bad: Files, files: Files) -> str | None:
    for name in changed_files(bad, files):
        faults = format_of(name, bad.get(name, "")).find_faults(files[name])
        if cause := faults.get("syntax") or faults.get("rendered"):
            return f"{name} does not parse: {cause}."
    return None


def _template_error(bad: list[str], revert: list[str], new: list[str]) -> str | None:
    """A template can run code, so the writer may move the user's variables and logic but add none."""

    def placeholders(strings: list[str]) -> set[str]:
        code = {"".join(found.split()) for text in strings for found in _TEMPLATE_CODE.findall(text)}
        return code | {name for text in strings for _, name in variables(text)}

    in_bad, in_revert, in_new = map(placeholders, (bad, revert, new))
    if not in_bad & in_revert <= in_new <= in_bad | in_revert:
        return "It adds or removes a template variable."
    tolerated = {fault for text in (*bad, *revert) for fault in find_faults(text)}
    faults = (message for text in new for fault, message in find_faults(text).items() if fault not in tolerated)
    return next((f"It is not a valid template: {message}." for message in faults), None)


def _f_string_code(source: str) -> set[str]:
    return {ast.dump(node) for node in ast.walk(ast.parse(source.encode())) if isinstance(node, ast.FormattedValue)}


def _frame(name: str, bad: str, revert: str, text: str) -> list[str]:
    """What must stay of a structured file: its code and keys, and the strings that the revert leaves alone."""
    tree = format_of(name, bad).parse(text)
    if tree.is_prose:
        return []
    untouched = set(_strings(name, bad)) & set(_strings(name, revert))
    frame, at = [], 0
    for string in (node.content for node in tree.strings() if node.content):
        if string.chars not in untouched:
            start, end = string.extent
            frame.append(text[at:start])
            at = end
    return [*frame, text[at:]]


def _strings(name: str, text: str) -> list[str]:
    """What a model may read of a file, with the escapes of JSON, YAML or Python decoded."""
    if not text or "syntax" in format_of(name).find_faults(text):  # A file that no edit touches need not parse.
        return [text]
    tree = format_of(name).parse(text)
    return [text] if tree.is_prose else [node.content.chars for node in tree.strings() if node.content]


def _strings_of(files: Files) -> Iterator[str]:
    for name, text in files.items():
        yield from _strings(name, text)


def _spaced(texts: Iterable[str]) -> str:
    """The words in lower case with a space on each side, so that `in` matches whole words."""
    return f" {' '.join(word for text in texts for word in words(text))} "


def _runs(tokens: Sequence[str]) -> Iterator[str]:
    """From each word on, the shortest run of words that is long enough to be a quotation."""
    for start in range(len(tokens)):
        runs = (" ".join(tokens[start:stop]) for stop in range(start + 4, len(tokens) + 1))
        if run := next((run for run in runs if len(run.encode()) >= _QUOTED_BYTES), None):
            yield f" {run} "

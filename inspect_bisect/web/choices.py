"""A merge's conflicts as a form shows them, and the text that the answers make."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..change.hunks import Hunk
from ..change.hunks.text import unescape
from ..change.merging import Conflict, Merge
from ..errors import BisectError
from ..report.blocks import Words
from ..text_files import with_lf

PREFIX = "choice-"


class Choice(NamedTuple):
    """One conflict.

    Attributes:
        field: The name of its radio buttons. It is a digest, so an answer counts only for the texts that were shown.
        sides: What each side did, word by word.
        both: Both texts, from which to write a third.
    """

    file: str
    field: str
    sides: list[Words]
    both: str


def choices_in(merges: Mapping[str, Merge]) -> list[Choice]:
    choices = []
    for file, merge in merges.items():
        for field, conflict in _fields(file, merge):
            before, *sides = map(unescape, conflict) if _is_in_a_string(file, conflict) else conflict
            hunks = [Hunk(0, "reword", file, 0, None, before.strip(), side.strip(), (), ()) for side in sides]
            # In YAML, a new line would need the indentation of its string.
            both = (" " if file.lower().endswith((".yaml", ".yml")) else "\n").join(filter(None, map(str.strip, sides)))
            choices.append(Choice(file, field, [hunk.word_diff() for hunk in hunks], both))
    return choices


def chosen_text(file: str, merge: Merge, answers: Mapping[str, str]) -> str:
    texts = []
    for field, conflict in _fields(file, merge):
        own = with_lf(answers.get(f"{field}-text", "")).strip()
        own = json.dumps(own, ensure_ascii=False)[1:-1] if _is_in_a_string(file, conflict) else own
        around = max(conflict, key=len)
        options = {**conflict._asdict(), "own": own and around.replace(around.strip(), own, 1)}
        if answers.get(field) not in options:
            raise BisectError("Someone else has changed the same words. Choose what to keep in each place first.")
        texts.append(options[answers[field]])
    return merge.text(texts)


def _fields(file: str, merge: Merge) -> Iterator[tuple[str, Conflict]]:
    for number, conflict in enumerate(merge.conflicts):
        yield PREFIX + hashlib.sha256(json.dumps([file, number, conflict]).encode()).hexdigest()[:12], conflict


def _is_in_a_string(file: str, conflict: Conflict) -> bool:
    """In JSON, so that nobody need read or type its escapes."""
    return file.lower().endswith(".json") and not re.search(r'["\n]', re.sub(r"\\.", "", "".join(conflict)))

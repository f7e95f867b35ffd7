"""Keeps users' text from acting on a terminal or a shell."""

import os
import re
import shlex
from collections.abc import Iterable

# Control codes but tab and newline, line separators, what reorders text, and halves of surrogate pairs.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Make any text safe for a terminal. Each control code or bidi override is spelt out, as in `<U+001B>`."""
    return _ACTIVE.sub(lambda found: f"<U+{ord(found[0]):04X}>", text.replace("\r\n", "\n"))


def one_line(text: str, limit: int | None = None) -> str:
    """Printable text on one line, of at most `limit` characters."""
    return clip(re.sub(r"[ \t\n]+", " ", printable(text)).strip(), limit)


def clip(text: str, limit: int | None) -> str:
    return text if limit is None or len(text) <= limit else f"{text[: limit - 1]}…"


def shell_line(words: Iterable[str]) -> str:
    """One printable line that a shell reads back as exactly these words."""
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    if not re.search(f"[\t\n]|{_ACTIVE.pattern}", word):
        return shlex.quote(word)
    # A terminal acts on a pasted control code even between quotes, so these are written as escapes.
    spelt = re.sub(rb"[^\w ./=-]", lambda found: b"\\%03o" % found[0][0], os.fsencode(word))
    return f"$'{spelt.decode()}'"

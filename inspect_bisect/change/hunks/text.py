"""Text as the model reads it, tied to where each character is written in the file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

# Stands for a YAML block's indentation, which depends on the subset. YAML itself cannot hold this character.
INDENT = "\0"

_CJK = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
_WORD = rf"[{_CJK}]|[^\W{_CJK}]+(?:['’.][^\W{_CJK}]+)*"
TAG = r"</?[A-Za-z_][\w:.-]*(?:[ \t][^<>\n]{0,200})?/?>"
# Template syntax and tags are never cut in two.
UNBREAKABLE = r"\{%[^%]{0,500}%\}|\{\{[^{}\n]{0,200}\}\}|\{[\w.\[\]()'!:]{1,80}\}|" + TAG
_WORDS = re.compile(_WORD)
_TOKENS = re.compile(rf"{UNBREAKABLE}|{_WORD}|`+|\*+|\S")
_PIECES = re.compile(rf"{_WORD}|\s+|.")
_CJK_CHARACTER = re.compile(f"[{_CJK}]")

ESCAPE = r"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|\r?\n|.)"
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\r\n": "", '"': '"', "'": "'", "\\": "\\", "/": "/", " ": " "}


@dataclass(frozen=True, eq=False)
class Text:
    """A whole file, or the content of one string in it.

    Attributes:
        source: The whole file.
        chars: The text with its escapes decoded.
        offsets: Where in the file each of `chars` starts, and where the last one ends.
        quoting: How the string is written. Raw text can pass only between strings that agree on this.
        indent: What the file adds to each line of the string.
        holds_strings: It is a file with quoted strings in it, whose escapes `chars` leaves as they are.
    """

    source: str
    chars: str
    offsets: Sequence[int]
    quoting: str = ""
    indent: str = ""
    holds_strings: bool = False

    def whole(self) -> "Passage":
        return Passage(self, 0, len(self.chars))

    def raw(self, start: int, end: int) -> str:
        """A range as the file has it, but for INDENT."""
        raw = self.source[self.offsets[start] : self.offsets[end]]
        return raw.replace("\n" + self.indent, "\n" + INDENT) if self.indent else raw


class Passage(NamedTuple):
    """A range of a text's `chars`."""

    text: Text
    start: int
    end: int

    @property
    def chars(self) -> str:
        return self.text.chars[self.start : self.end]

    @property
    def extent(self) -> tuple[int, int]:
        """Where it lies in the file."""
        return self.text.offsets[self.start], self.text.offsets[self.end]

    @property
    def raw(self) -> str:
        return self.text.raw(self.start, self.end)

    def at(self, start: int, end: int) -> "Passage":
        """Another range of the same text."""
        return Passage(self.text, start, end)

    def around(self, inner: "Passage") -> tuple["Passage", "Passage"]:
        """What comes before and after a passage inside this one."""
        return self.at(self.start, inner.start), self.at(inner.end, self.end)

    def find(self, pattern: re.Pattern[str]) -> Iterable[re.Match[str]]:
        return pattern.finditer(self.text.chars, self.start, self.end)

    def tokens(self) -> list[re.Match[str]]:
        """Everything but whitespace, in pieces that an edit never divides."""
        return list(self.find(_TOKENS))


def plain(source: str, *, holds_strings: bool = False) -> Passage:
    """Return a whole file as a passage."""
    return Text(source, source, range(len(source) + 1), holds_strings=holds_strings).whole()


def decode(
    source: str, start: int, end: int, rewrites: Iterable[tuple[int, int, str]], quoting: str, indent: str = ""
) -> Passage:
    """Return a range of a file, in which each rewrite's range reads as its text.

    What reads as nothing, such as the quotes between two adjacent literals, goes with the character before it.
    """
    read: list[str] = []
    offsets: list[int] = []
    at = start
    for low, high, reading in rewrites:
        if reading != source[low:high]:
            read += source[at:low], reading
            offsets += [*range(at, low), *[low] * len(reading)]
            at = high
    if not read:
        return Text(source, source[start:end], range(start, end + 1), quoting, indent).whole()
    offsets += range(at, end + 1)
    return Text(source, "".join(read) + source[at:end], offsets, quoting, indent).whole()


def escapes(source: str, start: int, end: int) -> list[tuple[int, int, str]]:
    """Return the rewrites for the backslash escapes that JSON, YAML and Python have in common."""
    return [(*found.span(), _read_escape(found)) for found in re.compile(ESCAPE).finditer(source, start, end)]


def unescape(raw: str) -> str:
    """Return the text with its backslash escapes decoded."""
    return re.sub(ESCAPE, _read_escape, raw)


def _read_escape(found: re.Match[str]) -> str:
    escape = found[0][1:]
    if len(escape) < 5:
        return _ESCAPED.get(escape, found[0])
    units = "".join(chr(int(digits[1:], 16)) for digits in escape.split("\\"))
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def words(text: str) -> list[str]:
    """Return the words in lower case. Each Chinese or Japanese character is one."""
    return _WORDS.findall(text.lower())


def pieces(text: str) -> list[str]:
    """Cut all of a text into words, runs of whitespace and other characters."""
    return _PIECES.findall(text)


def length(text: str) -> float:
    """Count words, taking two Chinese or Japanese characters for one."""
    return len(words(text)) - len(_CJK_CHARACTER.findall(text)) / 2


def squeeze(text: str) -> str:
    """Return the text without its whitespace."""
    return "".join(text.split())

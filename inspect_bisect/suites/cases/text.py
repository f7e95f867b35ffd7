"""Measuring text, in Chinese and Japanese as in English."""

import re
import unicodedata

_CJK = r"\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_LETTER = rf"[^\W{_CJK}]"
_WORD = re.compile(rf"[{_CJK}]|{_LETTER}+(?:['’.-]{_LETTER}+|(?<=\d),\d+)*")
_FENCED = re.compile(r"^ *(```|~~~).*?^ *\1", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(
    rf"""^[ \t\u3000]*(
        \#{{1,6}}[ \t\u3000{_CJK}].*                       # Markdown; Chinese often has no space after the sign
        | [^\s*-].*(?=\n(?:={{3,}}|-{{3,}})[ \t]*$)        # underlined
        | (?:\*\*[^*\n]+\*\*|【[^】\n]+】)[:：]?[ \t]*(?=\n\s*\S)  # bold or bracketed, on a line of its own above text
        | \**(?:title|标题|標題)\**[:：].*
    )""",
    re.MULTILINE | re.VERBOSE | re.IGNORECASE,
)
# Chinese is not wrapped by hand, so a line that ends a sentence ends its paragraph, unless a list follows.
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\n(?=\u3000)|(?<=[。！？])[”」]? *\n(?! *(?:[-*•·]|\d+[.、)]))")


def count_characters(text: str) -> int:
    """Characters, with an accented letter as one, not counting white space at either end."""
    return len(unicodedata.normalize("NFC", text.strip()))


def count_words(text: str) -> int:
    """Words, with each Chinese or Japanese character as one."""
    return len(_WORD.findall(unicodedata.normalize("NFC", text)))


def count_paragraphs(text: str) -> int:
    """Blocks of text."""
    return sum(bool(block.strip()) for block in _PARAGRAPH_BREAK.split(text))


def find_heading(text: str) -> str | None:
    """The first heading outside code."""
    found = _HEADING.search(_FENCED.sub("", text))
    return found[1].strip() if found else None


def folded(text: str) -> str:
    """Text without the differences of case, width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def holds_term(text: str, term: str) -> bool:
    """Whether a term stands in a text, and not just inside a longer word or number."""
    term = folded(term)
    before = rf"(?<!{_LETTER})" if re.match(_LETTER, term) else ""
    after = rf"(?!{_LETTER})" if re.match(_LETTER, term[-1:]) else ""
    if term[:1].isdigit():
        before += r"(?<!\d[.,])"
    if term[-1:].isdigit():
        after += r"(?![.,]\d)"
    return re.search(before + re.escape(term) + after, folded(text)) is not None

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
# A word of denial, with what may stand between it and a term: "not very", "isn't a", "non-", "不太".
_DENIAL = (
    rf"(?:(?<!{_LETTER})(?:not|no|non|never|neither|nor|cannot)|n['’]t)(?:-|[* \"'`“‘]+)"
    r"(?:(?:an?|the|be|very|really|so|too|that|quite|particularly|yet|at all|longer|considered)[* \"'`“‘]+)*"
    r"|(?:[不非未无]|没有?)(?:是|太|很|算|属于)?"
)
_DENIAL_AFTER = r"(?:では|じゃ|で)(?:ない|ありません)"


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
    return re.search(_whole(term), folded(text)) is not None


def denies_term(text: str, term: str) -> bool:
    """Whether a text has a term with a `not`, in English, Chinese or Japanese."""
    denied = re.compile(f"(?:{_DENIAL}){_whole(term)}|{_whole(term)}{_DENIAL_AFTER}")
    return any(denied.search(folded(line)) for line in text.splitlines())


def _whole(term: str) -> str:
    term = folded(term)
    before = rf"(?<!{_LETTER})" if re.match(_LETTER, term) else ""
    after = rf"(?!{_LETTER})" if re.match(_LETTER, term[-1:]) else ""
    if term[:1].isdigit():
        before += r"(?<!\d[.,])"
    if term[-1:].isdigit():
        after += r"(?![.,]\d)"
    return before + re.escape(term) + after

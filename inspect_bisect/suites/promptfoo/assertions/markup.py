"""Assertions on XML and HTML."""

import re
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree

from bs4 import BeautifulSoup
from bs4.element import NavigableString

from .given import Given, Grade

_COMMON_TAGS = (
    "html|head|body|div|span|p|a|img|h[1-6]|ul|ol|li|table|tr|td|th|form|input|button|script|style|link|meta|br|hr"
)
_HTML_TAG = re.compile(
    f"{_COMMON_TAGS}|abbr|address|area|article|aside|audio|b|base|bd[io]|blockquote|canvas|caption|cite|code|col|colgroup"
    "|data|datalist|d[dlt]|del|details|dfn|dialog|em|embed|fieldset|figcaption|figure|footer|header|hgroup|i|iframe|ins"
    "|kbd|label|legend|main|map|mark|menu|meter|nav|noscript|object|optgroup|option|output|picture|pre|progress|q|r[pt]"
    "|ruby|s|samp|section|select|slot|small|source|strong|su[bp]|summary|svg|t(body|foot|head)|template|textarea|time"
    "|title|track|u|var|video|wbr|.+-.+"
)
# A text holds HTML if it has a doctype or a common tag, or else two of the weaker signs.
_STRONG_SIGN = re.compile(rf"<!doctype\s+html|<({_COMMON_TAGS})\b", re.I)
_TAG = r"[a-z][a-z\d-]*"
_WEAK_SIGNS = [
    rf"<{_TAG}(\s[^>]*)?>",
    rf"</{_TAG}\s*>",
    rf"<{_TAG}(\s[^>]*)?/>",
    r"&([a-z]+|#\d+|#x[\da-f]+);",
    r"<!--[\s\S]*?-->",
    r"""\s[a-z-]+=\s*["'][^"']*["']""",
]


def is_xml(given: Given) -> Grade:
    if re.search(r"<!DOCTYPE[^>]*\[", given.text):
        return Grade(False, "The output is XML that defines its own entities.")
    try:
        missing = _missing(given, ElementTree.fromstring(given.text))
    except (ElementTree.ParseError, UnicodeError) as error:
        return Grade(False, f"The output is not XML: {error}.")
    return Grade(not missing, f"The XML lacks {', '.join(missing)}." if missing else "The output is XML.")


def contains_xml(given: Given) -> Grade:
    # As in promptfoo, a stray `&` and a namespace that is not declared are forgiven here.
    text = re.sub(r"(</?)\w+:", r"\1", given.text.replace("&", "&amp;"))
    found = any(not _missing(given, element) for element in _outermost_elements(text))
    return Grade(found, "The output holds XML." if found else "The output holds no XML with the required elements.")


def _outermost_elements(text: str) -> Iterator[ElementTree.Element]:
    position = 0
    for opening in re.finditer(r"<([A-Za-z_][\w.-]*)[^<>]*>", text):
        if opening.start() < position:
            continue
        for closing in [opening, *re.compile(rf"</{re.escape(opening[1])}\s*>").finditer(text, opening.end())]:
            with suppress(ElementTree.ParseError, UnicodeError):
                yield ElementTree.fromstring(text[opening.start() : closing.end()])
                position = closing.end()
                break


def _missing(given: Given, root: ElementTree.Element) -> list[str]:
    """The required elements, written as `outer.inner`, that are not there."""
    value = given.value.get("requiredElements") if isinstance(given.value, dict) else given.value
    required = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    document = ElementTree.Element("document")
    document.append(root)
    paths = {
        name: "/".join(f"{{*}}{step}" for step in name.split(".")) for name in (str(each).strip() for each in required)
    }
    return [name for name, path in paths.items() if document.find(path) is None]


def is_html(given: Given) -> Grade:
    if not (text := given.text.strip()).startswith("<") or text.lower().startswith("<?xml"):
        return Grade(False, "The output does not start as HTML does.")
    page = BeautifulSoup(text, "html.parser")
    outside = [*page.children, *(page.html.children if page.html else ())]
    if not page.body and any(type(node) is NavigableString and node.strip() for node in outside):
        return Grade(False, "The output has text outside its tags.")
    known = any(_HTML_TAG.fullmatch(tag.name) for tag in page.find_all())
    return Grade(known, "The output is HTML." if known else "The output has no HTML element.")


def contains_html(given: Given) -> Grade:
    found = (
        bool(_STRONG_SIGN.search(given.text))
        or sum(bool(re.search(sign, given.text, re.I)) for sign in _WEAK_SIGNS) > 1
    )
    return Grade(found, "The output holds HTML." if found else "The output holds no HTML.")

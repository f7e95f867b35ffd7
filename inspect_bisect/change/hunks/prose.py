"""Cut prose into examples, code fences, lines, sentences and clauses."""

import re
from collections.abc import Iterator

from .text import TAG, UNBREAKABLE, Passage, length
from .tree import Node, Role

_NUMBER = r"[0-9]{1,4}(?:\.[0-9]{1,4})*"
_LABEL = rf"(?i:step|rule|example|instruction|guideline|tip|section) #?{_NUMBER}"
_BULLET = rf"(?:--?|[*+•]|(?:[a-z]|{_NUMBER})[.)]|\((?:[a-z]|{_NUMBER})\)|{_LABEL}[.:)])[ \t]+|{_NUMBER}、|・"
_ASKS = r"[ \t]*(?:[-*] )?\**(?i:user|human|customer|q|question|input|用户|问|ユーザー)\**[:：]"
_ANSWERS = r"[ \t]*(?:[-*] )?\**(?i:assistant|ai|agent|a|answer|output|label|助手|答|アシスタント)\**[:：]"
_MARKER = rf"[ \t]*(?:#{{1,6}}[ \t]+)?(?:{_BULLET})?"
# A line such as "Example 2:" is all marker, so that it is renumbered as a list item is.
_TITLE = re.compile(rf"[ \t]*(?:(?:#{{1,6}}[ \t]+|\*\*){_LABEL}[:*]*|{_LABEL}:)(?=[ \t\r]*$)", re.MULTILINE)
_MARKED = re.compile(rf"{_TITLE.pattern}\Z|(?:{_ASKS}[ \t]*|{_ANSWERS}[ \t]*|{_MARKER})(?=\S)")

# A line break is mere wrapping when the sentence plainly goes on after it.
_WRAP = (
    r"(?:(?<=[^\s.!?:>}。！？])[ \t\r]*\n[ \t]*(?=[a-z])(?![\w -]{1,30}:\s|[a-z][.)] )"
    r"|(?<=[a-z],)[ \t\r]*\n[ \t]*(?=[A-Za-z])(?![a-z][.)] ))"
)
_TEXT = r"[^\n]*\S"
_LINE = rf"[^\S\n]*(?:#{_TEXT}|\S(?:{_TEXT})?(?:(?<=[^\n]{{30}}){_WRAP}{_TEXT})*)"
_FENCE = r"[ \t]*(?P<ticks>```+|~~~+)[^`\n]*\n(?P<code>(?:[^\n]*\n){0,2000}?)[ \t]*(?P=ticks)(?=[ \t\r]*$)"
_IN_TURN = rf"(?!{_ASKS}|#{{1,6}} |[ \t]*(?:```|</))"
_TURNS = (
    rf"(?:[ \t]*(?i:example)[^\n]{{0,20}}:[ \t\r]*\n)?{_ASKS}[^\n]*\n(?:{_IN_TURN}[^\n]*\n){{0,40}}?"
    rf"{_ANSWERS}(?:{_TEXT})?(?:[ \t\r]*\n{_IN_TURN}(?!{_BULLET}){_TEXT}|\s*\n{_ANSWERS}(?:{_TEXT})?)*"
)
_TAGGED = (
    r"[ \t]*<(?P<tag>example(?:[_-]?\d+)?)(?: [^<>\n]*)?>"
    r"(?:(?!<(?P=tag)[ >])[\s\S]){0,20000}?</(?P=tag)>(?=[ \t\r]*$)"
)
_BLOCKS = re.compile(rf"^(?:(?P<fence>{_FENCE})|(?P<example>{_TAGGED}|{_TURNS})|{_LINE})", re.MULTILINE)
_LINES = re.compile(rf"^{_LINE}", re.MULTILINE)
_UNWRAPPED = re.compile(rf"^[^\S\n]*\S(?:{_TEXT})?", re.MULTILINE)
# Lower-case lines with none of these signs of running prose are a list of rules, not one wrapped sentence.
_RUNNING = re.compile(r"[.!?](?!\S)|[,:]\s*$|\n[ \t]", re.MULTILINE)

_OPENER = re.compile(rf"(?!</){TAG}(?<!/>)")
_CLOSER = re.compile(rf"(?=</){TAG}")
_ABBREVIATION = r"\b(?:[A-Za-z]\.[A-Za-z]|etc|vs|cf|Mrs?|Ms|Dr)\.(?!\w)"
_SENTENCE_BREAK = re.compile(
    rf"{UNBREAKABLE}|`[^`\n]{{1,200}}`|{_ABBREVIATION}|(?<=[^\n]{{30}}){_WRAP}"
    rf"|(?<!\s)(?P<lines>\s*\n{_MARKER})"
    rf"|(?:[.!?][\"')\]”’*]*(?=\s)|[。！？]+[”’」』）]*)(?P<spaces>\s*\n{_MARKER}|\s*)"
)
_CLAUSE_BREAK = re.compile(rf"{UNBREAKABLE}|(?P<comma>[,;]\s+|(?<![“”「])[，；、](?![”」]))")
_FULL_STOP = re.compile(r"[.!?:。！？：]{0,3}\Z")
_CLAUSE_WORDS = 4


def document(passage: Passage, key_path: str | None) -> Node:
    """Return the tree of a text file, or of the string at a key path."""
    children = list(_blocks(passage, _BLOCKS, key_path))
    if key_path is None:
        _set_headings(children)
    return Node(passage, "block", key_path, children)


def line(passage: Passage, heading: str | None, *, marked: bool = True) -> Node:
    """Return a line, or several lines taken as one, with its sentences."""
    found = _MARKED.match(passage.text.chars, passage.start, passage.end)
    marker = found[0] if found and marked else ""
    node = Node(passage, "line", heading, marker_length=len(marker))
    body = node.body
    node.role = _role(marker, body.chars)
    breaks = (found.span(found.lastgroup) for found in body.find(_SENTENCE_BREAK) if found.lastgroup)
    node.children = [Node(piece, "sentence", heading) for piece in _cut(body, breaks) if piece.chars]
    return node


def clauses(sentence: Node) -> Node:
    """Return a sentence with its clauses for children. Its full stop stays outside them."""
    passage = sentence.passage
    stop = _FULL_STOP.search(passage.text.chars, max(passage.start + 1, passage.end - 3), passage.end)
    words = passage.at(passage.start, stop.start() if stop else passage.end)
    breaks: list[tuple[int, int]] = []
    for found in words.find(_CLAUSE_BREAK):
        if found["comma"]:
            before = words.at(breaks[-1][1] if breaks else words.start, found.start())
            after = words.at(found.end(), min(words.end, found.end() + 100))
            if min(length(before.chars), length(after.chars)) >= _CLAUSE_WORDS:
                breaks.append(found.span())
    children = [Node(piece, "sentence", sentence.heading) for piece in _cut(words, iter(breaks))]
    return Node(passage, "sentence", sentence.heading, children)


def _blocks(passage: Passage, pattern: re.Pattern[str], heading: str | None) -> Iterator[Node]:
    for found in passage.find(pattern):
        block = passage.at(*found.span())
        if found.lastgroup == "fence":
            code = list(_blocks(passage.at(*found.span("code")), _BLOCKS, heading))
            yield Node(block, "block", heading, code, "fence")
        elif found.lastgroup == "example":
            title = _TITLE.match(found[0])
            example = Node(block, "block", heading, role="example", marker_length=title.end() if title else 0)
            example.children = list(_blocks(example.body, _LINES, heading))
            yield example
        elif "\n" in found[0] and not _RUNNING.search(found[0]):
            yield from _blocks(block, _UNWRAPPED, heading)
        else:
            yield line(block, heading)


def _role(marker: str, body: str) -> Role:
    if marker.lstrip().startswith("#"):
        return "heading"
    if _OPENER.fullmatch(body):
        return "opener"
    if _CLOSER.fullmatch(body):
        return "closer"
    return "item" if marker.strip() and body else "plain"


def _set_headings(blocks: list[Node]) -> None:
    # One entry for each open tag, holding the last heading seen inside it.
    headings: list[str | None] = [None]
    for block in blocks:
        if block.role == "heading":
            headings[-1] = block.passage.chars.strip("# \t")
        elif block.role == "opener":
            headings.append(block.body.chars)
        for node in block.walk():
            node.heading = headings[-1]
        if block.role == "closer" and len(headings) > 1:
            headings.pop()


def _cut(passage: Passage, breaks: Iterator[tuple[int, int]]) -> Iterator[Passage]:
    start = passage.start
    for low, high in breaks:
        if start < low and high < passage.end:
            yield passage.at(start, low)
            start = high
    yield passage.at(start, passage.end)

"""Cut prose into examples, code fences, lines, sentences and clauses."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from .text import TAG, UNBREAKABLE, Passage, length, squeeze
from .tree import MAX_DEPTH, Node, Role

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
_FENCE_OPENER = r"[ \t]*(?P<ticks>```+|~~~+)[^`\n]*\n"
_FENCE_CLOSER = re.compile(r"^[ \t]*(```+|~~~+)(?=[ \t\r]*$)", re.MULTILINE)
_MOST_FENCED_LINES = 2000
_IN_TURN = rf"(?!{_ASKS}|#{{1,6}} |[ \t]*(?:```|</))"
_TURNS = (
    rf"(?:[ \t]*(?i:example)[^\n]{{0,20}}:[ \t\r]*\n)?{_ASKS}[^\n]*\n(?:{_IN_TURN}[^\n]*\n){{0,40}}?"
    rf"{_ANSWERS}(?:{_TEXT})?(?:[ \t\r]*\n{_IN_TURN}(?!{_BULLET}){_TEXT}|\s*\n{_ANSWERS}(?:{_TEXT})?)*"
)
_TAGGED = (
    r"[ \t]*<(?P<tag>example(?:[_-]?\d+)?)(?: [^<>\n]*)?>"
    r"(?:(?!<(?P=tag)[ >])[\s\S]){0,20000}?</(?P=tag)>(?=[ \t\r]*$)"
)
_UNFENCED = re.compile(rf"^(?:(?P<example>{_TAGGED}|{_TURNS})|{_LINE})", re.MULTILINE)
_BLOCKS = re.compile(rf"^(?P<fence>{_FENCE_OPENER})|{_UNFENCED.pattern}", re.MULTILINE)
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
    children = list(_blocks(passage, key_path))
    if key_path is None:
        _set_headings(children)
    return Node(passage, "block", key_path, children)


class Line(Node):
    """A line, or several lines taken as one. Most lines never change, so its sentences are found only when needed."""

    shape = "line"

    def __init__(self, passage: Passage, heading: str | None, *, marked: bool = True) -> None:
        self.passage, self.heading = passage, heading
        self.marker_length, self.role, self.key = _read_line(passage.chars, marked)

    @cached_property
    def children(self) -> Sequence[Node]:  # type: ignore[override]
        breaks = (found.span(found.lastgroup) for found in self.body.find(_SENTENCE_BREAK) if found.lastgroup)
        return [Node(piece, "sentence", self.heading) for piece in _cut(self.body, breaks) if piece.chars]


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


def _blocks(passage: Passage, heading: str | None, depth: int = 0) -> Iterator[Node]:
    closers = defaultdict(list)
    for closer in passage.find(_FENCE_CLOSER):
        closers[closer[1]].append(closer.span())
    text, at, end = passage
    while found := _BLOCKS.search(text.chars, at, end):
        if found.lastgroup == "fence" and (closing := _closing(found, closers)):
            # A tree that is deeper than the limit is refused, so the rest of it need not be read.
            code = list(_blocks(passage.at(found.end(), closing[0]), heading, depth + 1)) if depth < MAX_DEPTH else []
            at = closing[1]
            yield Node(passage.at(found.start(), at), "block", heading, code, "fence")
            continue
        if found.lastgroup == "fence":
            found = _UNFENCED.match(text.chars, found.start(), end) or found
        at = found.end()
        block = Passage(text, found.start(), at)
        if found.lastgroup == "example":
            title = _TITLE.match(found[0])
            example = Node(block, "block", heading, role="example", marker_length=title.end() if title else 0)
            lines = (block.at(*each.span()) for each in example.body.find(_LINES))
            example.children = [line for each in lines for line in _lines(each, heading)]
            yield example
        elif "\n" in found[0]:
            yield from _lines(block, heading)
        else:
            yield Line(block, heading)


def _closing(opener: re.Match[str], closers: dict[str, list[tuple[int, int]]]) -> tuple[int, int] | None:
    """Return where the line is that closes a fence. Searching the text from each opener would take quadratic time."""
    ticks = opener["ticks"]
    for size in range(len(ticks), 2, -1) if ticks[0] == "~" else [len(ticks)]:
        spans = closers.get(ticks[:size], [])
        index = bisect_left(spans, (opener.end(), 0))
        if index < len(spans) and opener.string.count("\n", opener.end(), spans[index][0]) <= _MOST_FENCED_LINES:
            return spans[index]
    return None


def _lines(passage: Passage, heading: str | None) -> list[Node]:
    """Return lines that may be one wrapped sentence as one line if they read like prose, and else one by one."""
    if "\n" not in passage.chars or _RUNNING.search(passage.chars):
        return [Line(passage, heading)]
    return [Line(passage.at(*found.span()), heading) for found in passage.find(_UNWRAPPED)]


@lru_cache(maxsize=4096)
def _read_line(line: str, marked: bool) -> tuple[int, Role, str]:
    """Return the length of a line's marker, its role and its key. Short lines are many, and repeat themselves."""
    found = marked and _MARKED.match(line)
    size = found.end() if found else 0
    return size, _role(line[:size], line[size:]), squeeze(line[size:])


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
        _set_heading(block, headings[-1])
        if block.role == "closer" and len(headings) > 1:
            headings.pop()


def _set_heading(node: Node, heading: str | None) -> None:
    node.heading = heading
    if node.shape == "block":
        for child in node.children:
            _set_heading(child, heading)


def _cut(passage: Passage, breaks: Iterator[tuple[int, int]]) -> Iterator[Passage]:
    start = passage.start
    for low, high in breaks:
        if start < low and high < passage.end:
            yield passage.at(start, low)
            start = high
    yield passage.at(start, passage.end)

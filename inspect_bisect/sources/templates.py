"""Finding the template behind many filled-in texts.

Everything here works on a column: one text for each sample, in the same order. A template is a list of parts, each
either literal text or the column of what the samples have in that place.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

Column = tuple[str, ...]
Template = list[str | Column]

# Chinese and Japanese have no spaces, so each of their characters is a word.
_TOKEN = re.compile(r"[^\W\u3040-\u30ff\u3400-\u9fff]+|.", re.DOTALL)
_ANCHOR_TOKENS = (8, 3, 1)
_COINCIDENCE = 8  # Shared text of this many characters at most, between two varying places, is likely theirs.


def edit_signature(good: str, bad: str) -> frozenset[tuple[str, int]]:
    """The words gained and lost. It is the same for one edit to a template, whatever the template was filled with."""
    change = Counter(_TOKEN.findall(bad))
    change.subtract(_TOKEN.findall(good))
    return frozenset((token, count) for token, count in change.items() if count)


def infer(texts: Column, own: Column) -> Template:
    """Split texts into what they share and what varies. `own` is text known to be each sample's."""
    template: Template = []
    pending = [texts]
    while pending:
        piece = pending.pop()
        if piece is not own and (split := _around_own(piece, own) or _around_shared(piece)):
            pending += reversed(split)
        elif any(piece):
            template.append(piece if piece is own or len(set(piece)) > 1 else piece[0])
    return _joined(template)


def explain(texts: Column, columns: Sequence[Column]) -> Template | None:
    """Read texts in lockstep as shared text and the given columns. None if something else varies in them."""
    columns = sorted(columns, key=lambda column: -sum(map(len, column)))
    template: Template = []
    while True:
        shared = texts[0][: shared_length(texts)]
        places = [(start, column) for column in columns if (start := _place(column, texts, shared)) is not None]
        if not places:
            return _joined([*template, shared]) if len(set(texts)) == 1 else None
        start, column = min(places, key=lambda place: place[0])
        template += [shared[:start], column]
        texts = tuple(text[start + len(value) :] for text, value in zip(texts, column, strict=True))


def _place(column: Column, texts: Column, shared: str) -> int | None:
    """Where every text has its value of a column, at or before the end of their shared start."""
    # Values that differ must reach past the shared start, or they would be prompt words that match by chance.
    first = max(0, len(shared) - max(map(len, column)) + 1) if len(set(column)) > 1 else 0
    for start in range(first, len(shared) + 1):
        if all(text.startswith(value, start) for text, value in zip(texts, column, strict=True)):
            return start
    return None


def simplify(templates: list[Template], own: Column) -> list[Template]:
    """Merge neighbouring columns that always appear together, such as the choices of a question."""
    for run in (run for template in templates for run in _runs(template) if own not in run):
        size = len(run[0])
        merged = tuple("".join(part if isinstance(part, str) else part[i] for part in run) for i in range(size))
        candidates = [_replaced(template, run, merged) for template in templates]
        if not any(run[0] in template or run[-1] in template for template in candidates):
            return simplify(candidates, own)
    return templates


def _runs(template: Template) -> Iterator[Template]:
    places = [index for index, part in enumerate(template) if not isinstance(part, str)]
    for first, last in pairwise(places):
        if last == first + 1 or len(template[first + 1]) <= _COINCIDENCE:
            yield template[first : last + 1]


def _replaced(template: Template, run: Template, merged: Column) -> Template:
    result: Template = []
    for part in template:
        result.append(part)
        if result[-len(run) :] == run:
            result[-len(run) :] = [merged]
    return result


def _joined(template: Template) -> Template:
    joined: Template = []
    for part in filter(None, template):
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        else:
            joined.append(part)
    return joined


def _around_own(texts: Column, own: Column) -> list[Column] | None:
    if not all(own):
        return None
    counts = {text.count(value) for text, value in zip(texts, own, strict=True)}
    # A value that is found more often in some texts is a word of the prompt too, and cannot be placed by searching.
    if counts != {1} and (len(counts) > 1 or 0 in counts or len(set(own)) == 1):
        return None
    before, _, after = zip(*(text.partition(value) for text, value in zip(texts, own, strict=True)), strict=True)
    return [before, own, after]


def _around_shared(texts: Column) -> list[Column] | None:
    """Cut the texts around words that they share: at their start, else at their end, else the longest run within."""
    rows = {text: _TOKEN.findall(text) for text in dict.fromkeys(texts)}
    if len(rows) == 1:
        return None
    tokens = list(rows.values())
    if length := shared_length(tokens):
        starts = [0] * len(tokens)
    elif length := shared_length([row[::-1] for row in tokens]):
        starts = [len(row) - length for row in tokens]
    elif run := _longest_shared_run(tokens):
        length, starts = run
    else:
        return None
    cuts = {
        text: ("".join(row[:start]), "".join(row[start : start + length]), "".join(row[start + length :]))
        for (text, row), start in zip(rows.items(), starts, strict=True)
    }
    return list(zip(*(cuts[text] for text in texts), strict=True))


def shared_length(rows: Sequence[str] | Sequence[list[str]]) -> int:
    """The length of the rows' common start, which is that of the first and the last in sorted order."""
    low, high = min(rows), max(rows)
    return next((index for index, item in enumerate(low) if item != high[index]), len(low))


def _longest_shared_run(rows: list[list[str]]) -> tuple[int, list[int]] | None:
    for size in _ANCHOR_TOKENS:
        runs = []
        covered = 0
        for starts in _anchors(rows, size):
            if starts[0] >= covered:
                length = shared_length([row[start:] for row, start in zip(rows, starts, strict=True)])
                runs.append((length, starts))
                covered = starts[0] + length
        if runs:
            return max(runs, key=lambda run: run[0])
    return None


def _anchors(rows: list[list[str]], size: int) -> list[list[int]]:
    """Where each row has a phrase of `size` tokens that all rows have exactly once."""
    anchors: dict[tuple[str, ...], list[int]] | None = None
    for row in rows:
        phrases = list(zip(*(row[offset:] for offset in range(size)), strict=False))
        counts = Counter(phrases)
        once = {phrase: start for start, phrase in enumerate(phrases) if counts[phrase] == 1}
        if anchors is None:
            anchors = {phrase: [] for phrase in once}
        anchors = {phrase: starts for phrase, starts in anchors.items() if phrase in once}
        for phrase, starts in anchors.items():
            starts.append(once[phrase])
        if not anchors:
            break
    return list((anchors or {}).values())

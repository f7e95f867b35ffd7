"""Finding the template behind many filled-in texts.

Everything here works on a column: one text for each sample, in the same order. A template is a list of parts, each
either literal text or the column of what the samples have in that place.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

Column = tuple[str, ...]
Inferred = list[str | Column]

# Chinese and Japanese have no spaces, so each of their characters is a word.
_LETTER = re.compile(r"[^\W\u3040-\u30ff\u3400-\u9fff]")
_TOKEN = re.compile(rf"{_LETTER.pattern}+|.", re.DOTALL)
_ANCHOR_TOKENS = (8, 3, 1)
_PROBES = 4  # Splitting into words is slow, so a few texts propose the phrases that all are searched for.
_COINCIDENCE = 8  # Shared text of this many characters at most, between two varying places, is likely theirs.


def edit_signature(good: str, bad: str) -> frozenset[tuple[str, int]]:
    """The words gained and lost. It is the same for one edit to a template, whatever the template was filled with."""
    before, after = (Counter(text.splitlines(keepends=True)) for text in (good, bad))
    change = Counter(_TOKEN.findall("\0".join((after - before).elements())))
    change.subtract(_TOKEN.findall("\0".join((before - after).elements())))
    return frozenset((token, count) for token, count in change.items() if count and token != "\0")


def shared_length(texts: Sequence[str]) -> int:
    """The length of the texts' common start, which is that of the first and the last in sorted order."""
    low, high = min(texts), max(texts)
    return next((index for index, char in enumerate(low) if char != high[index]), len(low))


def infer(texts: Column, own: Column) -> Inferred:
    """Split texts into what they share and what varies. `own` is text known to be each sample's."""
    template: Inferred = []
    pending = [texts]
    while pending:
        piece = pending.pop()
        if piece is not own and (split := _around_own(piece, own) or _around_shared(piece)):
            pending += reversed(split)
        elif any(piece):
            template.append(piece if piece is own or len(set(piece)) > 1 else piece[0])
    return _joined(template)


def explain(texts: Column, columns: Sequence[Column]) -> Inferred | None:
    """Read texts in lockstep as shared text and the given columns. None if something else varies in them."""
    columns = sorted(columns, key=lambda column: -sum(map(len, column)))
    template: Inferred = []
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


def simplify(templates: list[Inferred], own: Column) -> list[Inferred]:
    """Merge neighbouring columns that always appear together, such as the choices of a question."""
    for run in (run for template in templates for run in _runs(template) if own not in run):
        size = len(run[0])
        merged = tuple("".join(part if isinstance(part, str) else part[i] for part in run) for i in range(size))
        candidates = [_replaced(template, run, merged) for template in templates]
        if not any(run[0] in template or run[-1] in template for template in candidates):
            return simplify(candidates, own)
    return templates


def _runs(template: Inferred) -> Iterator[Inferred]:
    places = [index for index, part in enumerate(template) if not isinstance(part, str)]
    for first, last in pairwise(places):
        if last == first + 1 or len(template[first + 1]) <= _COINCIDENCE:
            yield template[first : last + 1]


def _replaced(template: Inferred, run: Inferred, merged: Column) -> Inferred:
    result: Inferred = []
    for part in template:
        result.append(part)
        if result[-len(run) :] == run:
            result[-len(run) :] = [merged]
    return result


def _joined(template: Inferred) -> Inferred:
    joined: Inferred = []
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
    if len(set(texts)) == 1:
        return None
    if length := _shared_words(texts):
        starts = [0] * len(texts)
    elif length := _shared_words([text[::-1] for text in texts]):
        starts = [len(text) - length for text in texts]
    elif run := _longest_shared_run(texts):
        length, starts = run
    else:
        return None
    cuts = ((text[:at], text[at : at + length], text[at + length :]) for text, at in zip(texts, starts, strict=True))
    return list(zip(*cuts, strict=True))


def _shared_words(texts: Sequence[str]) -> int:
    """The length of the texts' common start, without a word that some of them continue."""
    length = shared_length(texts)
    if any(_LETTER.match(text, length) for text in texts):
        while length and _LETTER.match(texts[0], length - 1):
            length -= 1
    return length


def _longest_shared_run(texts: Column) -> tuple[int, list[int]] | None:
    """The longest shared stretch that begins with a phrase found exactly once in every text."""
    probes = [_TOKEN.findall(text) for text in list(dict.fromkeys(texts))[:_PROBES]]
    for size in _ANCHOR_TOKENS:
        first, *others = (_unique_phrases(tokens, size) for tokens in probes)
        runs = []
        covered = 0
        for phrase, start in first.items():
            likely = start >= covered and all(phrase in phrases for phrases in others)
            if likely and all(text.count(phrase) == 1 for text in texts):
                starts = [text.index(phrase) for text in texts]
                length = _shared_words([text[at:] for text, at in zip(texts, starts, strict=True)])
                runs.append((length, starts))
                covered = start + length
        if (longest := max(runs, default=None)) and longest[0]:
            return longest
    return None


def _unique_phrases(tokens: list[str], size: int) -> dict[str, int]:
    """Each phrase of `size` tokens that occurs once, with its offset in characters."""
    phrases = ["".join(tokens[index : index + size]) for index in range(len(tokens) - size + 1)]
    counts = Counter(phrases)
    offsets = accumulate(map(len, tokens), initial=0)
    return {phrase: offset for phrase, offset in zip(phrases, offsets, strict=False) if counts[phrase] == 1}

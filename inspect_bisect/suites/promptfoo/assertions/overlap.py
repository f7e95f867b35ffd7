"""Assertions that count the words which an output shares with a reference."""

import math
import re
from collections import Counter
from statistics import geometric_mean

from ..code import js
from .given import Given, Grade

# Where the Penn Treebank's rules end a token: around punctuation, before a clitic, and before a text's last full stop.
_TREEBANK_BREAK = re.compile(
    r"""\s+|(\.\.\.|--|``|''|[;@#$%&?!()\[\]{}<>]|[:,](?!\d)|(?<!\.)(?<!\b[a-z]\.[a-z])\.(?=[\])}>'\s]*$))"""
    r"|(?<=\w)(n't|'(?:s|m|d|ll|re|ve)?)(?=[\s;?!,:)]|\.?$)|(?<=\bcan)(?=not\b)|(?<=\b[gw][oa]n)(?=na\b)"
)
_LONGEST_PHRASE = 4


def _phrases(words: list[str], length: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(words[start : start + length]) for start in range(len(words) - length + 1))


def _treebank_words(text: str) -> Counter[str]:
    text = re.sub(r'(?<![^\s(\[{<])"', " `` ", text.lower()).replace('"', " '' ")
    return Counter(filter(None, _TREEBANK_BREAK.split(text)))


def rouge_n(given: Given) -> Grade:
    said, wanted = _treebank_words(given.text), _treebank_words(given.text_value())
    return given.at_least(2 * (said & wanted).total() / max(said.total() + wanted.total(), 1), 0.75)


def bleu(given: Given) -> Grade:
    said = js.words(given.text.lower())
    references = [words for text in given.text_values() if (words := js.words(text.lower()))]
    if not (said and references):
        return given.at_least(0, 0.5)
    precisions = []
    for length in range(1, min(_LONGEST_PHRASE, len(said)) + 1):
        phrases = _phrases(said, length)
        shared = max((phrases & _phrases(reference, length)).total() for reference in references)
        precisions.append(shared / phrases.total() or 1e-7)
    nearest = min(map(len, references), key=lambda length: (abs(length - len(said)), length))
    return given.at_least(min(1, math.exp(1 - nearest / len(said))) * geometric_mean(precisions), 0.5)


def gleu(given: Given) -> Grade:
    def all_phrases(text: str) -> Counter[tuple[str, ...]]:
        words = [word.rstrip(".") for word in js.words(text.lower())]
        return sum((_phrases(words, length + 1) for length in range(_LONGEST_PHRASE) if any(words)), Counter())

    said = all_phrases(given.text)
    references = map(all_phrases, given.text_values())
    return given.at_least(max((said & each).total() / max(said.total(), each.total(), 1) for each in references), 0.5)

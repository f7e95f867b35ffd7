"""Shows on fresh draws that two variants score differently, such as a prompt and the same prompt made illegible."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from itertools import cycle, islice

from ..change.hunks.text import UNBREAKABLE
from ..change.sources.project import prose_of
from ..change.variant import Variant
from ..draws.evaluator import Evaluator
from ..trials import OutOfBudget

# A bet that the difference is real: what it is multiplied by when a pair shows it, ties, or shows the opposite. With no
# difference it cannot be expected to grow, so it reaches `_PROOF` with a chance of at most 1 in 100.
_PAYOFFS = {1: 1.8, 0: 0.85, -1: 0.2}
_PROOF, _HOPELESS = 100, 0.05
_PAIRS_A_ROUND = 8
_SHORTEST_PROSE = 4  # Words. A shorter string in code is likely a name.
_SYNTAX_OR_WORD = re.compile(rf"{UNBREAKABLE}|[$%\\]\(?\w+\)?\w?|^\s*[\w-]+\s*[:=]|(?P<word>[^\W\d_]+)", re.M)


def scores_higher(evaluator: Evaluator, one: Variant, other: Variant, cases: Collection[int]) -> bool:
    """Whether `one` is shown to beat `other` on some of the cases. The first draws only say where to look."""
    look, evidence = evaluator.fork(), 1.0

    def signs(chosen: Collection[int]) -> list[tuple[int, int]]:
        draws = look.draws([(variant, case) for variant in (one, other) for case in chosen])
        if look.stopped:
            raise OutOfBudget
        scores = [look.measure(draw) if draw else math.nan for draw in draws]
        pairs = zip(chosen, scores, scores[len(chosen) :], strict=False)
        return [(case, (first > second) - (first < second)) for case, first, second in pairs]

    ahead = [case for case, sign in signs(cases) if sign > 0]
    while ahead and _HOPELESS < evidence < _PROOF:
        lead = defaultdict[int, int](int)
        for case, sign in signs(list(islice(cycle(ahead), _PAIRS_A_ROUND))):
            evidence *= _PAYOFFS[sign]
            lead[case] += sign
        ahead = [case for case in ahead if lead.get(case, 1) > 0]
    return evidence >= _PROOF


def illegible(name: str, source: str) -> str:
    """A file with an x for each letter of its prose. Code, keys and placeholders stay, so that it still loads."""
    letters = list(source)
    for passage in (each for each in prose_of(name, source) if each.chars == source or _is_prose(each.chars)):
        for word in (found for found in passage.find(_SYNTAX_OR_WORD) if found["word"]):
            for index in range(*word.span()):
                if source[offset := passage.text.offsets[index]] == passage.text.chars[index]:
                    letters[offset] = "x"
    return "".join(letters)


def _is_prose(text: str) -> bool:
    return len(text.split()) >= _SHORTEST_PROSE or not text.isascii()

"""Every score that a search for a fix has seen: a table for each scorer."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ...trials import ATTEMPTS, Prompt, Question, Trial
from ...trials import GOOD as GOOD
from .. import tuning
from ..arrays import Floats, Ints
from ..checks import check_scores
from ..loop import Round, Rounds
from ..table import Table

BAD, REVERT = frozenset({1}), frozenset({2})
"""Here a prompt is only a name. A candidate's is any other, such as `frozenset({3})`."""


class Scoreboard:
    """Buys scores and keeps them. A trial's score is a sequence with one for each scorer, in 0..1 or NaN.

    Attributes:
        history: Each trial so far, with its scores.
        firsts: By case and scorer, a prompt's first score. Their mean is a fair one, since retests go to odd cases.
    """

    def __init__(self, shape: tuple[int, int], seen: Iterable[tuple[Trial, Sequence[float]]], seed: int) -> None:
        self.n_cases, self.n_scorers = shape
        self.rng = np.random.default_rng(seed % 2**64)
        self.history: list[tuple[Trial, Floats]] = []
        self.firsts: defaultdict[Prompt, Floats] = defaultdict(lambda: np.full(shape, np.nan))
        self._tables = [Table(self.n_cases) for _ in range(self.n_scorers)]
        for trial, scores in seen:
            self._add(trial, scores)

    def draw(self, trials: Sequence[Trial]) -> Rounds[Floats]:
        """Fresh scores, by trial and scorer. The prompts run interleaved, so that drift falls on all alike."""
        scores, order = np.full((len(trials), self.n_scorers), np.nan), self.rng.permutation(len(trials))

        def record(index: int, score: float | Sequence[float], _: int) -> None:
            scores[order[index]] = self._add(trials[order[index]], score)

        if trials:
            yield Round([trials[index] for index in order], record)
        return scores

    def cover(self, prompts: Sequence[Prompt], cases: Iterable[int], times: int = 1) -> Rounds[None]:
        """See that each prompt has been tried on each case so many times."""
        lacking = {prompt: times - self.tries(prompt) for prompt in prompts}
        yield from self.draw([(p, int(case)) for case in cases for p in prompts for _ in range(lacking[p][case])])

    def tries(self, prompt: Prompt) -> Ints:
        """By case, with those that failed."""
        table = self._tables[0]
        return np.asarray(table.of(table.count + table.lost, [prompt])[0], dtype=np.int64)

    def counts(self, prompt: Prompt) -> Floats:
        """By case and scorer."""
        return np.column_stack([table.of(table.count, [prompt])[0] for table in self._tables])

    def means(self, prompt: Prompt) -> Floats:
        """By case and scorer, NaN where there is no score."""
        return np.column_stack([table.means([prompt])[0] for table in self._tables])

    def repeats_agree(self, scorer: int, *candidate: Prompt) -> bool:
        """Whether a fair number of repeats were made, and each gave the score that it gave before.

        That goes by the three prompts that are always there and the given candidate. A rival's noise is its own.
        """
        table = self._tables[scorer]
        count, total, squares = table.of(table.sums[:3], [GOOD, BAD, REVERT, *candidate])
        enough = np.maximum(count - 1, 0).sum() >= min(self.n_cases, tuning.FAIR_REPEATS)
        return bool(enough and np.allclose(count * squares, total**2))

    def _add(self, trial: Trial, score: float | Sequence[float]) -> Floats:
        scores, (prompt, case) = np.full(self.n_scorers, score, dtype=float), trial
        check_scores(scores)
        self.history.append((trial, scores))
        self.firsts[prompt][case] = np.where(np.isnan(first := self.firsts[prompt][case]), scores, first)
        for table, each in zip(self._tables, scores.tolist(), strict=True):
            table.add(trial, each)
        return scores


class SharedDraws:
    """Fresh draws for several questions, each about one scorer. They are bought once, and each reads them all.

    Think of a table that exists beforehand, with an endless row for each trial. A question chooses how far to read from
    its own reading and from what was known before the first. So each is valid by itself.
    """

    def __init__(self, board: Scoreboard) -> None:
        self._board, self._before = board, list(board.history)
        self._rows: defaultdict[Trial, list[Floats]] = defaultdict(list)

    def earlier(self, prompts: Sequence[Prompt], scorer: int, cases: Ints) -> list[tuple[Trial, float]]:
        """What a question about these cases may steer by."""
        places = {case: index for index, case in enumerate(cases.tolist())}
        known = ((p, case, scores) for (p, case), scores in self._before if p in prompts and case in places)
        return [((prompt, places[case]), float(scores[scorer])) for prompt, case, scores in known]

    def answer(self, question: Question[object], scorer: int, cases: Ints) -> Rounds[None]:
        """Run a question whose cases are these. A draw that lacks this scorer's value is passed over a few times."""
        read, failures, asked = Counter[Trial](), Counter[int](), 0
        while trials := question.ask():
            waiting = {number: (prompt, int(cases[index])) for number, (prompt, index) in enumerate(trials, asked)}
            asked += len(trials)
            while waiting:
                wanted = Counter(waiting.values())
                new = [t for t, n in wanted.items() for _ in range(read[t] + n - len(self._rows[t]))]
                for trial, scores in zip(new, (yield from self._board.draw(new)), strict=True):
                    self._rows[trial].append(scores)
                for number, trial in list(waiting.items()):
                    draw = self._rows[trial][read[trial]]
                    read[trial] += 1
                    failures[number] += math.isnan(draw[scorer])
                    # A trial with no score at all has had its attempts already.
                    if not math.isnan(draw[scorer]) or failures[number] == ATTEMPTS or np.isnan(draw).all():
                        question.tell(number, float(draw[scorer]), failures.pop(number))
                        del waiting[number]

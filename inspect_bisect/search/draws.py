"""Running rounds within the budget, and the tally of every score."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import BisectError
from ..trials import Evaluate, OutOfBudget, Trial

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Prompt = frozenset[int]

GOOD: Prompt = frozenset()
HOPELESS = 8  # failures, with no success, after which a trial is not asked for again
RETRY_COPIES = (1, 3, 4)  # copies of a failed trial in each of the following rounds


def check_settings(n_hunks: int, n_cases: int, alpha: float, min_drop: float, max_calls: int | None) -> None:
    """Refuse settings under which a search means nothing."""
    if n_hunks < 1:
        raise BisectError("There is no hunk to search. Give two prompts that differ.")
    if n_cases < 1:
        raise BisectError("There is no case to run. Give an eval with at least one sample.")
    if not 0 < alpha < 1:
        raise BisectError(f"alpha is {alpha}. Give an error rate between 0 and 1, such as 0.05.")
    if not 0 < min_drop <= 1:
        raise BisectError(f"min_drop is {min_drop}. Give a share of the score range above 0, such as 0.02.")
    if max_calls is not None and max_calls < 0:
        raise BisectError(f"max_calls is {max_calls}. Give a number of calls that is not negative.")


class Budget:
    """Counts calls and rounds, and cuts the round that would overspend."""

    def __init__(self, evaluate: Evaluate, max_calls: int | None) -> None:
        self._evaluate, self._max_calls = evaluate, max_calls
        self.calls = self.rounds = 0
        self.spent = False

    def run(self, trials: Sequence[Trial]) -> Floats:
        """Score as many of `trials` as can be paid for, from the start."""
        affordable = trials if self._max_calls is None else trials[: self._max_calls - self.calls]
        self.spent = len(affordable) < len(trials)
        if not affordable:
            return np.empty(0)
        try:
            scores = np.array(self._evaluate(affordable), dtype=float)
        except OutOfBudget:
            self.spent = True
            return np.empty(0)
        if scores.shape != (len(affordable),) or ((scores < 0) | (scores > 1)).any():
            raise BisectError("evaluate must return one score in 0..1, or NaN, for each trial. Rescale the scores.")
        self.calls += len(scores)
        self.rounds += 1
        return scores


class Tally:
    """Scores summed by prompt (rows) and case (columns)."""

    def __init__(self, n_hunks: int, n_cases: int) -> None:
        self.n_hunks, self.n_cases = n_hunks, n_cases
        self.prompts: list[Prompt] = []
        self.applied: Flags = np.zeros((0, n_hunks), dtype=bool)
        self.count: Floats = np.zeros((0, n_cases))
        self.total: Floats = np.zeros((0, n_cases))
        self.failures = np.zeros((0, n_cases), dtype=np.int32)
        self.squares: Floats = np.zeros(n_cases)

    def rows(self, prompts: Iterable[Prompt]) -> Ints:
        """The row of each prompt, added if it is new."""
        prompts = list(prompts)
        if new := [prompt for prompt in dict.fromkeys(prompts) if prompt not in self.prompts]:
            self.prompts += new
            self.applied = np.vstack([self.applied, self.flags(new)])
            blank = np.zeros((len(new), self.n_cases), dtype=np.int32)
            self.count, self.total = np.vstack([self.count, blank]), np.vstack([self.total, blank])
            self.failures = np.vstack([self.failures, blank])
        row = {prompt: i for i, prompt in enumerate(self.prompts)}
        return np.array([row[prompt] for prompt in prompts], dtype=np.int64)

    def flags(self, prompts: Iterable[Prompt]) -> Flags:
        """Which hunks (columns) each prompt applies."""
        return np.array([[hunk in prompt for hunk in range(1, self.n_hunks + 1)] for prompt in prompts])

    def add(self, rows: Ints, cases: Ints, scores: Floats) -> None:
        failed = np.isnan(scores)
        np.add.at(self.failures, (rows[failed], cases[failed]), 1)
        rows, cases, scores = rows[~failed], cases[~failed], scores[~failed]
        np.add.at(self.count, (rows, cases), 1)
        np.add.at(self.total, (rows, cases), scores)
        np.add.at(self.squares, cases, scores**2)

    def hopeless(self, rows: Ints) -> Flags:
        """The trials that only ever fail: under that prompt, or under every prompt tried."""
        never = ~self.count.any(axis=0) & (self.failures.sum(axis=0) >= 2 * HOPELESS)
        hopeless: Flags = never | (self.count[rows] == 0) & (self.failures[rows] >= HOPELESS)
        return hopeless


class Batch:
    """Trials of one round. A slot is one case, run back to back under each prompt that wants it.

    `rates[p, c]` is how often prompt `p` should run case `c`, on average. One uniform number per case rounds all of
    its rates up or down, so two prompts share as many slots as the lower of their rates gives.
    """

    def __init__(self, rows: Ints, rates: Floats, rng: np.random.Generator, retry: bool) -> None:
        counts = (rates + rng.random(rates.shape[1])).astype(np.int64)
        slots = counts.max(axis=0)
        self.rows = rows
        self.cases: Ints = np.repeat(np.arange(len(slots)), slots)
        repeat = np.arange(len(self.cases)) - (slots.cumsum() - slots)[self.cases]
        self.wanted: Flags = repeat < counts[:, self.cases]
        self.scores: Floats = np.full(self.wanted.shape, np.nan)
        self.copies = [1, *RETRY_COPIES] if retry else [1]

    def due(self, tally: Tally) -> tuple[Ints, Ints]:
        """The prompt and slot of each trial to ask for now."""
        missing = self.wanted & np.isnan(self.scores)
        if self.copies and missing.any():
            missing &= ~tally.hopeless(self.rows)[:, self.cases]
        prompt, slot = np.repeat(np.nonzero(missing), self.copies[0] if self.copies else 0, axis=1)
        return prompt, slot


def run_round(batches: Sequence[Batch], tally: Tally, budget: Budget, rng: np.random.Generator) -> list[Batch]:
    """Run what is due in `batches` as one round, slots in random order. Returns the batches with a retry to come."""
    due = [(batch, *batch.due(tally)) for batch in batches]
    rows = np.concatenate([batch.rows[prompt] for batch, prompt, _ in due])
    cases = np.concatenate([batch.cases[slot] for batch, _, slot in due])
    place = np.concatenate([rng.random(len(batch.cases))[slot] for batch, _, slot in due])
    order = np.lexsort((rng.random(len(place)), place))
    answers = budget.run(
        [(tally.prompts[r], c) for r, c in zip(rows[order].tolist(), cases[order].tolist(), strict=True)]
    )
    asked = order[: len(answers)]
    tally.add(rows[asked], cases[asked], answers)

    scores = np.full(len(order), np.nan)
    scores[asked] = answers
    parts = np.split(scores, np.cumsum([len(slot) for _, _, slot in due])[:-1])
    for (batch, prompt, slot), part in zip(due, parts, strict=True):
        scored = ~np.isnan(part)
        batch.scores[prompt[scored], slot[scored]] = part[scored]
        del batch.copies[0]
    return [batch for batch in batches if len(batch.due(tally)[0])]

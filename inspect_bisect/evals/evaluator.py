"""The one evaluator. It owns the budget, the journal, and the rules for which draws count."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from ..change.hunks import Change, Subset, format_subset
from ..errors import BisectError
from ..scale import Scale
from ..settings import Progress
from ..trials import Evaluate, OutOfBudget
from .feed import ERROR_STREAK, Round
from .journal import Journal, Lost
from .records import Case, Draw, Key, Suite
from .scrubbing import scrub_logs


class Runner(Protocol):
    """A way for a subset to reach the model."""

    suite: Suite
    pieces: list[str]
    """The changed pieces of the prompt that must each be seen in a request for the whole change to be tested."""

    def run(self, round: Round, logs: Path, record: Callable[[Draw], None]) -> None: ...


class Variant(NamedTuple):
    """What is sent, and to which model."""

    hunks: Subset
    old_model: bool = False


class Evaluator:
    """Answers trials from the journal where it can, and from Inspect where it must.

    The n-th request for a variant on a case always gets the n-th draw of it. So a command that is run again asks
    for the same draws in the same order, and no draw is handed out twice.
    """

    def __init__(
        self,
        runner: Runner,
        change: Change,
        cases: Sequence[Case],
        journal: Journal,
        scale: Scale,
        max_calls: int,
        token_budget: int | None,
        progress: Progress,
    ) -> None:
        self.runner, self.change, self.cases, self.journal, self.scale = runner, change, cases, journal, scale
        self.max_calls, self._token_budget, self._progress = max_calls, token_budget, progress
        self.out_of_budget = False
        self.history: defaultdict[tuple[Variant, int], list[Draw]] = defaultdict(list)
        """The draws handed out so far, by variant and case."""
        self._repeats: Counter[tuple[Variant, int]] = Counter()
        self._rounds = 0
        self._logs = journal.path.parent / "logs"
        self._logged = max((int(folder.name) for folder in self._logs.glob("[0-9]" * 4)), default=0)

    def view(
        self, variant: Callable[[frozenset[int]], Variant] = Variant, cases: Sequence[int] | None = None
    ) -> Evaluate:
        """What the search and the statistics call. Their subsets and cases may stand for others."""
        return lambda trials: self.scores(
            [(variant(hunks), case if cases is None else cases[case]) for hunks, case in trials]
        )

    def scores(self, trials: Sequence[tuple[Variant, int]]) -> list[float]:
        return [self.score(draw) for draw in self.draws(trials)]

    def score(self, draw: Draw | None) -> float:
        return self.scale.score(draw.value) if draw else math.nan

    def draws(self, trials: Sequence[tuple[Variant, int]]) -> list[Draw | None]:
        """Run one round. A trial that the budget cut off gets None, and the round after it is refused.

        Raises:
            OutOfBudget: If nothing of the round can be paid for.
            BisectError: If the eval cannot go on.
        """
        if self.out_of_budget:
            raise OutOfBudget
        self._rounds += 1
        variants = {variant for variant, _ in trials}
        names = {variant: format_subset(variant.hunks) for variant in variants}
        problems = {names[variant]: self.change.problem(variant.hunks) for variant in variants}
        keys = []
        for variant, case in trials:
            keys.append(Key(names[variant], self.cases[case].id, self._repeats[variant, case], variant.old_model))
            self._repeats[variant, case] += 1
        self._settle([key for key in keys if not problems[key.hunks]])
        self._check_change_is_sent()
        draws = [self.journal.latest[key] if self.journal.settled(key) else None for key in keys]
        if self.out_of_budget and not any(draws):
            raise OutOfBudget
        for trial, draw in zip(trials, draws, strict=True):
            if draw:
                self.history[trial].append(draw)
        return draws

    def _check_change_is_sent(self) -> None:
        """Unchanged files confirm a sample, so it takes every case to show that none sends a changed one."""
        draws, pieces = self.journal.draws, self.runner.pieces
        unsent = pieces and not any(draw.pieces for draw in draws)
        if unsent and len({draw.key.case for draw in draws if not draw.failed}) == len(self.cases):
            raise BisectError(
                f"No request held either version of {', '.join(pieces[:5])}, so the change cannot be tested. Point "
                "the task at one of the two versions, or give two git revisions and --checkout."
            )

    def _settle(self, keys: list[Key]) -> None:
        """Run whichever of the keys the journal lacks."""
        while waiting := [key for key in keys if not self.journal.settled(key)]:
            ended = self._run(waiting, total=len(keys))
            if not ended:
                self.out_of_budget = True
                return
            failed = [draw for draw in ended if draw.failed]
            if all(draw.failed for draw in ended[-ERROR_STREAK:]) and not self._still_works(ended[-1], waiting):
                self.out_of_budget = True
                return
            if failed:
                self.journal.append(Lost(lost=[draw.key for draw in failed]))

    def _still_works(self, failure: Draw, waiting: list[Key]) -> bool:
        """Tell a provider that is down from trials that fail by their nature, by running one that is known to work.

        Returns False if the budget does not allow the check.
        """
        same_model = [draw for draw in self.journal.draws if draw.key.old_model == failure.key.old_model]
        worked = next((draw.key for draw in reversed(same_model) if not draw.failed), None)
        if worked and failure.invalid:
            return True
        # With none known, the round's last trial is the least like those that failed.
        check = (worked or waiting[-1])._replace(repeat=-len(self.journal.draws))
        outcome = self._run([check], total=1)
        if outcome and outcome[0].failed:
            raise BisectError(f"Sample after sample failed, the last with: {outcome[0].error or outcome[0].invalid}")
        return bool(outcome)

    def _run(self, keys: list[Key], total: int) -> list[Draw]:
        """Run as many of the keys as the budget allows, and return the draws that ended."""
        journal, start = self.journal, len(self.journal.draws)
        tokens_left = None if self._token_budget is None else self._token_budget - journal.tokens
        done = total - len(keys)
        keys = keys[: max(self.max_calls - journal.calls, 0)]
        if not keys or (tokens_left is not None and tokens_left <= journal.tokens / max(journal.calls, 1)):
            return []

        def record(draw: Draw) -> None:
            journal.append(draw)
            self._progress.update(self._rounds, done + len(journal.draws) - start, total, journal.calls)

        self._logged += 1
        round = Round(
            keys=keys, log=f"{self._logged:04}", scale=self.scale, tokens_left=tokens_left, proven=journal.has_scores
        )
        self._progress.update(self._rounds, done, total, journal.calls)
        try:
            self.runner.run(round, self._logs, record)
        finally:
            if any(draw.error or draw.retries for draw in journal.draws[start:]):
                scrub_logs(self._logs / round.log, journal.redact)
        return journal.draws[start:]

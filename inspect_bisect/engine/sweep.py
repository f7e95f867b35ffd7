"""The sweep: which cases did a change break?"""

from dataclasses import dataclass

import numpy as np

from ..trials import Prompt, Scores
from . import cases, tuning
from .arrays import Floats, Mask, indices
from .betting import Batch, CaseDrops, plain_design
from .cases import CaseChange
from .checks import check_alpha, check_cases, check_share
from .loop import WAIT, Loop, Rounds, draw
from .proof import Share
from .table import Table, means


@dataclass(frozen=True)
class Sweep:
    """What a `CaseSweep` found.

    Attributes:
        broken: The cases confirmed to score lower, the largest drop first.
        finished: False if the sweep was cut short, so that `broken` may be too.
        unresolved: Cases that look broken but were not confirmed.
        missing: Cases that could not be judged because their calls kept failing.
    """

    broken: tuple[CaseChange, ...]
    finished: bool
    unresolved: tuple[int, ...]
    missing: tuple[int, ...]


class CaseSweep(Loop):
    """The `Question` which cases score clearly worse under `after` than under `before`. It waits for no slow call.

    Every case is scored under `after`, those that score low also under `before`, and those that differ are retested.

    Args:
        before: The prompt to compare against.
        after: The prompt under suspicion.
        n_cases: The size of the suite.
        alpha: Bounds the expected share of listed cases that did not get worse, and so also the chance of listing
            anything when nothing did.
        min_change: The least measured drop of a listed case.
        seen: Scores already paid for. They choose the cases to retest and are never evidence, so they may be biased.
            A case that they show to pass is not run again, so they must not be stale.
        seed: Sets the order of trials in a round.
        repeats_agree: Take one score, even one from `seen`, as a case's true score. Nothing is then retested, and the
            list rests on that agreement in place of `alpha`.
        retest_calls: The most calls to spend on retests. They go to the cases that fell furthest.
    """

    def __init__(
        self,
        before: Prompt,
        after: Prompt,
        n_cases: int,
        *,
        alpha: float = 0.05,
        min_change: float = 0.5,
        seen: Scores = (),
        seed: int = 0,
        repeats_agree: bool = False,
        retest_calls: int | None = None,
    ) -> None:
        check_cases(n_cases)
        check_alpha(alpha)
        check_share("min_change", min_change)
        super().__init__(self._rounds(), seed, impatient=True)
        self._prompts, self._share, self._min_change = (before, after), Share(alpha), min_change
        self._repeats_agree, self._retest_calls = repeats_agree, retest_calls
        self._fresh, earlier = Table(n_cases), Table(n_cases, seen)
        self._seen = earlier.of(earlier.sums[:3], self._prompts)
        self._batches: list[Batch] = []

    def verdict(self) -> Sweep:
        known, broken = means(self._known()), self._broken(CaseDrops(self._batches, self._fresh.n_cases))[0]
        missing = self._fresh.given_up(self._prompts).any(axis=0) & ~broken
        unresolved = cases.fell(known[0] - known[1], self._min_change) & ~broken & ~missing
        listed = cases.changes(broken, broken, *(known if self._repeats_agree else self._fresh.means(self._prompts)))
        return Sweep(listed, self.done, indices(unresolved), indices(missing))

    def _known(self) -> Floats:
        return self._seen + self._fresh.of(self._fresh.sums[:3], self._prompts)

    def _broken(self, drops: CaseDrops) -> tuple[Mask, Floats]:
        """The cases to list, and the evidence that each of the others lacks."""
        before, after = means(self._known()) if self._repeats_agree else self._fresh.means(self._prompts)
        fell, evidence = cases.fell(before - after, self._min_change), drops.evidence(0)
        lacking = self._share.bar_for_most(evidence, fell) - evidence
        return fell & (self._repeats_agree | (lacking <= 0)), lacking

    def _rounds(self) -> Rounds[None]:
        asked, looks, retested = np.zeros(self._seen.shape[1:]), 1, 0.0
        while True:
            known, drops = self._known(), CaseDrops(self._batches, self._fresh.n_cases, hopeful=True)
            (before, after), (broken, lacking) = means(known), self._broken(drops)
            running = asked - self._fresh.of(self._fresh.count + self._fresh.lost, self._prompts)
            # Only a case that scores low now can have fallen far, so the others never need `before`.
            low = cases.may_have_fallen(1 - after, known[0, 1], self._min_change)
            rates = np.maximum(looks * np.array([low, low | True]) - known[0] - running, 0)
            suspect = cases.may_have_fallen(before - after, known[0].min(axis=0), self._min_change) & ~broken
            suspect &= (drops.pairs < cases.max_retests(self._min_change)) & ~running.any(axis=0)
            if not self._repeats_agree:
                # The more cases are listed together, the less each needs.
                lacking -= np.log((broken | suspect).sum() / (broken.sum() + 1) / 2 + 1)
                pairs = suspect * cases.pairs_to_confirm(lacking, before - after, drops.pairs)
                pairs = self._affordable(pairs, before - after, retested)
                rates, retested = np.maximum(rates, pairs), retested + 2 * pairs.sum()
            rates *= ~self._fresh.given_up(self._prompts).any(axis=0)
            if rates.any():
                guesses = (known[1] + 0.25) / (known[0] + 0.5)
                self._batches.append(Batch(plain_design(self._prompts, rates, guesses), self._rng))
                asked += rates
                yield from draw(self._batches[-1], self._fresh)
            elif running.any():
                yield WAIT
            elif looks == 1 and self._needs_second_look(broken):
                looks = 2
            else:
                return

    def _affordable(self, pairs: Floats, drops: Floats, spent: float) -> Floats:
        """Of the pairs of draws that are wanted, those for the few cases that fell furthest."""
        if self._retest_calls is None:
            return pairs
        leaders, kept = [case for case in np.argsort(-drops, kind="stable") if pairs[case]], np.zeros_like(pairs)
        for case in leaders[: max(self._retest_calls // tuning.CALLS_TO_CONFIRM, 1)]:
            kept[case] = min(pairs[case], (self._retest_calls - spent) // 2 - kept.sum())
        return kept

    def _needs_second_look(self, broken: Mask) -> bool:
        """Whether one look often hides a broken case, judged from the scores of those that were found."""
        drops = np.concatenate([[], *(np.subtract(*each.scores[:, broken[each.cases]]) for each in self._batches)])
        drops = drops[~np.isnan(drops)]
        hidden = ~cases.may_have_fallen(drops, np.ones(len(drops)), self._min_change)
        is_frugal = self._repeats_agree or self._retest_calls is not None
        return not is_frugal and bool((hidden.sum() + 0.5) / (len(drops) + 1) >= tuning.TOLERATED_MISSES)

"""All that a search knows so far: the scores, what they suggest, and which causes are charged or convicted."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ...trials import Trial
from .betting import ABOVE, BELOW
from .charges import Charge
from .claims import Claim, Claims
from .levels import Levels
from .settings import Settings
from .steering import Belief, Focus
from .tally import GOOD, Pair, Prompt, Tally

MATERIAL_FLOOR = 0.6  # a cause is worth a test if it does this share of `min_drop`...
MATERIAL_SHARE = 0.235  # ...and either this share of the drop, or more than the error of a plain comparison
LARGE_PART = 1 / 3  # a remainder is scattered if no hunk can hold this share of it...
DOUBT = 2.0  # ...even with this many standard errors added
CONVINCING = 0.8  # errors of a plain comparison that broken cases must add up to for a claim to be confident


class Inquiry:
    """The state of a search. Scores and differences are sums over the cases, not means.

    Attributes:
        convicted: The confirmed charges. Each was brought against the prompt that the one before it left.
        pending: The charges under test, which go on from there in the same way.
        floor: `min_drop` as a sum over the cases.
        hot_rounds: The rounds that have probed the cases which seem broken.
        broad_calls: The calls planned for probes of the whole suite, by the repaired prompt that they searched.
    """

    def __init__(self, settings: Settings, earlier: Iterable[tuple[Trial, float]]) -> None:
        self.settings, self.bad = settings, settings.bad
        self.tally = Tally(settings.n_hunks, settings.n_cases)
        self.tally.rows([GOOD, self.bad])
        if logged := [(trial, score) for trial, score in earlier if not math.isnan(score)]:
            rows = self.tally.rows(frozenset(hunks) for (hunks, _), _ in logged)
            cases, scores = [case for (_, case), _ in logged], [score for _, score in logged]
            self.tally.add(rows, np.array(cases), np.array(scores, dtype=float))
        self.claims, self.levels = Claims(self.tally, settings.alpha), Levels()
        self.convicted: list[Charge] = []
        self.pending: list[Charge] = []
        self.floor = settings.min_drop * settings.n_cases
        self.hot_rounds = 0
        self.broad_calls: defaultdict[Prompt, float] = defaultdict(float)
        self.belief = Belief(self.tally, self.levels, self._focus(), previous=None)

    @property
    def repaired(self) -> Prompt:
        """The bad prompt with the convicted causes mended."""
        return self.convicted[-1].mended if self.convicted else self.bad

    @property
    def hoped(self) -> Prompt:
        """The bad prompt with the pending causes mended too."""
        return self.pending[-1].mended if self.pending else self.repaired

    @property
    def dismissed(self) -> bool:
        """Whether the drop is confirmed to be less than `min_drop`."""
        return self.claims.upheld((GOOD, self.bad), BELOW)

    @property
    def spread(self) -> bool:
        """Whether a drop is confirmed to remain, and no single hunk seems to explain it."""
        return self.claims.upheld((GOOD, self.repaired), ABOVE) and not self.pending and self.scattered()

    def drop(self) -> float:
        """Good minus bad, as believed or as measured, whichever is larger."""
        ends = GOOD, self.bad
        return max(self.belief.likely(ends).value, self.belief.measured(ends).value)

    def material(self) -> float:
        """The least harm that is worth a test. On a real model, every hunk does some."""
        largest_drop = self.drop() + self.belief.measured((GOOD, self.bad)).error
        return max(MATERIAL_FLOOR * self.floor, min(MATERIAL_SHARE * largest_drop, self.belief.plain_error))

    def scattered(self) -> bool:
        """Whether every hunk of the repaired prompt seems to do too little of the harm that is left."""
        harms, errors = self.belief.harms(self.repaired)
        remainder = self.belief.measured((GOOD, self.repaired)).value
        if self.broad_calls[self.repaired] < self.broad_calls_per_nat(remainder):
            return False  # until the probes could have earned a nat against one of them, all hunks look alike
        return bool((harms + DOUBT * errors).max() < max(LARGE_PART * remainder, self.material()))

    def broad_calls_per_nat(self, harm: float) -> float:
        """What a nat of evidence for the right hunk costs, by probes of the whole suite.

        With s the sum of the cases' deviations, N calls that are split evenly between prompts with and without a hunk
        measure its harm h with the error 2 s / sqrt(N). They yield z^2 / 2 = N h^2 / 8 s^2 nats.
        """
        return 8 * (self.belief.deviation / max(harm, self.floor)) ** 2

    def open_claims(self) -> dict[Pair, Claim]:
        """The claims of the pending charges that are not yet confirmed."""
        pairs = [pair for charge in self.convicted + self.pending for pair in charge.pairs]
        claims = self.claims.chain(pairs, self._beyond_doubt)
        return {pair: claim for pair, claim in zip(pairs, claims, strict=True) if not claim.confirmed}

    def refit(self) -> None:
        """Bring the belief up to date after a round."""
        self.floor = self.settings.min_drop * self.tally.suite_size()
        self.belief = Belief(self.tally, self.levels, self._focus(), self.belief)

    def convict(self) -> None:
        """Accept, in order, the pending charges whose claims are all confirmed."""
        unconfirmed = self.open_claims()
        while self.pending and not any(pair in unconfirmed for pair in self.pending[0].pairs):
            self.convicted.append(self.pending.pop(0))

    def _beyond_doubt(self, pair: Pair) -> bool:
        """Whether the cases that flip show more of a gain than noise would, or most of the drop."""
        flipped = float(self.belief.forecast(pair).mean.sum())
        return flipped > min(CONVINCING * self.belief.plain_error, self.drop() / 2)

    def _focus(self) -> Focus:
        charged = [charge.cause for charge in self.convicted + self.pending]
        return Focus(self.floor, self.bad, self.repaired, charged)

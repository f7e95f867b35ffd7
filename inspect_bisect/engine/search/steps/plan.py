"""The trials of one round, gathered from the steps that want them."""

import math

import numpy as np

from ..batches import Batch
from ..betting import Bet
from ..inquiry import Inquiry
from ..tally import Flags, Floats, Pair, Prompt

# A round's size is held between two shares of the scores so far. The lower bounds the number of rounds, and the upper
# what one bad guess can waste. In calls, the two limits are never below the two counts.
LEAST_SHARE, LEAST_CALLS = 0.03, 24
MOST_SHARE, MOST_CALLS = 0.6, 150


class Plan:
    """Samples of the whole suite, which bets and estimates rest on, and probes of chosen cases, which only steer."""

    def __init__(self, inquiry: Inquiry, rng: np.random.Generator) -> None:
        self.inquiry, self.rng = inquiry, rng
        self.bounded = True
        self._samples: dict[Prompt, Floats] = {}
        self._gaps: dict[Pair, float] = {}
        self._probes: list[tuple[Prompt, Floats]] = []

    @property
    def calls(self) -> float:
        """The calls planned so far, follow-ups aside."""
        return float(sum(rates.sum() for _, rates in [*self._samples.items(), *self._probes]))

    def sample(self, prompt: Prompt, rates: Floats) -> None:
        """Run every case at least at these rates, all above 0. Steps that want the same prompt share its draws."""
        self._samples[prompt] = np.maximum(self._samples.get(prompt, 0), rates)

    def measure(self, prompt: Prompt, calls: float) -> None:
        """Sample a prompt with so many calls, spread so as to measure its score best."""
        deviation = np.sqrt(self.inquiry.belief.variance)
        self.sample(prompt, calls * deviation / deviation.sum())

    def bet(self, pair: Pair, gap: float, nats: float) -> None:
        """Run enough pairs to earn `nats` against a value that is `gap` from the truth.

        With no nats wanted, the bet is still placed if other steps run both prompts.
        """
        self._gaps.setdefault(pair, gap)
        if nats > 0:
            rates = nats * self.inquiry.belief.forecast(pair).rates_per_nat(gap)
            for prompt in pair:
                self.sample(prompt, rates)

    def probe(self, prompt: Prompt, cases: Flags, most: float = math.inf) -> None:
        """Run some cases once each, or about `most` of them at random."""
        if count := int(cases.sum()):
            self._probes.append((prompt, cases.astype(np.float64) * min(most / count, 1)))

    def place(self) -> list[Batch]:
        """Draw the plan's batches, and place its bets on them."""
        rows = self.inquiry.tally.rows
        batches = [Batch(rows([prompt]), rates[None], self.rng, retry=False) for prompt, rates in self._probes]
        return [*batches, self._place_samples()] if self._samples else batches

    def _place_samples(self) -> Batch:
        inquiry, prompts = self.inquiry, list(self._samples)
        rates = np.array(list(self._samples.values()))
        if self.bounded:
            scores = inquiry.tally.count.sum()
            least, most = max(LEAST_SHARE * scores, LEAST_CALLS), max(MOST_SHARE * scores, MOST_CALLS)
            rates *= np.clip(rates.sum(), least, most) / rates.sum()
        batch = Batch(inquiry.tally.rows(prompts), rates, self.rng, retry=True)
        for side, prompt in enumerate(prompts):
            inquiry.levels.add(prompt, batch, side, rates[side])

        compared = np.zeros(len(prompts), dtype=bool)
        for pair, gap in self._gaps.items():
            if set(pair) <= set(prompts):
                sides = [prompts.index(prompt) for prompt in pair]
                compared[sides] = True
                forecast, shared = inquiry.belief.forecast(pair), rates[sides].min(axis=0)
                bet = Bet(batch, sides, forecast.mean, shared, forecast.best_stake(gap, shared))
                inquiry.claims.contrasts[pair].bets.append(bet)
        batch.follow(compared, inquiry.belief.follow_ups)
        return batch

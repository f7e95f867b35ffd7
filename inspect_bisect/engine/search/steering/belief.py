"""The models together: what the search expects of any prompt, and which causes it suspects."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..levels import UNKNOWN, Estimate, Levels
from ..stakes import Forecast
from ..tally import GOOD, Flags, Floats, Pair, Prompt, Tally
from ..verdict import Cause
from .causes import Candidates, joint_causes
from .flips import Flips
from .noise import Noise
from .probes import choose_probes
from .surface import Surface

SMALLEST_SOUGHT = 1.3  # the surface looks for a drop of at least this many times `min_drop`
FLIPS_DOUBT = 0.35  # how far off the sum of a candidate's flips tends to be, as a share of their size
CHARGED_DOUBT = 0.6  # a charged cause may also hold about this share of the drop that the flips leave unexplained
BROAD_CONFIDENCE = 0.8  # a pick of the surface is a lead from this confidence on...
BROAD_ERRORS = 2.3  # ...and so is a hunk whose harm is this many standard errors
MOST_LEADS = 8  # of each kind
SHARP_JUMP = 0.45  # a case that moves further than this is broken outright
SHARP_DENSITIES = 0.5, 0.5, 0.75  # halving tells most, but a cause of several hunks needs more of them to fire
# Harm that is spread out depends on the other hunks, so broad probes stay near the prompt in question. They stay nearer
# to a repaired prompt, which is well measured and so a good baseline.
BROAD_DENSITY = 0.78
REPAIRED_DENSITY = 0.93
BROAD_WEIGHT = 3  # of the surface's suspects against those of the flips, when choosing broad probes


class Focus(NamedTuple):
    """Where the search stands: `min_drop` as a sum, the bad prompt, its confirmed repair, and the causes charged."""

    floor: float
    bad: Prompt
    repaired: Prompt
    charged: list[Cause]


class Belief:
    """`Noise`, `Flips` and `Surface`, each fitted on top of the one before. Harms and differences are sums over cases.

    Attributes:
        variance: For each case, the variance of one draw.
        deviation: The sum of their roots. N well spread calls measure a prompt with the error deviation / sqrt(N).
        plain_error: The standard error of a comparison by one pass of each prompt, the broken cases aside.
        follow_ups: For each case, how often to run it again when a pair of draws splits.
        seen_share: The share of the suite that has a score.
        unexplained: For each case, the expected harm in the repaired prompt that no known cause accounts for.
        undecided: Whether some cases move together, but it is not yet clear with which candidate.
        leads: The causes that may be worth a test.
        suspicion: Each hunk's probability of being part of a cause.
    """

    def __init__(self, tally: Tally, levels: Levels, focus: Focus, previous: "Belief | None") -> None:
        """Fit the scores. Joint causes are sought among the cases that moved together in the `previous` fit."""
        self._tally, self._focus = tally, focus
        self._noise = noise = Noise(tally)
        self._candidates = Candidates(tally.n_hunks, focus.charged + (previous._carried(noise) if previous else []))
        self._flips = flips = Flips(tally, noise, self._candidates)

        self.variance, self.follow_ups, self.seen_share = flips.variance, noise.follow_ups, noise.seen_share
        self.deviation = float(np.sqrt(flips.variance).sum())
        self.plain_error = math.sqrt(2 * flips.steady_variance.sum())
        self._unexplained = flips.unsettled * self._candidates.fires(tally.flags([focus.repaired]))
        self.unexplained = noise.widen(self._unexplained.sum(axis=0))
        self.undecided = bool(flips.doubtful.any())

        prompts = levels.prompts()
        expected = dict(zip(prompts, flips.expected(tally.flags(prompts)), strict=True))
        self._levels = {prompt: levels.estimate(prompt, scores, self.variance) for prompt, scores in expected.items()}
        self._surface = self._fit_surface(expected)
        self.leads = [self._candidates.causes[index] for index in dict.fromkeys(self._lead_indices())]
        chances = self._surface.suspicion + sum(pick.rivals for pick in flips.picks)
        self.suspicion: Floats = chances @ self._candidates.members

    def level(self, prompt: Prompt) -> Estimate:
        """A prompt's score as the samples of the whole suite have it. This holds even if the models are wrong."""
        return self._levels.get(prompt, UNKNOWN)

    def measured(self, pair: Pair) -> Estimate:
        """The difference of two such scores."""
        return self.level(pair[0]).minus(self.level(pair[1]))

    def likely(self, pair: Pair) -> Estimate:
        """The best guess of a difference, from all the scores."""
        applied = self._tally.flags(pair)
        values, errors = self._differences(applied[:1], applied[1:])
        return Estimate(float(values[0]), float(errors[0]))

    def harms(self, base: Prompt) -> tuple[Floats, Floats]:
        """The likely gain from taking each hunk out of a prompt, and the standard errors."""
        applied = self._tally.flags([base])
        return self._differences(applied & ~np.eye(self._tally.n_hunks, dtype=bool), applied)

    def forecast(self, pair: Pair) -> Forecast:
        """What a pair of draws should show on each case."""
        mean, doubt = self._flips.difference(self._tally.flags(pair))
        noise = self._noise
        return Forecast(np.clip(mean, -1, 1), 2 * self.variance * noise.followed_variance + doubt, noise.followed_cost)

    def sharpness(self, pair: Pair) -> float:
        """The share of a difference that comes from cases which are broken outright."""
        moves = self.forecast(pair).mean[self._noise.seen]
        sharp = moves[moves > SHARP_JUMP].sum()
        return float(sharp / max(moves.sum(), sharp)) if sharp else 0.0

    def cases_of(self, cause: Cause) -> Flags:
        """The cases that a cause has probably broken."""
        rows = [candidate == cause for candidate in self._candidates.causes]
        return self._noise.widen(self._flips.harmed[rows].sum(axis=0)) > 0.5

    def sharp_probes(self, count: int, rng: np.random.Generator) -> list[Prompt]:
        """Prompts that tell apart the candidates for the unexplained cases."""
        return self._probes(self._sharp_chances(), SHARP_DENSITIES, count, rng)

    def broad_probes(self, count: int, rng: np.random.Generator) -> list[Prompt]:
        """Prompts that tell apart the candidates for the unexplained drop."""
        chances = self._sharp_chances() + BROAD_WEIGHT * _shares(self._surface.suspicion)
        density = BROAD_DENSITY if self._focus.repaired == self._focus.bad else REPAIRED_DENSITY
        return self._probes(chances, [density], count, rng)

    def _sharp_chances(self) -> Floats:
        return _shares(self._unexplained.sum(axis=1)) + self._flips.doubtful

    def _probes(
        self, chances: Floats, densities: Sequence[float], count: int, rng: np.random.Generator
    ) -> list[Prompt]:
        within = self._tally.flags([self._focus.repaired])[0]
        return choose_probes(self._candidates, chances, within, densities, count, rng)

    def _fit_surface(self, expected: dict[Prompt, Floats]) -> Surface:
        """Fit the measured levels less what the flips expect of them."""
        focus, flips = self._focus, self._flips
        excess = {prompt: self.level(prompt).minus(Estimate(scores.sum(), 0)) for prompt, scores in expected.items()}
        unflipped = excess.get(GOOD, UNKNOWN).minus(excess.get(focus.bad, UNKNOWN))
        doubt = FLIPS_DOUBT * np.abs(flips.moves).sum(axis=1) / self.seen_share
        charged = [cause in focus.charged for cause in self._candidates.causes]
        doubt[charged] = np.hypot(doubt[charged], CHARGED_DOUBT * max(unflipped.value - unflipped.error, 0))

        remainder = self.measured((GOOD, focus.repaired))
        sought = max(SMALLEST_SOUGHT * focus.floor, remainder.value - remainder.error / 2)
        drop = max(sought, self.measured((GOOD, focus.bad)).value)
        return Surface(self._candidates, self._tally.flags(excess), list(excess.values()), doubt, sought, drop)

    def _differences(self, prompts: Flags, base: Flags) -> tuple[Floats, Floats]:
        flipped = self._flips.moves.sum(axis=1) / self.seen_share
        values, errors = self._surface.differences(prompts, base)
        return values + flipped @ (self._candidates.fires(base) - self._candidates.fires(prompts)), errors

    def _lead_indices(self) -> list[int]:
        """The candidates that are sure to own cases, and those that the whole suite points to."""
        harms, errors = self.harms(self._focus.repaired)
        return [
            *self._flips.sure,
            *(pick.best for pick in self._surface.picks if pick.confidence >= BROAD_CONFIDENCE),
            *_largest(self._flips.settled_harm),
            *_largest(harms * (harms > BROAD_ERRORS * errors)),
        ]

    def _carried(self, noise: Noise) -> list[Cause]:
        """The next fit's candidates: the leads, and joint causes that fit a group of cases on the newest draws."""
        varied = self._noise.varied
        count, total = noise.count[:, varied], noise.total[:, varied]
        excess = total - count * total.sum(axis=0) / count.sum(axis=0)
        found = list(self.leads)
        for group in self._flips.groups():
            found += joint_causes(self._tally.applied, count @ group, excess @ group)
        return found


def _shares(weights: Floats) -> Floats:
    padded = weights + 1e-9
    return padded / float(padded.sum())


def _largest(harms: Floats) -> list[int]:
    return [int(index) for index in np.argsort(-harms, kind="stable")[:MOST_LEADS] if harms[index] > 0]

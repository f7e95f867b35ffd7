"""What the draws so far suggest, and where to look next. Nothing here is evidence: it only steers."""

import numpy as np

from .betting import Forecast
from .causes import fires, joint_causes
from .draws import Floats, Prompt, Tally
from .flips import Flips, Noise
from .shifts import Shifts
from .verdict import Cause

SURE = 0.9  # the confidence at which a cause is worth a test
POOL = 96  # random prompts from which probes are chosen
RIVALS = 256  # the most candidates that probes try to tell apart


class Belief:
    """Both models, fitted to a tally. Harms and differences are sums over cases.

    Attributes:
        leads: The causes that are worth a test.
        unexplained: For each case, the expected harm that no known cause accounts for.
        variance: For each case, the variance of one draw.
        harm: Each hunk's estimated harm.
        suspicion: Each hunk's probability of being part of a cause.
    """

    def __init__(self, tally: Tally, drop: float, previous: "Belief | None") -> None:
        """Fit `tally`. `drop` is the rough size of the harm to look for."""
        self._tally, self._noise = tally, Noise(tally)
        noise = self._noise
        self._causes = [Cause("alone", (hunk,)) for hunk in range(1, tally.n_hunks + 1)]
        self._causes += previous._joint_candidates(noise) if previous else []
        self._flips = flips = Flips(tally, noise, self._causes)

        sure = [pick.best for pick in flips.picks if pick.confidence >= SURE]
        settled = np.where(flips.belongs > SURE, flips.belongs, 0)
        settled[sure] = flips.belongs[sure]
        self._jumps = flips.off - flips.on
        self._unsettled = flips.harmed * (settled == 0) * np.maximum(self._jumps, 0)
        self.unexplained = np.zeros(tally.n_cases)
        self.unexplained[noise.varied] = self._unsettled.sum(axis=0)

        self.variance = noise.variance.copy()
        owned = flips.belongs * (flips.on * (1 - flips.on) + flips.off * (1 - flips.off)) / 2
        self._free = 1 - flips.belongs.sum(axis=0)
        self.variance[noise.varied] = self._free * noise.variance[noise.varied] + noise.dispersion * owned.sum(axis=0)

        self._losses = settled * self._jumps
        count = tally.count[:, noise.varied]
        restored = tally.total[:, noise.varied] + count * (fires(self._causes, tally.applied).T @ self._losses)
        residual = (restored - count * restored.sum(axis=0) / count.sum(axis=0)).sum(axis=1)
        self.shifts = Shifts(tally, self._causes, residual, self.variance, drop)

        picks = flips.picks + self.shifts.picks
        harms = self._losses.sum(axis=1)
        leads = [pick.best for pick in picks if pick.confidence >= SURE]
        leads += [i for i in np.argsort(-harms, kind="stable")[:8].tolist() if harms[i] > 0]
        self.leads = [self._causes[i] for i in dict.fromkeys(leads)]
        self.undecided = any(pick.confidence < SURE for pick in flips.picks)
        members = fires([Cause("either", cause.hunks) for cause in self._causes], np.eye(tally.n_hunks, dtype=bool))
        flipped = (flips.belongs * self._jumps).sum(axis=1) * tally.n_cases / max(noise.seen.sum(), 1)
        self.harm: Floats = (flipped + self.shifts.harm) @ members
        self.suspicion: Floats = (self.shifts.suspicion + sum(pick.rivals for pick in flips.picks)) @ members

    def _joint_candidates(self, noise: Noise) -> list[Cause]:
        """Causes of several hunks that, on the newest draws, fit a group of cases which seemed to move together."""
        tally, varied, flips = self._tally, self._noise.varied, self._flips
        groups = [pick.rivals @ flips.harmed for pick in flips.picks[:4]]
        groups += [self.unexplained[varied], self._free]
        count = noise.count[:, varied]
        excess = (noise.total[:, varied] - count * noise.total.sum(axis=0)[varied] / count.sum(axis=0)) * 2
        found = [cause for cause in self.leads if cause.kind != "alone"]
        for group in groups:
            if group.any():
                found += joint_causes(tally.applied, count @ group, excess @ group)
        return list(dict.fromkeys(found))

    def forecast(self, first: Prompt, second: Prompt) -> Forecast:
        """What a pair of draws, `first` minus `second`, should show on each case."""
        firing = fires(self._causes, self._tally.flags([first, second]))
        change = firing[:, 1] - firing[:, 0]
        noise, moves = self._noise, self._flips.belongs * self._jumps
        mean, square = np.zeros((2, self._tally.n_cases))
        mean[noise.varied], square[noise.varied] = change @ moves, change**2 @ (moves * self._jumps)
        if noise.seen.any():
            mean[~noise.seen], square[~noise.seen] = mean[noise.seen].mean(), square[noise.seen].mean()
        variance = 2 * self.variance + np.maximum(square - mean**2, 0)
        mean += change @ self.shifts.harm * self.variance / self.variance.sum()
        return Forecast(np.clip(mean, -1, 1), variance)

    def probes(self, count: int, broad: bool, rng: np.random.Generator) -> list[Prompt]:
        """Prompts that best tell the likely candidates apart, from each other and from no cause at all."""
        weights = self._unsettled.sum(axis=1) + 1e-9
        weights /= weights.sum()
        weights += sum(pick.rivals for pick in self._flips.picks if pick.confidence < SURE)
        if broad:
            weights += 3 * self.shifts.suspicion / (self.shifts.suspicion.sum() + 1e-9)
        likely = np.argsort(-weights, kind="stable")[:RIVALS]
        pool = rng.random((POOL, self._tally.n_hunks)) < rng.choice([0.3, 0.5, 0.5, 0.7], (POOL, 1))
        firing = np.vstack([fires([self._causes[i] for i in likely], pool), np.zeros(POOL), np.ones(POOL)]).T
        weights = np.append(np.sqrt(weights[likely]), [0.3, 0.3])
        confusion = np.outer(weights, weights)
        chosen = []
        for _ in range(count):
            best = np.argmax((firing @ confusion * (1 - firing)).sum(axis=1))
            confusion *= np.where(np.not_equal.outer(firing[best], firing[best]), 0.5, 1)
            chosen.append(frozenset((np.flatnonzero(pool[best]) + 1).tolist()))
        return chosen

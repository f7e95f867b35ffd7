"""The suite's score as a function of the prompt, beyond what the cases that flip account for.

It sees harm that takes a little from many cases, and corrects `flips` where that is wrong about a sum. It is a Gaussian
process, fitted to the measured levels less what `flips` expects of them. Its covariance between two prompts adds up:

- a constant, since only differences matter;
- a term that decays with the share of hunks on which they differ, since every edit moves a real model a little, and
  by how much depends on the other edits;
- for each candidate that fires under both, the variance of that candidate's harm. It grows with suspicion.

With A that covariance plus the measurement errors, y the measurements and f where a candidate fires, a further harm h
by that candidate has the log likelihood ratio -h f'A^-1 y - h^2 f'A^-1 f / 2. The picks are made from those.
"""

from collections.abc import Sequence

import numpy as np

from ..levels import Estimate
from ..tally import Flags, Floats
from .causes import Candidates
from .picks import select

SIZES = np.array([0.35, 0.5, 0.7, 1.0, 1.4])  # the harms that a pick may have, as shares of the drop sought
RIPPLE = 0.15  # the deviation of the decaying term, as a share of the whole drop
DECAY = 1.5  # its log correlation falls by this much from the good prompt to the bad one
FLAT = 100  # the deviation of the constant, in drops


class Surface:
    """The fitted process.

    Attributes:
        picks: The candidates with a large harm.
        suspicion: Each candidate's probability of having one.
    """

    def __init__(
        self,
        candidates: Candidates,
        applied: Flags,
        excess: Sequence[Estimate],
        doubt: Floats,
        sought: float,
        drop: float,
    ) -> None:
        """Fit the `excess` of the prompts in `applied`.

        `doubt` is the deviation of each candidate's harm. `sought` is the part of the `drop` that is left to explain.
        """
        self._candidates, self._applied, self._drop = candidates, applied, drop
        values, errors = np.reshape(excess, (-1, 2)).T
        firing = candidates.fires(applied)
        self._variance = doubt**2
        base = self._covariance(applied, applied) + np.diag(errors**2)

        def log_odds(others: list[int]) -> Floats:
            inverse = np.linalg.inv(base + sought**2 * firing[others].T @ firing[others])
            weighted, harms = firing @ inverse, sought * SIZES[:, None]
            fits = -harms * (weighted @ values) - harms**2 * (weighted * firing).sum(axis=1) / 2
            odds: Floats = np.logaddexp.reduce(fits, axis=0) - np.log(len(SIZES)) + candidates.log_prior
            return odds

        self.picks, following = select(log_odds)
        self.suspicion: Floats = following + sum(pick.rivals for pick in self.picks)
        self._variance += np.minimum(self.suspicion, 1) * sought**2
        self._inverse = np.linalg.inv(self._covariance(applied, applied) + np.diag(errors**2))
        self._weights = self._inverse @ values

    def differences(self, prompts: Flags, base: Flags) -> tuple[Floats, Floats]:
        """Each of `prompts` minus the one prompt in `base`, and the standard errors."""
        signs = np.hstack([np.eye(len(prompts)), -np.ones((len(prompts), 1))])
        both = np.vstack([prompts, base])
        shared = signs @ self._covariance(both, self._applied)
        prior = (signs @ self._covariance(both, both) * signs).sum(axis=1)
        variance = prior - (shared @ self._inverse * shared).sum(axis=1)
        return shared @ self._weights, np.sqrt(np.maximum(variance, 0))

    def _covariance(self, first: Flags, second: Flags) -> Floats:
        differing = first @ (1.0 - second.T) + (1.0 - first) @ second.T
        ripple = RIPPLE**2 * np.exp(-DECAY * differing / first.shape[1])
        harms = self._candidates.fires(first).T * self._variance @ self._candidates.fires(second)
        covariance: Floats = self._drop**2 * (FLAT**2 + ripple) + harms
        return covariance

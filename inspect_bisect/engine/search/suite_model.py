"""Small shifts that many cases share, which no single case shows. It steers the search, and proves nothing.

Each prompt shifts the log odds of every case by the same amount. The prior on those amounts is a Gaussian process over
the subsets, in which similar prompts shift alike, and at most one suspect does much more harm than the other hunks.
"""

import numpy as np
from scipy.special import softmax

from .. import tuning
from ..arrays import Floats


def sample_shifts(
    applied: Floats,
    information: Floats,
    residuals: Floats,
    suspects: Floats,
    culprits: Floats,
    scale: float,
    calm: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """The posterior mean of each prompt's shift, samples of them, and how the mean follows each drawn prompt's score.

    Args:
        applied: By prompt and hunk, 1 if it is applied. The prompts that have draws come first.
        information: By prompt with draws and case, the Fisher information of the draws about the log odds.
        residuals: By the same, the weighted sum of the draws minus what the model of the cases predicts.
        suspects: By suspect and hunk, 1 if the hunk is part of it.
        culprits: The same for what is already confirmed.
        scale: The shift that would account for the whole drop.
        calm: The prior probability that hunks which break no case do nothing at all.
        rng: The source of the samples.
    """
    seen = slice(len(information))
    # Each case has a level of its own, so only differences between prompts on one case carry information.
    shares = information / information.sum(axis=0)
    precision = np.diag(information.sum(axis=1)) - shares @ information.T
    score = residuals.sum(axis=1) - shares @ residuals.sum(axis=0)

    distance = (applied @ (1 - applied).T + (1 - applied) @ applied.T) / applied.shape[1]
    kernel = np.exp(-distance) / (2 - 2 / np.e)
    sizes = suspects.sum(axis=1).astype(np.int64)
    known = applied @ (culprits.T / culprits.sum(axis=1))
    # The last column stands for no suspect.
    suspects = np.hstack([-applied @ (suspects.T / sizes), np.zeros((len(applied), 1))])
    log_prior = np.log([*(1 / (np.bincount(sizes)[sizes] * sizes)), calm])
    prior_mean = prior_deviation = tuning.HARM_PRIOR * scale

    evidence, centres, spreads, roots, smoothers = [], [], [], [], []
    for amplitude, weight in zip(tuning.SIDE_EFFECTS, (2 * calm, 1, 1 - calm / 2), strict=True):
        prior = (amplitude * scale) ** 2 * kernel + prior_deviation**2 * known @ known.T
        system = np.eye(len(score)) + precision @ prior[seen, seen]
        solved = np.linalg.solve(system, np.column_stack([score, precision]))
        pull, damped = solved[:, 0], solved[:, 1:]
        sharpness = np.einsum("ps,ps->s", suspects[seen], damped @ suspects[seen]) + prior_deviation**-2
        harm = (pull @ suspects[seen] + prior_mean / prior_deviation**2) / sharpness
        fit = score @ prior[seen, seen] @ pull - np.linalg.slogdet(system)[1]
        evidence.append(log_prior + np.log(weight) + (fit + harm**2 * sharpness - np.log(sharpness)) / 2)
        smoothers.append(prior[:, seen] @ damped)
        reach = suspects - smoothers[-1] @ suspects[seen]
        centres.append(prior[:, seen] @ pull + (reach * harm).T)
        spreads.append((reach / np.sqrt(sharpness)).T)
        covariance = prior - smoothers[-1] @ prior[seen]
        roots.append(np.linalg.cholesky((covariance + covariance.T) / 2 + 1e-7 * scale**2 * np.eye(len(applied))))

    weights = softmax(np.array(evidence))
    amplitudes, chosen = np.unravel_index(rng.choice(weights.size, tuning.SAMPLES, p=weights.ravel()), weights.shape)
    samples = np.array(centres)[amplitudes, chosen]
    samples += np.array(spreads)[amplitudes, chosen] * rng.standard_normal((tuning.SAMPLES, 1))
    for index, root in enumerate(roots):
        samples[amplitudes == index] += rng.standard_normal(((amplitudes == index).sum(), len(root))) @ root.T
    return np.einsum("as,asp->p", weights, np.array(centres)), samples, np.tensordot(weights.sum(axis=1), smoothers, 1)

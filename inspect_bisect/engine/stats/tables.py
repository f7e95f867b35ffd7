"""Tables of draws: a row for each case, its draws in order, NaN where there is none."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...errors import BisectError
from ...trials import Trial
from ..arrays import Floats, Ints, Mask

PerCase = Sequence[Sequence[float]] | Floats
"""For each case, its values over epochs. Rows may differ in length; NaN is a failed call."""


def table(rows: Sequence[Sequence[float] | Floats] | Floats) -> Floats:
    """Pad `rows` to one width, with the failed calls moved to the end of each."""
    padded = np.full((len(rows), max([1, *map(len, rows)])), np.nan)
    for case, row in enumerate(rows):
        padded[case, : len(row)] = row
    return np.take_along_axis(padded, np.argsort(np.isnan(padded), axis=1, kind="stable"), axis=1)


def tables_by_variant(
    draws: Iterable[tuple[Trial, float]], variants: Sequence[frozenset[int]], n_cases: int
) -> list[Floats]:
    """One table for each of `variants`. Draws of other variants are left out."""
    rows: dict[frozenset[int], list[list[float]]] = {variant: [[] for _ in range(n_cases)] for variant in variants}
    for (variant, case), value in draws:
        if variant in rows:
            rows[variant][case].append(value)
    return [table(rows[variant]) for variant in variants]


def counts(values: Floats) -> Ints:
    """The number of draws in each row."""
    return np.asarray((~np.isnan(values)).sum(axis=-1))


def means(values: Floats) -> Floats:
    """The mean of each row, NaN for an empty one."""
    drawn = counts(values)
    return np.asarray(np.nansum(values, axis=-1) / np.where(drawn > 0, drawn, np.nan))


def variances(values: Floats) -> Floats:
    """The unbiased variance of each row, NaN for one with under two draws."""
    drawn = counts(values)
    squares = np.nansum((values - means(values)[..., None]) ** 2, axis=-1)
    return np.asarray(squares / np.where(drawn > 1, drawn - 1, np.nan))


def indices(chosen: Mask) -> tuple[int, ...]:
    """The cases that `chosen` marks."""
    return tuple(np.flatnonzero(chosen).tolist())


def check_scores(scores: Floats) -> Floats:
    """Return `scores` if each is in 0..1 or NaN."""
    outside = scores[(scores < 0) | (scores > 1)]
    if outside.size:
        raise BisectError(f"Got a score of {outside[0]:g}. Scale the scorer's values to lie between 0 and 1.")
    return scores


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise BisectError(f"alpha is {alpha:g}. Give an error rate above 0 and below 1, such as 0.05.")


def check_change(name: str, change: float) -> None:
    if not 0 < change <= 1:
        raise BisectError(f"{name} is {change:g}. Give a share of the score range, above 0 and at most 1.")

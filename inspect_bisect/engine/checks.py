"""Refuses arguments under which a question means nothing."""

from ..errors import BisectError
from .arrays import Floats


def check_scores(scores: Floats) -> None:
    if len(outside := scores[(scores < 0) | (scores > 1)]):
        raise BisectError(f"Got a score of {outside[0]:g}. Scale the scorer's values to lie between 0 and 1.")


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise BisectError(f"alpha is {alpha:g}. Give an error rate above 0 and below 1, such as 0.05.")


def check_share(name: str, share: float) -> None:
    if not 0 < share <= 1:
        raise BisectError(f"{name} is {share:g}. Give a share of the score range, above 0 and at most 1.")


def check_cases(n_cases: int) -> None:
    if n_cases < 1:
        raise BisectError("The suite has no cases. Give an eval with a sample, and check any limit or filter on it.")


def check_hunks(n_hunks: int) -> None:
    if n_hunks < 1:
        raise BisectError("The change has no hunk. Give two prompts that differ.")


def check_epochs(epochs: int) -> None:
    if epochs < 1:
        raise BisectError(f"epochs is {epochs}. Give 1 or more.")

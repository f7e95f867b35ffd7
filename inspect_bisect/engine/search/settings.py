"""What a search is asked to do."""

from dataclasses import dataclass

from ...errors import BisectError
from .tally import Prompt


@dataclass(frozen=True)
class Settings:
    """The arguments that all searches share. Refuses those under which a search means nothing."""

    n_hunks: int
    n_cases: int
    alpha: float
    min_drop: float

    def __post_init__(self) -> None:
        if self.n_hunks < 1:
            raise BisectError("There is no hunk to search. Give two prompts that differ.")
        if self.n_cases < 1:
            raise BisectError("There is no case to run. Give an eval with at least one sample.")
        if not 0 < self.alpha < 1:
            raise BisectError(f"alpha is {self.alpha}. Give an error rate between 0 and 1, such as 0.05.")
        if not 0 < self.min_drop <= 1:
            raise BisectError(f"min_drop is {self.min_drop}. Give a share of the score range above 0, such as 0.02.")

    @property
    def bad(self) -> Prompt:
        return frozenset(range(1, self.n_hunks + 1))

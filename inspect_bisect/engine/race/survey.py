"""What the change broke and what it improved, on every scorer, and so what a fix must do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...trials import OutOfBudget
from ..arrays import Floats, Ints, Mask
from ..stats import broken_cases, gain
from .scoreboard import BAD, GOOD, REVERT, Scoreboard

REQUIRED_SHARE = 0.75
"""How much of the harm a fix must mend, and how much of each gain it must keep."""
MIN_CHANGE = 0.5
"""How far a single case must move to count as broken or improved, as in the gate by default."""

# When more of the suite than this has risen, the gain is taken as the whole suite's, and no case is retested.
_BROAD_SHARE = 0.2

Goal = Literal["mend", "mend_held_out", "keep_culprit_gain", "keep_other_gain", "hold_mean"]


@dataclass(frozen=True, eq=False)
class Requirement:
    """On these cases and this scorer, a fix must average no less than the `reference` prompt does, minus `margin`."""

    goal: Goal
    scorer: int
    cases: Ints
    reference: int
    margin: float


@dataclass(frozen=True)
class Survey:
    """What a fix is judged on. The draws that chose these cases are never used as evidence about a fix.

    Attributes:
        broken: By case and scorer, where the culprits do harm.
        improved: Where the bad prompt gains, through the culprits or through its other hunks.
        moved: Where the prompts may differ: both of those, and all cases of a scorer with a broad gain.
        held_out: The cases that the writer must not see: half of the broken ones, and half of the rest.
        requirements: To mend the harm and keep the gains, the quickest to fail first.
    """

    broken: Mask
    improved: Mask
    moved: Mask
    held_out: Mask
    requirements: tuple[Requirement, ...]

    @property
    def sees_purpose(self) -> bool:
        """Whether the culprits improve anything. If not, the suite cannot tell a fix from the revert."""
        return any(each.goal == "keep_culprit_gain" for each in self.requirements)


def survey(board: Scoreboard, known_broken: Sequence[int], min_drop: float) -> Survey:
    """Score the good prompt, the bad one and the revert on the whole suite, and retest the cases on which they differ.

    Args:
        board: Holds the draws of the search for the culprits, so that none is bought again.
        known_broken: The cases that this search confirmed as broken on the first scorer.
        min_drop: The smallest difference that matters.

    Raises:
        OutOfBudget: The survey is incomplete.
    """
    board.cover([GOOD, BAD, REVERT], range(board.n_cases))
    scorers = range(board.n_scorers)
    everywhere = np.ones(board.n_cases, dtype=bool)
    harms = [
        np.array(known_broken) if scorer == 0 and known_broken else _far_ahead(board, REVERT, BAD, scorer, everywhere)
        for scorer in scorers
    ]
    broken = np.transpose([np.isin(np.arange(board.n_cases), cases) for cases in harms])
    held_out = _half_of(broken, board.rng)
    requirements = []

    def require(goal: Goal, scorer: int, cases: Ints, reference: int, worse: int) -> None:
        if len(cases):
            gap = float(np.mean(_gaps(board, reference, worse, scorer)[cases]))
            margin = max((1 - REQUIRED_SHARE) * gap, min_drop)
            requirements.append(Requirement(goal, scorer, cases, reference, margin))

    for scorer, cases in enumerate(harms):
        require("mend", scorer, cases[~held_out[cases]], REVERT, BAD)
        require("mend_held_out", scorer, cases[held_out[cases]], REVERT, BAD)
    moved, improved = broken.copy(), np.zeros_like(broken)
    gains: dict[Goal, int] = {"keep_culprit_gain": REVERT, "keep_other_gain": GOOD}
    for goal, without in gains.items():
        for scorer in scorers:
            # A broken case is left out, as mending it may well mean that the edit no longer applies there.
            cases = _gained(board, without, scorer, ~broken.any(axis=1) & ~moved[:, scorer])
            moved[cases, scorer] = True
            improved[cases, scorer] = _gaps(board, BAD, without, scorer)[cases] > 0
            require(goal, scorer, cases, BAD, without)
    if not broken[:, 0].any():
        # The harm is spread too thinly to show in any case, so a fix must beat the bad prompt on the whole suite.
        requirements.append(Requirement("mend", 0, np.flatnonzero(board.counts[BAD][:, 0]), BAD, 0.0))
    return Survey(broken, improved, moved, held_out, tuple(requirements))


def _gaps(board: Scoreboard, better: int, worse: int, scorer: int) -> Floats:
    return np.asarray(np.nan_to_num(board.means(better) - board.means(worse))[:, scorer])


def _gained(board: Scoreboard, without: int, scorer: int, among: Mask) -> Ints:
    """The cases that carry a gain of the bad prompt: all of them if it is broad, and otherwise those that rose far."""
    before, after = (board.firsts[prompt][:, [scorer]] for prompt in (without, BAD))
    among = among & ~np.isnan(before + after)[:, 0]
    if (after > before)[among].sum() > _BROAD_SHARE * board.n_cases and gain(before[among], after[among]).low > 0:
        return np.flatnonzero(among)
    return _far_ahead(board, BAD, without, scorer, among)


def _far_ahead(board: Scoreboard, better: int, worse: int, scorer: int, among: Mask) -> Ints:
    """The cases on which one prompt beats another by `MIN_CHANGE`, in retests too."""
    cases = np.flatnonzero(among & (_gaps(board, better, worse, scorer) >= MIN_CHANGE))
    if not len(cases) or board.repeats_agree(scorer):
        return cases
    view = board.view(scorer, cases)
    sweep = broken_cases(view, frozenset({better}), frozenset({worse}), len(cases), min_change=MIN_CHANGE)
    if not sweep.finished:
        raise OutOfBudget
    return np.sort(cases[[change.case for change in sweep.broken]])


def _half_of(broken: Mask, rng: np.random.Generator) -> Mask:
    """Every other case, in a random order that has the broken ones first."""
    order = np.lexsort((rng.random(len(broken)), ~broken.any(axis=1), ~broken[:, 0]))
    return np.isin(np.arange(len(broken)), order[::2])

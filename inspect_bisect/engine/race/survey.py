"""What the change broke and what it improved, on every scorer, and so what a fix must do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ...trials import Prompt
from .. import tuning
from ..arrays import Floats, Ints, Mask
from ..gate import GateRules
from ..loop import Rounds
from ..stats import gain
from ..sweep import CaseSweep
from ..table import means, summed
from .scoreboard import BAD, GOOD, REVERT, Scoreboard, SharedDraws

Goal = Literal["mend", "mend_held_out", "keep_culprit_gain", "keep_other_gain", "hold_mean", "growth"]


@dataclass(frozen=True, eq=False)
class Requirement:
    """On these cases and this scorer, a fix must average no less than the `reference` prompt does, minus `margin`."""

    goal: Goal
    scorer: int
    cases: Ints
    reference: Prompt
    margin: float


@dataclass(frozen=True)
class Survey:
    """What a fix is judged on. The draws that chose these cases are never used as evidence about a fix.

    Attributes:
        broken: By case and scorer, where the culprits do harm.
        improved: Where the bad prompt gains, through the culprits or through its other hunks.
        inherited: Where the revert scores far below the good prompt. Other hunks do that, so a fix is not judged there.
        held_out: The cases that the writer must not see: half of the broken ones, and half of the rest.
        requirements: To mend the harm and keep the gains, the quickest to fail first.
        means: For each scorer, to meet the gate's rules on the other cases. The reference is the good prompt, unless
            the revert trails that too.
        is_whole_gate: Whether that leaves nothing out, so that a verified fix has passed the gate.
    """

    broken: Mask
    improved: Mask
    inherited: Mask
    held_out: Mask
    requirements: tuple[Requirement, ...]
    means: tuple[Requirement, ...]
    is_whole_gate: bool

    @property
    def sees_purpose(self) -> bool:
        """Whether the culprits improve anything. If not, the suite cannot tell a fix from the revert."""
        return any(each.goal == "keep_culprit_gain" for each in self.requirements)


def survey(board: Scoreboard, known_broken: Sequence[int], rules: Sequence[GateRules]) -> Rounds[Survey]:
    """Score the good prompt, the bad one and the revert on the whole suite, and retest the cases where they differ."""
    yield from board.cover([GOOD, BAD, REVERT], range(board.n_cases))
    scorers = [scorer for scorer, each in enumerate(rules) if each.margin is None]
    broken, improved, inherited, gained = np.zeros((4, board.n_cases, board.n_scorers), dtype=bool)
    broken[list(known_broken), 0] = True
    for scorer in scorers:
        if not broken[:, scorer].any():
            broken[(yield from _far_ahead(board, REVERT, BAD, scorer, ~broken[:, scorer])), scorer] = True
        # Half of the least change is enough for the gate to count a loss.
        size, among = tuning.NEARLY_LOST * rules[scorer].min_change, rules[scorer].judged
        inherited[(yield from _far_ahead(board, GOOD, REVERT, scorer, among, size)), scorer] = True
    held_out, requirements = _half_of(broken, board.rng), []

    def require(goal: Goal, scorer: int, cases: Ints, reference: Prompt, worse: Prompt) -> None:
        if len(cases):
            gap = float(np.mean(_gaps(board, reference, worse, scorer)[cases]))
            margin = max((1 - tuning.REQUIRED_SHARE) * gap, rules[scorer].min_drop)
            requirements.append(Requirement(goal, scorer, cases, reference, margin))

    for scorer in scorers:
        require("mend", scorer, np.flatnonzero(broken[:, scorer] & ~held_out), REVERT, BAD)
        require("mend_held_out", scorer, np.flatnonzero(broken[:, scorer] & held_out), REVERT, BAD)
    gains: dict[Goal, Prompt] = {"keep_culprit_gain": REVERT, "keep_other_gain": GOOD}
    for goal, without in gains.items():
        for scorer in scorers:
            # A broken case is left out, as mending it may well mean that the edit no longer applies there.
            cases = yield from _gained(board, without, scorer, ~broken.any(axis=1) & ~gained[:, scorer])
            gained[cases, scorer], improved[cases, scorer] = True, _gaps(board, BAD, without, scorer)[cases] > 0
            require(goal, scorer, cases, BAD, without)
    if not broken[:, 0].any():
        # The harm is spread too thinly to show in any case, so a fix must beat the bad prompt on the whole suite.
        requirements.append(Requirement("mend", 0, np.flatnonzero(board.counts(BAD)[:, 0]), BAD, 0.0))
    whole = [_whole_suite(board, scorer, each, ~inherited[:, scorer]) for scorer, each in enumerate(rules)]
    is_whole = all(each.reference == GOOD and len(each.cases) == rules[each.scorer].judged.sum() for each in whole)
    whole = [each for each in whole if rules[each.scorer].mean_weights[each.cases].any()]
    return Survey(broken, improved, inherited, held_out, tuple(requirements), tuple(whole), is_whole)


def _whole_suite(board: Scoreboard, scorer: int, rules: GateRules, among: Mask) -> Requirement:
    # A case that the good prompt gets no score on has no score to lose.
    cases = np.flatnonzero(among & rules.judged & (board.counts(GOOD)[:, scorer] > 0))
    good, revert = (board.firsts[prompt][cases, scorer, None] for prompt in (GOOD, REVERT))
    # Where repeats agree, or on an amount, one score a case is precise enough to take as it is.
    estimate, _, high = gain(good, revert)
    is_precise = rules.margin is not None or board.repeats_agree(scorer)
    reference = REVERT if high < rules.fail_below or (is_precise and estimate <= rules.pass_above < 0) else GOOD
    return Requirement("hold_mean" if rules.margin is None else "growth", scorer, cases, reference, -rules.pass_above)


def _gaps(board: Scoreboard, better: Prompt, worse: Prompt, scorer: int) -> Floats:
    return np.asarray(np.nan_to_num(board.means(better) - board.means(worse))[:, scorer])


def _gained(board: Scoreboard, without: Prompt, scorer: int, among: Mask) -> Rounds[Ints]:
    """The cases that carry a gain of the bad prompt: all of them if it is broad, and otherwise those that rose far."""
    before, after = (board.firsts[prompt][:, [scorer]] for prompt in (without, BAD))
    among = among & ~np.isnan(before + after)[:, 0]
    if (after > before)[among].sum() > tuning.BROAD_GAIN * board.n_cases and gain(before[among], after[among]).low > 0:
        return np.flatnonzero(among)
    return (yield from _far_ahead(board, BAD, without, scorer, among))


def _far_ahead(
    board: Scoreboard, better: Prompt, worse: Prompt, scorer: int, among: Mask, size: float = tuning.FLIP
) -> Rounds[Ints]:
    """The cases on which one prompt beats another by `size`, in retests too."""
    cases = np.flatnonzero(among & (_gaps(board, better, worse, scorer) >= size))
    if not len(cases) or board.repeats_agree(scorer):
        return cases
    draws = SharedDraws(board)
    sweep = CaseSweep(better, worse, len(cases), min_change=size)
    yield from draws.answer(sweep, scorer, cases)
    return np.sort(cases[[change.case for change in sweep.verdict().broken]])


def _half_of(broken: Mask, rng: np.random.Generator) -> Mask:
    """Every other case, in a random order that has the broken ones first."""
    order = np.lexsort((rng.random(len(broken)), ~broken.any(axis=1), ~broken[:, 0]))
    return np.isin(np.arange(len(broken)), order[::2])


class Observed(NamedTuple):
    """One prompt's figures, as `results.PromptFigures` describes them. NaN stands for none."""

    scores: list[float]
    still_broken: int
    shown_score: float
    held_out_score: float
    gains_kept: float


def observed(board: Scoreboard, survey: Survey, prompt: Prompt) -> Observed:
    """What was observed under a prompt, for showing several side by side. It claims nothing."""
    own, bad, revert = (board.means(each) for each in (prompt, BAD, REVERT))
    still_broken = (survey.broken & (own < (bad + revert) / 2)).any(axis=1)
    halves = survey.broken[:, 0] & [~survey.held_out, survey.held_out]
    shown, held_out = means(summed(np.where(halves, own[:, 0], np.nan)))
    kept = gained = 0.0
    for each in survey.requirements:
        if each.goal in ("keep_culprit_gain", "keep_other_gain"):
            without = revert if each.goal == "keep_culprit_gain" else board.means(GOOD)
            kept += np.nansum((own - without)[each.cases, each.scorer])
            gained += np.nansum((bad - without)[each.cases, each.scorer])
    gains_kept = float(np.clip(kept / gained, 0, 1)) if gained > 0 else np.nan
    return Observed(means(summed(own.T)).tolist(), int(still_broken.sum()), shown, held_out, gains_kept)

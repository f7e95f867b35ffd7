"""Puts one prompt to the gate, on draws that nothing has seen yet.

A candidate is unsound if it misses any one requirement. It is verified only if it passes the gate of every requirement,
the missed one among them, so each gate may use the whole error rate (an intersection-union test).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...trials import Prompt
from ..arrays import Ints, indices
from ..gate import Comparison, Gate, GateRules
from ..loop import Rounds
from .heats import Shortfall, breach, failing_calls, missed
from .scoreboard import BAD, GOOD, REVERT, Scoreboard, SharedDraws
from .survey import Survey


class Verification:
    """The gates of one prompt, on shared draws. What the board holds so far steers them, and is no evidence."""

    def __init__(self, board: Scoreboard, prompt: Prompt) -> None:
        self._board, self._prompt, self._draws = board, prompt, SharedDraws(board)
        self._seed = int(board.rng.integers(2**63))  # With one seed, the gates draw the same samples of cases.

    def gate(self, reference: Prompt, rules: GateRules, scorer: int, cases: Ints | None = None) -> Rounds[Comparison]:
        cases = np.arange(rules.n_cases) if cases is None else cases
        earlier = self._draws.earlier([GOOD, BAD, REVERT, self._prompt], scorer, cases)
        gate = Gate(reference, self._prompt, rules, self._seed, earlier)
        yield from self._draws.answer(gate, scorer, cases)
        return gate.verdict()

    def shortfall(self, survey: Survey, rules: Sequence[GateRules], alpha: float) -> Rounds[Shortfall | None]:
        """The first requirement that a candidate is not shown to meet. `rules` are those of each scorer."""
        board, candidate = self._board, self._prompt
        for each in survey.requirements:
            own = GateRules(len(each.cases), alpha, rules[each.scorer].min_drop, margin=each.margin, pass_only=True)
            if (yield from self.gate(each.reference, own, each.scorer, each.cases)).status != "passed":
                return missed(board, candidate, each, unproven=True)
        for each in survey.means:
            whole, spared = rules[each.scorer], indices(~np.isin(np.arange(board.n_cases), each.cases))
            must_hold = set(whole.must_hold).difference(spared)
            own = replace(whole, alpha=alpha, accepted=spared, must_hold=must_hold, quick=False, pass_only=True)
            result = yield from self.gate(each.reference, own, each.scorer)
            if result.status != "passed":
                doubtful = [loss.case for loss in result.losses] + list(result.missing)
                doubtful += result.unresolved if "drop_not_ruled_out" not in result.reasons else []
                doubtful = doubtful if "gain_not_confirmed" not in result.reasons else []
                shortfall = breach(own, each.scorer, np.array(doubtful, dtype=np.int64))
                return replace(shortfall or missed(board, candidate, each), unproven=result.status != "failed")
        return failing_calls(board, candidate)

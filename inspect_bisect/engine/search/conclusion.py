"""From the state of a search to its verdict."""

import numpy as np

from .costs import calls_to_settle
from .figures import Figures
from .inquiry import Inquiry
from .rounds import Budget
from .verdict import Status, Step, Verdict

FAINT = 0.05  # a hunk is no suspect if it has less than this share of the first one's suspicion


def conclude(inquiry: Inquiry, budget: Budget, trace: tuple[Step, ...]) -> Verdict:
    causes = tuple(charge.cause for charge in inquiry.convicted)
    culprits = {hunk for cause in causes for hunk in cause.hunks}
    status: Status = "found" if culprits else "no_regression" if inquiry.dismissed else "inconclusive"
    figures, harm = Figures(inquiry), _harm(inquiry)
    if inquiry.spread:
        unconfirmed = [hunk for hunk in sorted(harm, key=lambda hunk: -harm[hunk]) if harm[hunk] > 0]
    elif status == "inconclusive":
        unconfirmed = list(suspects(inquiry))
    else:
        unconfirmed = [hunk for charge in inquiry.pending for hunk in charge.cause.hunks]
    return Verdict(
        status,
        culprits=tuple(sorted(culprits)),
        revert=tuple(sorted(inquiry.bad - inquiry.repaired)),
        suspects=tuple(hunk for hunk in dict.fromkeys(unconfirmed) if hunk not in culprits),
        causes=causes,
        recovered=figures.recovered,
        recovered_new_cases=figures.recovered_new_cases,
        drop=figures.drop,
        remaining=figures.remaining,
        levels=figures.levels,
        spread=inquiry.spread,
        harm=harm,
        calls_to_settle=calls_to_settle(inquiry) if status == "inconclusive" else None,
        trace=trace,
        calls=budget.calls,
        rounds=budget.rounds,
    )


def suspects(inquiry: Inquiry) -> tuple[int, ...]:
    """The hunks under suspicion, most suspect first. Charged ones lead."""
    suspicion = np.minimum(inquiry.belief.suspicion, 1)
    charged = [hunk for charge in inquiry.convicted + inquiry.pending for hunk in charge.cause.hunks]
    faint = FAINT * (1 if charged else suspicion.max())
    others = [int(index) + 1 for index in np.argsort(-suspicion, kind="stable") if suspicion[index] >= faint]
    return tuple(dict.fromkeys(charged + others))


def _harm(inquiry: Inquiry) -> dict[int, float]:
    """The gain from reverting each hunk in the bad prompt or, for a culprit, where it was tested."""
    harms, _ = inquiry.belief.harms(inquiry.bad)
    harm = dict(enumerate(harms.tolist(), start=1))
    for charge in inquiry.convicted:
        for mended, broken in charge.pairs:
            (hunk,) = broken - mended
            harm[hunk] = inquiry.belief.likely((mended, broken)).value
    size = inquiry.tally.suite_size()
    return {hunk: total / size for hunk, total in harm.items()}

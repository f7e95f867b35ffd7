"""The step that decides which causes to put to the test."""

from ..charges import Charge, bring_charge
from ..inquiry import Inquiry
from ..tally import Pair, Prompt
from ..verdict import Cause

OPTIMISM = 0.9  # standard errors added to a likely gain, which the models shrink towards 0
JOINT_EXTRA = 1.5  # material harms more that a new joint cause must do if it breaks no case: so many fit by chance
ALONE_SHARE = 1 / 3  # hunks are not "either" if reverting one of them mends this share of their harm


def worth_charging(inquiry: Inquiry) -> list[Charge]:
    """A chain of charges against the leads, from the repaired prompt on."""
    tested = [pair for charge in inquiry.pending for pair in charge.pairs]
    base, charges = inquiry.repaired, []
    for cause in _leads(inquiry):
        charge = bring_charge(cause, base, tested)
        if charge and _is_material(inquiry, charge, tested) and not _acts_alone(inquiry, charge, base):
            charges.append(charge)
            base = charge.mended
    return charges


def _leads(inquiry: Inquiry) -> list[Cause]:
    """The causes to consider, those with a hunk under test first. The hunks of a joint one may also act alone."""
    charged = [hunk for charge in inquiry.pending for hunk in charge.cause.hunks]
    leads = inquiry.belief.leads + [charge.cause for charge in inquiry.pending]
    leads += [Cause("alone", (hunk,)) for lead in leads for hunk in lead.hunks]

    def seniority(cause: Cause) -> int:
        return min((charged.index(hunk) for hunk in cause.hunks if hunk in charged), default=len(charged))

    return sorted(dict.fromkeys(leads), key=seniority)


def _is_material(inquiry: Inquiry, charge: Charge, tested: list[Pair]) -> bool:
    for pair in charge.pairs:
        needed = inquiry.material()
        if len(charge.pairs) > 1 and pair not in tested:
            needed *= 1 + JOINT_EXTRA * (1 - inquiry.belief.sharpness(pair))
        gain, error = inquiry.belief.likely(pair)
        if gain + OPTIMISM * error < needed:
            return False
    return True


def _acts_alone(inquiry: Inquiry, charge: Charge, base: Prompt) -> bool:
    if charge.cause.kind != "either":
        return False
    alone = max(inquiry.belief.likely((base - {hunk}, base)).value for hunk in charge.cause.hunks)
    return alone > ALONE_SHARE * inquiry.belief.likely((charge.mended, base)).value

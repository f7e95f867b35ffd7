"""What it takes to convict a cause."""

from collections.abc import Container
from typing import NamedTuple

from .tally import Pair, Prompt
from .verdict import Cause


class Charge(NamedTuple):
    """A cause, the comparisons that must all be positive to convict it, and the prompt once it is mended."""

    cause: Cause
    pairs: tuple[Pair, ...]
    mended: Prompt


def bring_charge(cause: Cause, base: Prompt, tested: Container[Pair]) -> Charge | None:
    """The charge against what is left of `cause` in the prompt `base`, or None if it is no longer at work there.

    Each hunk gets a comparison of two prompts that differ in that hunk alone. Where the order is free, comparisons
    that are being `tested` already come first, so that they keep their evidence.
    """
    hunks = tuple(hunk for hunk in cause.hunks if hunk in base)
    if not hunks or (cause.kind == "together" and hunks != cause.hunks):
        return None
    if cause.kind == "together":
        pairs = sorted(((base - {hunk}, base) for hunk in hunks), key=lambda pair: pair not in tested)
        return Charge(cause, tuple(pairs), mended=pairs[0][0])
    mended = base - set(hunks)
    left = Cause("either" if len(hunks) > 1 else "alone", hunks)
    return Charge(left, tuple((mended, mended | {hunk}) for hunk in hunks), mended)

"""The gate's limits on how far an amount, such as tokens or cost, may grow."""

from ...draws.measure import DrawsByCase
from ...results.compare import ReasonCode
from ...results.moves import growth_of
from ...settings import Limits
from ...trials import Interval

Growth = dict[str, Interval | None]
"""By amount, how much more the bad prompt uses, as a share."""

ALPHA_SHARE = 0.2
"""The share of the chance of a false failure that these limits get, if there are any."""


def measure_growth(good: DrawsByCase, bad: DrawsByCase, limits: Limits, looks: int = 1) -> Growth:
    """The growth of output tokens and of each amount with a limit. Only a miss on one side can fail a change."""
    limited = limits.growth_limits
    alpha = 2 * ALPHA_SHARE * limits.alpha / len(limited) / looks if limited else limits.alpha
    return {name: growth_of(name, good, bad, alpha) for name in ("output_tokens", *limited)}


def growth_reasons(limits: Limits, growth: Growth) -> list[ReasonCode]:
    reasons: list[ReasonCode] = []
    for name, limit in limits.growth_limits.items():
        grown, tokens = growth.get(name), name == "output_tokens"
        if grown and grown.low > limit:
            reasons.append("token_growth" if tokens else "growth")
        elif not grown or grown.high > limit:
            reasons.append("token_growth_not_ruled_out" if tokens else "growth_not_ruled_out")
    return reasons

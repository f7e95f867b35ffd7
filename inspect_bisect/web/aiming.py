"""Points a search at what the gate failed on, which may not be the first score."""

from collections.abc import Mapping
from typing import Any

from ..amounts import SCORE
from ..experiment.measures import listed
from ..report.wording.compare import over_the_limit
from ..results import CompareResult

_LEAST_GROWTH = 0.1  # As in the command that `compare` suggests.


def aim_at_failure(command: str, gate: CompareResult, configured: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments with which `run`, `blame` or `fix` looks at the deciding score, or at the amount that grew."""
    aim: dict[str, Any] = {}
    if len(gate.scores) > 1:
        keys, key = listed(configured.get("key")), gate.scale.key
        names = [row.name.removesuffix(f".{row.scale.key}") for row in gate.scores]
        scorer = gate.scorer.removesuffix(f".{key}")
        own_key = [f"{scorer}={key}"] if keys and key else []
        other_keys = [
            f"{name}={row.scale.key}" for name, row in zip(names, gate.scores, strict=True) if keys and row.scale.key
        ]
        # A fix must still hold the other scores, and it seeks the regression on the first that is named.
        aim = (
            {"scorer": listed([scorer, *names]), "key": listed(own_key + other_keys)}
            if command == "fix"
            else {"scorer": scorer, "key": own_key}
        )
    codes = {reason.code for reason in gate.reasons}
    if command == "blame" or "mean_dropped" in codes:
        return aim
    if codes & {"regression_rate", "must_hold"}:
        return aim | {"regressed": True}
    if command == "run" and gate.measure == SCORE and (grown := over_the_limit(gate)):
        return aim | {"measure": grown[0], "min_drop": _LEAST_GROWTH}
    return aim

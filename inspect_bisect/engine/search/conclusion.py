"""From where a search stands to its verdict."""

from dataclasses import replace

import numpy as np

from ...trials import GOOD, Interval
from .. import tuning
from .figures import Levels
from .groups import HunkGroup
from .outlook import Outlook
from .position import Position
from .verdict import Verdict


def suspects(outlook: Outlook) -> tuple[int, ...]:
    """The hunks that may still turn out to be culprits, the most suspect first."""
    chances = dict.fromkeys(outlook.position.base, 0.0)
    groups = {option.group: option.gain / len(option.group.revert) ** 0.5 for option in outlook.options}
    singles = [gain for group, gain in groups.items() if len(group.revert) == 1]
    best = np.max([np.zeros(tuning.SAMPLES), *singles], axis=0)
    for group, gain in groups.items():
        # There are so many pairs that one of them always might be the best. They count only once they look it.
        if group.kind != "either" or gain.mean() > best.mean():
            chance = float((gain > tuning.NEAR_BEST * best).mean())
            chances |= {hunk: max(chances[hunk], chance) for hunk in group.hunks}
    bar = tuning.NEAR_BEST * max(chances.values(), default=0)
    kept = [hunk for hunk, chance in chances.items() if chance >= bar]
    return tuple(sorted(kept, key=lambda hunk: -outlook.harm(hunk)))


def most_harmful(outlook: Outlook) -> tuple[int, ...]:
    """The hunks whose reverts seem to gain most, for when none of them stands out."""
    harms = {hunk: outlook.harm(hunk) for hunk in sorted(outlook.position.base)}
    bar = tuning.NEAR_BEST * max(harms.values(), default=0)
    return tuple(sorted((hunk for hunk in harms if harms[hunk] > bar), key=lambda hunk: -harms[hunk]))


def conclude(outlook: Outlook, levels: Levels, proven_gain: float) -> Verdict:
    """The claims and the figures. `proven_gain` is the bets' own lower bound on what the revert gains."""
    position, size = outlook.position, outlook.size
    bad, base = position.tally.bad, position.base
    drop = levels.difference(GOOD, bad)
    named = {"good": GOOD, "bad": bad} | ({"repaired": base} if position.culprits else {})
    verdict = Verdict(
        "inconclusive",
        suspects=suspects(outlook),
        drop=drop,
        levels={name: level for name, prompt in named.items() if (level := levels.level(prompt))},
        harm={hunk: outlook.harm(hunk) / size for hunk in sorted(bad)},
    )
    if not position.culprits:
        if position.no_drop not in position.standing.confirmed or _bad_prompt_lost_cases(position):
            return verdict
        drop = drop and Interval(*(min(value, position.min_drop) for value in drop))
        return replace(verdict, status="no_regression", drop=drop)

    estimate = outlook.totals.mean(base, bad) / size
    recovered = levels.difference(base, bad) or Interval(estimate, 0, 1)
    recovered = recovered._replace(low=max(recovered.low, min(proven_gain / size, recovered.estimate)))
    return replace(
        verdict,
        status="found",
        culprits=tuple(sorted({hunk for group in position.culprits for hunk in group.hunks})),
        revert=tuple(sorted(bad - base)),
        causes=tuple(cause for group in position.culprits for cause in _causes(group, outlook)),
        recovered=recovered,
        recovered_new_cases=levels.on_new_cases(recovered, base, bad),
        drop=drop if base else recovered,
        remaining=levels.difference(GOOD, base),
    )


def _bad_prompt_lost_cases(position: Position) -> bool:
    """A case that only the bad prompt cannot score is harm that no score shows."""
    good, bad = position.tally.unscorable([GOOD, position.tally.bad])
    return bool(np.any(bad & ~good))


def _causes(group: HunkGroup, outlook: Outlook) -> list[HunkGroup]:
    """Hunks that were proven as a pair are told apart if each does harm of its own."""
    bad = outlook.position.tally.bad
    if group.kind == "either":
        own = [outlook.totals.mean(bad - {hunk}, bad) for hunk in group.hunks]
        if min(own) > tuning.UNEXPLAINED * outlook.totals.mean(bad - group.revert, bad):
            return [HunkGroup("alone", (hunk,)) for hunk in group.hunks]
    return [group]

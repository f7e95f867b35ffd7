"""Which of a task's scores a command aims at, and the range and direction of each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..errors import BisectError
from ..scale import Scale
from ..settings import Settings
from .promptfoo import PROMPTFOO_TASK


def listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def require_one_score(settings: Settings) -> None:
    owners = Counter(key.rpartition("=")[0] for key in listed(settings.key))
    for flag, times in (("--scorer", len(listed(settings.scorer))), ("--key", max(owners.values(), default=0))):
        if times > 1:
            raise BisectError(f"This command aims at one score, so give {flag} once. `compare` can check several.")


def require_known_names(settings: Settings, scorers: Sequence[str]) -> None:
    """A misspelt name would leave its score with the wrong range or direction."""
    keys = [key.rpartition("=") for key in listed(settings.key)]
    known = {"", *scorers, *(key for _, _, key in keys)}
    for name in (*settings.score_ranges, *settings.lower_is_better_for, *(owner for owner, _, _ in keys)):
        if name not in known:
            raise BisectError(f"An option names the scorer {name!r}, but the scorers are {', '.join(scorers)}.")


def settings_by_score(settings: Settings, scorer: str) -> list[Settings]:
    """For each score of one scorer, the settings that aim at it alone. A dictionary has a score for each chosen key."""
    keys = [key.rpartition("=") for key in listed(settings.key)]
    own = [key for owner, _, key in keys if owner == scorer] or [key for owner, _, key in keys if not owner]
    ranges = settings.score_ranges
    return [
        replace(
            settings,
            scorer=scorer,
            key=key or None,
            score_range=ranges.get(key) or ranges.get(scorer) or settings.score_range,
            score_ranges={},
            lower_is_better=settings.lower_is_better or not {scorer, key}.isdisjoint(settings.lower_is_better_for),
            lower_is_better_for=(),
        )
        for key in own or [""]
    ]


def choose_scale(task: str, settings: Settings, scorer: str) -> Scale:
    aimed = settings_by_score(settings, scorer)[0]
    low, high = aimed.score_range
    if not low < high:
        raise BisectError(f"The score range {low:g},{high:g} is empty. Give the lowest score first.")
    key = next(iter(listed(aimed.key)), "pass" if task == PROMPTFOO_TASK else None)
    return Scale(low=low, high=high, lower_is_better=aimed.lower_is_better, key=key)

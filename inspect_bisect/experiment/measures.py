"""Which of a task's scores a command aims at, and the range and direction of each."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..amounts import SCORE
from ..draws.measure import Measure
from ..errors import BisectError
from ..runners.choice import PROMPTFOO_TASK
from ..scale import Scale
from ..settings import Settings

_MORE_IS_WORSE = re.compile(
    r"fail(ure|ed)?s?|errors?|toxic(ity)?|sycophan(cy|tic)|hallucinat\w+|harm(ful(ness)?)?|bias(ed)?|violations?|"
    r"jailbr\w+|asr|attack|leak(s|age|ed)?|loss|unsafe|incorrect|wrong|mistakes?|wer|mse|mae|rmse|overrefusal"
)
_TURNS_IT_ROUND = {"no", "non", "not", "without", "free", "avoid", "avoids", "resists", "resistance", "detection"}


class Aim(NamedTuple):
    """One score that a command aims at, with the settings that aim another command at it alone."""

    measure: Measure
    settings: Settings


def choose_aims(
    task: str, scorers: Sequence[str], metrics: Mapping[str, str], settings: Settings, every_score: bool
) -> list[Aim]:
    """The main scorer's score, and with `every_score` each other scorer's and each chosen key's."""
    pairs = [(scorer, aimed) for scorer in scorers for aimed in settings_by_score(settings, scorer)]
    pairs, aims = pairs if every_score else pairs[:1], []
    for scorer, aimed in pairs:
        if settings.measure == SCORE:
            _require_direction(aimed, scorer, metrics.get(scorer, ""))
        name = f"{scorer}.{aimed.key}" if aimed.key and len(pairs) > 1 else scorer
        aims.append(Aim(Measure(_scale(task, aimed), scorer, name), aimed if len(pairs) > 1 else settings))
    return aims


def _require_direction(aimed: Settings, scorer: str, metric: str) -> None:
    """Nothing in Inspect says which way a score is better, and a wrong guess would call harm an improvement."""
    for name in () if aimed.lower_is_better or aimed.higher_is_better else (*listed(aimed.key), scorer, metric):
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        if any(map(_MORE_IS_WORSE.fullmatch, words)) and _TURNS_IT_ROUND.isdisjoint(words):
            raise BisectError(
                f"The name {name} suggests that a higher score from {scorer} is worse. If it is, add "
                f"--lower-is-better-for {scorer}. If a higher score is better, add --higher-is-better."
            )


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
            lower_is_better=(
                is_lower := settings.lower_is_better or bool({scorer, key} & {*settings.lower_is_better_for})
            ),
            higher_is_better=settings.higher_is_better and not is_lower,
            lower_is_better_for=(),
        )
        for key in own or [""]
    ]


def _scale(task: str, aimed: Settings) -> Scale:
    low, high = aimed.score_range
    if not low < high:
        raise BisectError(f"The score range {low:g},{high:g} is empty. Give the lowest score first.")
    key = next(iter(listed(aimed.key)), "pass" if task == PROMPTFOO_TASK else None)
    return Scale(low=low, high=high, lower_is_better=aimed.lower_is_better, key=key)

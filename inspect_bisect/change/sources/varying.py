"""Text that is the same throughout a log, but that the task works out anew for each run, such as the day's date."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dateutil import parser

from .logs import LoggedRun, LogPair
from .project import ProjectFiles
from .rewrites import Rewrite

_DAY = r"(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b,? ?)"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_NUMBER = r"\d\d?(?:st|nd|rd|th)?"
_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d{4}年\d\d?月\d\d?日"
_DATE += rf"|(?:{_NUMBER} (?:of )?)?{_MONTH},? (?:{_NUMBER},? )?\d{{4}}|{_MONTH} {_NUMBER}\b"
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm]\b)?(?:Z|[+-]\d\d:?\d\d)?"
_ID = r"\b(?=[a-f-]*\d)(?=[\d-]*[a-f])[0-9a-f]{7}[0-9a-f-]*\b|/(?:tmp|var/folders)/[\w./-]*\w"
_MAY_VARY = re.compile(rf"{_DAY}?(?:{_DATE})(?:(?:T|,? | at ){_TIME})?|{_TIME}|{_ID}|{_DAY}(?<=day)")


class VaryingValue(NamedTuple):
    """What each log has in one place. `is_the_clock` if each is the time at which its log was made."""

    good: str
    bad: str
    is_the_clock: bool


class VaryingText:
    """Puts a placeholder for each such value, unless the project spells it out, in which case someone edited it."""

    def __init__(self, logs: LogPair) -> None:
        self.values: list[VaryingValue] = []
        self._logs = logs

    def without(self, rewrite: Rewrite) -> Rewrite:
        good, bad = rewrite
        for old, new in reversed(_pairs(good, bad)):
            if old[0] != new[0] and not any(text in self._written for text in (old[0], new[0])):
                value = VaryingValue(
                    old[0], new[0], _is_when(old[0], self._logs.good) and _is_when(new[0], self._logs.bad)
                )
                self.values += [value] * (value not in self.values)
                hole = f"{{{{ run_{self.values.index(value) + 1} }}}}"
                good, bad = good[: old.start()] + hole + good[old.end() :], bad[: new.start()] + hole + bad[new.end() :]
        return Rewrite(good, bad)

    @cached_property
    def _written(self) -> str:
        steps = [step for run in (self._logs.good, self._logs.bad) for step in run.log.plan.steps]
        templates = [str(step.params.get(name, "")) for step in steps for name in ("template", "prompt")]
        return "\n".join([*ProjectFiles(Path.cwd()).texts.values(), *templates])


def _pairs(good: str, bad: str) -> list[tuple[re.Match[str], re.Match[str]]]:
    """By their order, or else by what stands before them on their lines."""
    old, new = ([*_MAY_VARY.finditer(text)] for text in (good, bad))
    if len(old) == len(new):
        return list(zip(old, new, strict=True))
    before, after = ({each.string[: each.start()].rpartition("\n")[2]: each for each in side} for side in (old, new))
    pairs = [(before[start], after[start]) for start in before if start in after]
    return pairs if pairs == sorted(pairs, key=lambda pair: pair[1].start()) else []


def _is_when(text: str, run: LoggedRun) -> bool:
    made = datetime.fromisoformat(run.log.eval.created).replace(tzinfo=None)
    with suppress(ValueError, OverflowError):
        return abs(parser.parse(text, default=made, ignoretz=True) - made).total_seconds() <= 36 * 3600
    return False

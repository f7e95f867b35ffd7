"""Running one prompt, as `noise` and `record` do."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from ..change.hunks import split_change
from ..change.sources import Versions, read_prompt, read_versions
from ..change.sources.places import locate
from ..engine import stats
from ..errors import BisectError
from ..evals.evaluator import Variant
from ..evals.records import Draw
from ..settings import Settings
from .choosing import choose_eval
from .rows import scored
from .session import Session, open_session

_WANTED_DRAWS = 200


@contextmanager
def open_prompt(command: str, prompt: str, settings: Settings, gradings: int = 1) -> Iterator[Session]:
    """A session whose bad version is the prompt."""
    versions = _read(prompt)
    choice = choose_eval(versions, settings)
    choice.gradings = gradings
    change = split_change(versions.good, versions.bad)
    with open_session(command, prompt, prompt, versions, change, choice, settings) as session:
        yield session


def draw_epochs(session: Session, epochs: int) -> list[list[tuple[float, Draw]]]:
    """Each case's first `epochs` draws that have a score. It has fewer if the budget ends or its calls keep failing."""
    evaluator, variant, n_cases = session.evaluator, Variant(session.change.all), len(session.cases)
    session.announce(f"{epochs} epoch{'s take' if epochs > 1 else ' takes'} {epochs * n_cases:,} model calls.")
    stats.repeat(evaluator.view(), session.change.all, n_cases, epochs)
    return [scored(evaluator.history[variant, case], evaluator.scale)[:epochs] for case in range(n_cases)]


def choose_epochs(given: int | None, n_cases: int, most: int) -> int:
    """A small suite gets more epochs by default, as one pass of it would show next to nothing."""
    if given is not None and given < 1:
        raise BisectError(f"--epochs is {given}. Give 1 or more.")
    return given or max(1, min(most, math.ceil(_WANTED_DRAWS / n_cases)))


def _read(prompt: str) -> Versions:
    files, place = read_prompt(prompt), locate(prompt)
    on_disk = place.root / place.path
    if place.commit and on_disk.exists():
        # The task sends the working tree's version, so the commit's is swapped in for that.
        versions = read_versions(str(on_disk), prompt)
        changed = sorted(name for name, _ in versions.good.items() ^ versions.bad.items())
        if code := [name for name in changed if name.endswith(".py")]:
            raise BisectError(f"{code[0]} is code, and has changed since {prompt}. Check that revision out to run it.")
        if changed:
            return versions
    return Versions(files, files, place.root)

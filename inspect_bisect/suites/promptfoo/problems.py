"""What is wrong with a config, gathered so that it can be reported all at once."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from logging import getLogger
from pathlib import Path

from ...change.sources.promptfoo import is_result_file
from ...errors import BisectError

logger = getLogger(__name__)

_LISTED_PLACES = 5


class Refused(BisectError):
    """Something that stops the whole run, such as a missing key, and not just the tests that use it."""


class Unsupported(Refused):
    """A feature that is valid in promptfoo and that we lack."""


@contextmanager
def offering_promptfoo_itself(config: Path) -> Iterator[None]:
    """Add to the refusal of a feature the option that runs the real promptfoo."""
    try:
        yield
    except Unsupported as error:
        if is_result_file(str(config)):
            raise
        program = "promptfoo" if shutil.which("promptfoo") else "npx promptfoo"
        options = '--no-cache --no-share --no-write --no-table -o "$INSPECT_BISECT_RESULTS"'
        line = f"{program} eval -c {shlex.quote(os.path.relpath(config))} {options}"
        raise Unsupported(
            f"{error}\nTo have promptfoo itself run it, give this in place of --task:\n  --command {shlex.quote(line)}"
        ) from None


@dataclass
class Problems:
    """The places of each message, since one fault may be on every row of a file."""

    refusals: dict[str, list[str]] = field(default_factory=dict)
    warnings: dict[str, list[str]] = field(default_factory=dict)
    lacks_a_feature: bool = False

    def refuse(self, place: str, error: BisectError) -> None:
        self.refusals.setdefault(str(error), []).append(place)
        self.lacks_a_feature |= isinstance(error, Unsupported)

    def warn(self, place: str, message: str) -> None:
        self.warnings.setdefault(message, []).append(place)

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Try something ahead of the run. A feature we lack is refused; what promptfoo errors on too is a warning."""
        try:
            yield
        except Refused as error:
            self.refuse(place, error)
        except BisectError as error:
            self.warn(place, f"{error} Tests that use it will be errors.")

    def report(self) -> None:
        """Log the warnings, and raise if anything was refused. It is `Unsupported` if any of that is."""
        for warning in _lines(self.warnings):
            logger.warning(warning)
        if self.refusals:
            listed = "".join(f"\n  {refusal}" for refusal in _lines(self.refusals))
            raise (Unsupported if self.lacks_a_feature else Refused)(
                f"This promptfoo config cannot run as it is:{listed}"
            )


def _lines(messages: dict[str, list[str]]) -> Iterator[str]:
    for message, repeated in messages.items():
        places = list(dict.fromkeys(repeated))
        more = f" and {len(places) - _LISTED_PLACES} more" * (len(places) > _LISTED_PLACES)
        yield f"{', '.join(places[:_LISTED_PLACES])}{more}: {message}"

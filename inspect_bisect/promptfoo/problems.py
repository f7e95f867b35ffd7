"""What is wrong with a config, gathered so that it can be reported all at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from logging import getLogger

from ..errors import BisectError

logger = getLogger(__name__)


class Unsupported(BisectError):
    """A feature that is valid in promptfoo and that we lack."""


@dataclass
class Problems:
    """Messages by place. Dicts serve as ordered sets, since every test repeats the default test's faults."""

    refusals: dict[str, None] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    def refuse(self, place: str, message: str) -> None:
        self.refusals[f"{place}: {message}"] = None

    def warn(self, place: str, message: str) -> None:
        self.warnings[f"{place}: {message}"] = None

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Try something ahead of the run. A feature we lack is refused; what promptfoo errors on too is a warning."""
        try:
            yield
        except Unsupported as error:
            self.refuse(place, str(error))
        except BisectError as error:
            self.warn(place, f"{error} Tests that use it will be errors.")

    def report(self) -> None:
        """Log the warnings, and raise if anything was refused."""
        for warning in self.warnings:
            logger.warning(warning)
        if self.refusals:
            listed = "".join(f"\n  {refusal}" for refusal in self.refusals)
            raise BisectError(f"This promptfoo config cannot run as it is:{listed}")

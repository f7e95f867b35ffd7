"""Finds out, with no model call, which changed pieces of a prompt the swap can deliver."""

from collections.abc import Sequence
from typing import Any

from ...change.variant import Variant
from ...draws.draw import Draw, Key
from ...draws.queue import DrawsInOrder, PendingDraw
from ...draws.runner import Case
from .swap import OutgoingRequest, SwapTarget, Unswappable, pieces_of
from .swap.pieces import is_chat, strings_in

_SAMPLES_IN_FULL = 3
_IN_USE = 20  # So many characters of a file do not stand in a request by chance.


class DryRun(DrawsInOrder):
    """Jobs that each end as the first request is about to be sent. They go on until every piece has been swapped.

    Attributes:
        unseen: The names of the changed pieces that were swapped in no request. A later turn may still hold them.
        stuck: Those of them that the task uses in a form that no swap can change.
        texts: What the requests held before the swap.
        doubtful: Whether a request held some of the prompt that could not be replaced.
        holds_constant: Whether a request held an unchanged part of the prompt.
        reached: Whether any sample got as far as a request.
        ran_in_full: How many samples ended without one.
    """

    has_scores = False

    def __init__(self, prompt: SwapTarget, variant: Variant, cases: Sequence[Case]) -> None:
        self.unseen = set(prompt.pieces)
        self.stuck: set[str] = set()
        self.texts: set[str] = set()
        self.doubtful = self.holds_constant = self.reached = False
        self._prompt = prompt
        super().__init__(PendingDraw(Key(variant.key, case.sample_id, 0), variant) for case in cases)
        self._running, self.ran_in_full = False, 0
        self._used: set[str] = set()

    def stop_at(self, request: OutgoingRequest) -> None:
        """Note the pieces that the task draws on. A number leaves no trace, so its file's text stands in for it."""
        self.texts.update(request.texts)
        self.holds_constant |= self._prompt.is_constant_in(request)
        for file, versions in self._prompt.versions.items():
            pieces = pieces_of(file, *versions)
            texts = {piece.name: _texts(piece.good) | _texts(piece.bad) for piece in pieces}
            if self.unseen.isdisjoint(texts):
                continue
            held = set(filter(request.holds, set().union(*texts.values())))
            if sum(map(len, held)) >= _IN_USE:
                self._used |= {name for name, own in texts.items() if not own or own & held}
        raise Unswappable("this was a dry run")

    def take(self, setup: str) -> PendingDraw | None:
        # A task that makes no request of its own calls something else, and each of its samples costs.
        if self.ran_in_full >= _SAMPLES_IN_FULL and not self.reached:
            return None
        if self._running or self.stuck or not (self.unseen - self._prompt.later and self._waiting):
            return None
        self._running = True
        return self._waiting.popleft()

    def record(self, pending: PendingDraw, draw: Draw) -> None:
        self._running = False
        self.reached |= bool(draw.invalid)
        self.ran_in_full += draw.external
        self.doubtful |= bool(draw.doubts)
        self.unseen -= set(draw.pieces)
        self.stuck = self.unseen & self._used


def _texts(value: Any) -> set[str]:
    if is_chat(value):
        value = [turn.get("content") for turn in value]
    return {text for text in strings_in(value) if text.strip()}

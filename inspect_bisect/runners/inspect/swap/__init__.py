"""Finds a version of the prompt in a request that a task is about to send, and puts another in its place."""

from .matching import Context, Unswappable
from .merging import merged_roles
from .pieces import pieces_of, reverted_pieces
from .prompt import StoredText, Swap, SwapTarget
from .request import OutgoingRequest
from .tools import ShownTools

__all__ = [
    "Context",
    "OutgoingRequest",
    "ShownTools",
    "StoredText",
    "Swap",
    "SwapTarget",
    "Unswappable",
    "merged_roles",
    "pieces_of",
    "reverted_pieces",
]

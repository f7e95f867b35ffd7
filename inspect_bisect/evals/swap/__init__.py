"""Finds a version of the prompt in a request that a task is about to send, and puts another in its place."""

from .matching import Context, Unswappable
from .pieces import pieces_of
from .prompt import Prompt, Swap
from .request import Request

__all__ = ["Context", "Prompt", "Request", "Swap", "Unswappable", "pieces_of"]

"""Runs prompts that code builds: each subset is written to a scratch tree and run by an `inspect eval` subprocess."""

from .runner import CheckoutRunner, revision_notes
from .tree import ScratchTree, Watch

__all__ = ["CheckoutRunner", "ScratchTree", "Watch", "revision_notes"]

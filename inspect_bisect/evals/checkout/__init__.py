"""Runs prompts that code builds: each subset is written to a scratch tree, and run there by a process of its own."""

from .runner import CheckoutRunner, revision_notes
from .sameness import checked_swap
from .tree import ScratchTree, Watch

__all__ = ["CheckoutRunner", "ScratchTree", "Watch", "checked_swap", "revision_notes"]

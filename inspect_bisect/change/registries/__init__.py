"""Prompts that are kept in a registry, and named as in `mlflow:support/3` or `langfuse:support@production`."""

from .prompts import RegisteredPrompt, fetch, fetch_all, pin, register_version
from .references import PromptReference, parse_reference
from .registry import PromptVersion, Registry

__all__ = [
    "PromptReference",
    "PromptVersion",
    "RegisteredPrompt",
    "Registry",
    "fetch",
    "fetch_all",
    "parse_reference",
    "pin",
    "register_version",
]

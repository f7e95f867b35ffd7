"""Run a promptfoo config as an Inspect task, with promptfoo's own verdicts."""

from .secrets import key_places
from .task import prompt_sources, promptfoo_task, provider_labels

__all__ = ["key_places", "prompt_sources", "promptfoo_task", "provider_labels"]

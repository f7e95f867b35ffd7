"""Run a promptfoo config as an Inspect task, with promptfoo's own verdicts."""

from .secrets import written_keys
from .task import prompt_sources, promptfoo_task, provider_labels

__all__ = ["prompt_sources", "promptfoo_task", "provider_labels", "written_keys"]

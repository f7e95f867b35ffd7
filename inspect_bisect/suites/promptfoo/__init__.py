"""Run a promptfoo config as an Inspect task, with promptfoo's own verdicts."""

from .result_files import read_results
from .secrets import written_keys
from .task import only_provider_id, prompt_sources, promptfoo_task, provider_labels

__all__ = ["only_provider_id", "prompt_sources", "promptfoo_task", "provider_labels", "read_results", "written_keys"]

"""An eval from a prompt and a file of cases, for people with no Inspect task yet."""

from .checks import Check, score_with, target_check
from .judges import function_check, model_check
from .prompts import Prompts
from .rules import Rulebook
from .suite import read_suite

__all__ = ["Check", "Prompts", "Rulebook", "function_check", "model_check", "read_suite", "score_with", "target_check"]

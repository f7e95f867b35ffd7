"""Every import of a private part of Inspect, so that an upgrade breaks in one place."""

from inspect_ai._cli.util import parse_model_role_cli_args
from inspect_ai._eval.loader import load_tasks
from inspect_ai._eval.task.run import resolve_plan
from inspect_ai._eval.task.util import task_run_dir
from inspect_ai._util.config import parse_cli_args
from inspect_ai._util.dotenv import init_dotenv
from inspect_ai._util.entrypoints import ensure_entry_points
from inspect_ai._util.error import PrerequisiteError
from inspect_ai._util.format import format_template
from inspect_ai._util.registry import is_registry_object, registry_params
from inspect_ai.model._model import init_active_model, init_model_roles
from inspect_ai.model._util import resolve_model_roles
from inspect_ai.scorer._scorer import unique_scorer_name
from inspect_ai.solver._util import append_system_message

__all__ = [
    "PrerequisiteError",
    "append_system_message",
    "ensure_entry_points",
    "format_template",
    "init_active_model",
    "init_dotenv",
    "init_model_roles",
    "is_registry_object",
    "load_tasks",
    "parse_cli_args",
    "parse_model_role_cli_args",
    "registry_params",
    "resolve_model_roles",
    "resolve_plan",
    "task_run_dir",
    "unique_scorer_name",
]

"""Every private part of Inspect that is used, so that an upgrade breaks in one place.

Use them as `private.NAME`. Each is imported on first use, so a name that Inspect has dropped stops only what needs it.
"""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

from ...errors import BisectError

TESTED_VERSION = "0.3.299"

MODULES = {
    "eval_command": "_cli.eval",
    "parse_model_role_cli_args": "_cli.util",
    "load_tasks": "_eval.loader",
    "resolve_task_sandbox": "_eval.loader",
    "solver_from_spec": "_eval.loader",
    "resolve_plan": "_eval.task.run",
    "call_metric": "_eval.task.results",
    "task_run_dir": "_eval.task.util",
    "parse_cli_args": "_util.config",
    "resolve_args": "_util.config",
    "init_dotenv": "_util.dotenv",
    "ensure_entry_points": "_util.entrypoints",
    "package": "_util",
    "PrerequisiteError": "_util.error",
    "format_template": "_util.format",
    "config_from_locals": "_util.generate_config_args",
    "registry_lookup": "_util.registry",
    "registry_params": "_util.registry",
    "init_active_model": "model._model",
    "init_model_roles": "model._model",
    "reducer_log_name": "scorer._reducer.registry",
    "resolve_adaptive": "util._concurrency",
}

LATE_IMPORTS = (
    *("inspect_ai.agent._acp.server", "inspect_ai.model._openai_responses", "inspect_ai.model._providers.anthropic"),
    *("inspect_ai.model._providers.openai", "openai.resources.chat", "httpcore2", "anyio._backends._asyncio"),
    *("inspect_ai.model._providers.openai_compatible", "rich.markdown"),
)
"""What takes Inspect seconds to import during its first eval. A name that is out of date only costs time."""

if TYPE_CHECKING:
    from inspect_ai._cli.eval import eval_command as eval_command
    from inspect_ai._cli.util import parse_model_role_cli_args as parse_model_role_cli_args
    from inspect_ai._eval.loader import load_tasks as load_tasks
    from inspect_ai._eval.loader import resolve_task_sandbox as resolve_task_sandbox
    from inspect_ai._eval.loader import solver_from_spec as solver_from_spec
    from inspect_ai._eval.task.results import call_metric as call_metric
    from inspect_ai._eval.task.run import resolve_plan as resolve_plan
    from inspect_ai._eval.task.util import task_run_dir as task_run_dir
    from inspect_ai._util import package as package
    from inspect_ai._util.config import parse_cli_args as parse_cli_args
    from inspect_ai._util.config import resolve_args as resolve_args
    from inspect_ai._util.dotenv import init_dotenv as init_dotenv
    from inspect_ai._util.entrypoints import ensure_entry_points as ensure_entry_points
    from inspect_ai._util.error import PrerequisiteError as PrerequisiteError
    from inspect_ai._util.format import format_template as format_template
    from inspect_ai._util.generate_config_args import config_from_locals as config_from_locals
    from inspect_ai._util.registry import registry_lookup as registry_lookup
    from inspect_ai._util.registry import registry_params as registry_params
    from inspect_ai.model._model import init_active_model as init_active_model
    from inspect_ai.model._model import init_model_roles as init_model_roles
    from inspect_ai.scorer._reducer.registry import reducer_log_name as reducer_log_name
    from inspect_ai.util._concurrency import resolve_adaptive as resolve_adaptive
else:

    def __getattr__(name: str) -> object:
        if name not in MODULES:
            raise AttributeError(name)
        try:
            return getattr(import_module(f"inspect_ai.{MODULES[name]}"), name)
        except (ImportError, AttributeError) as error:
            raise BisectError(
                f"This needs `{name}`, which inspect-ai {version('inspect-ai')} does not have where it was expected. "
                f"inspect-bisect is tested with inspect-ai {TESTED_VERSION}. Upgrade inspect-bisect, or run: "
                f"pip install inspect-ai=={TESTED_VERSION}"
            ) from error

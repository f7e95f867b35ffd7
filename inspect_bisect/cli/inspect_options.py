"""The options of `inspect eval` that are not declared here. Each is applied, or is turned down by name.

They are Inspect's own definitions, so they have its types and its environment variables. Loading them imports Inspect.
"""

import copy
import os
from typing import Any

import click
from click.core import ParameterSource

from ..errors import BisectError
from ..settings import EVAL_OPTIONS

PREFIX = "inspect_"
"""Keeps the names of Inspect's parameters apart from a command's own."""

_CONVERTED = {"generate_config", "task_config", "model_config", "s", "solver_config", "no_sandbox_cleanup", "sample_id"}
# Leaving these out changes no answer and no score. So a variable that sets one does not stop a command.
_WITHOUT_EFFECT = {
    "The number of repeats is chosen for you, and the plain mean is tested.": "epochs epochs_reducer no_epochs_reducer",
    "Choose cases on the command line, with --limit, --cases or --slice.": "sample_id sample_shuffle",
    "A sample that ends in an error is run again, and never gets a score.": (
        "fail_on_error no_fail_on_error continue_on_fail retry_on_error score_on_error"
    ),
    "A cached answer is no evidence, so every answer is asked for afresh.": "cache",
}
_OF_LOGS_AND_DISPLAY = (
    *("log_", "no_log_", "scan", "debug", "display", "no_ansi", "trace", "no_score_display", "tags"),
    *("metadata", "json_output", "detach", "acp_server", "ctl_server", "notification", "max_tasks"),
    *("max_dataset_memory", "checkpoint"),
)
_ADVICE = {
    **{name: advice for advice, names in _WITHOUT_EFFECT.items() for name in names.split()},
    "env": "Export the variable, or put it in .env.",
    "run_config": "Use --task-config, --model-config and --generate-config.",
    "model_spec": "Use --model, with -M and the generation options.",
}


def borrowed(own: list[click.Parameter]) -> list[click.Option]:
    """Inspect's options, but for those whose flags a command has itself."""
    from ..runners.inspect import private

    taken = {flag for param in own for flag in param.opts}
    options = [copy.copy(param) for param in private.eval_command.params if isinstance(param, click.Option)]
    for option in options:
        if option.name == "seed":
            option.opts = ["--model-seed"]  # `--seed` sets the order of trials.
        option.name = f"{PREFIX}{option.name}"
    return [option for option in options if taken.isdisjoint(option.opts)]


def apply(ctx: click.Context, settings: dict[str, Any], from_environment: bool) -> dict[str, Any]:
    """The keyword arguments of a command, with the options that were borrowed put into its settings."""
    if not any(name.startswith(PREFIX) for name in ctx.params):
        return settings | {"eval_options": {}}
    from inspect_ai.model import GenerateConfig
    from inspect_ai.util import TokenLimit

    from ..runners.inspect import private
    from ..runners.inspect.loading import explained

    given = _given(ctx, {*GenerateConfig.model_fields, *EVAL_OPTIONS, *_CONVERTED}, from_environment)
    settings = {name: value for name, value in settings.items() if not name.startswith(PREFIX)}
    if not given:
        return settings
    with explained("An option of `inspect eval` cannot be used"):
        config = GenerateConfig(**private.config_from_locals(dict(given))).model_dump(mode="json", exclude_none=True)
        files = {name: private.resolve_args(given.get(f"{name}_config", {})) for name in ("task", "model", "solver")}
        given["solver_args"] = files["solver"] | private.parse_cli_args(given.get("s")) or None
    own = settings["generate"]
    settings["generate"] = own | {name: value for name, value in config.items() if name not in own}
    for name in ("task", "model"):
        settings[f"{name}_args"] = files[name] | settings.get(f"{name}_args", {})
    if "sample_id" in given:
        settings["cases"] = [*settings["cases"], *map(str.strip, given["sample_id"].split(","))]
    if isinstance(limit := given.get("token_limit"), TokenLimit):
        given["token_limit"] = f"{limit.type}:{limit.tokens}"
    if given.get("no_sandbox_cleanup"):
        given["sandbox_cleanup"] = False
    return settings | {"eval_options": {name: given[name] for name in EVAL_OPTIONS if given.get(name) is not None}}


def _given(ctx: click.Context, applied: set[str], from_environment: bool) -> dict[str, Any]:
    """The values that were set, by Inspect's names."""
    given = {}
    if from_environment and os.environ.get("INSPECT_EVAL_LIMIT") and not ctx.params["limit"]:
        click.echo(f"INSPECT_EVAL_LIMIT is not used. {_ADVICE['sample_id']}", err=True)
    for param in ctx.command.get_params(ctx):
        name, source = str(param.name).removeprefix(PREFIX), ctx.get_parameter_source(str(param.name))
        if name == param.name:
            continue
        value, advice = ctx.params[str(param.name)], _ADVICE.get(name, "")
        if source == ParameterSource.COMMANDLINE:
            if name not in applied or name == "cache":
                flag = param.opts[-1]
                raise BisectError(f"{flag} is an option of `inspect eval` that does not apply here. {advice}".strip())
            given[name] = value
        elif source == ParameterSource.ENVIRONMENT and from_environment and not name.startswith(_OF_LOGS_AND_DISPLAY):
            variable = param.envvar if isinstance(param.envvar, str) else " or ".join(param.envvar or ())
            if advice in _WITHOUT_EFFECT:
                click.echo(f"{variable} is not used. {advice}", err=True)
            elif name in applied:
                given[name] = value
            elif value:
                raise BisectError(
                    f"{variable} is set, and inspect-bisect cannot apply it. {advice} "
                    f"To run without it, put {variable}= before the command."
                )
    return given

"""The options that commands share."""

import functools
from collections import Counter
from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from ..amounts import AMOUNTS, MEASURES, SCORE
from ..errors import BisectError
from ..settings import Limits
from . import inspect_options
from .defaults import config_defaults
from .progress import VERBOSE

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
DOLLARS = click.FloatRange(0, min_open=True)
COUNT = click.IntRange(min=1)
_GENERATE = ("temperature", "max_tokens", "max_connections", "max_retries", "timeout", "attempt_timeout")


# An option that is under none of these headings is listed after the first, as the command's own.
_HEADINGS = {
    "Everyday options": "task command model task_args prompts paths limit plan max_calls max_cost dir as_json "
    "markdown verbose",
    "Model options": f"model_base_url model_args model_roles {' '.join(_GENERATE)} token_budget jobs",
    "Cases and scores": "measure cap slices cases scorer key score_range "
    "lower_is_better lower_is_better_for higher_is_better",
    "Statistics": "alpha min_drop seed store",
    "Reading the change": "split_moves checkout outputs",
}
_FEW_OPTIONS = 8
_BORROWED = "inspect_bisect.borrowed_options"
_ONE_VALUE_A_NAME = ("-T", "-M", "-S", "--model-role", "--score-range")
_MORE_OPTIONS = (
    "The other options of `inspect eval` that shape a request or a sample work too, such as --reasoning-effort, "
    "--token-limit and --sandbox. So do their INSPECT_EVAL_ variables. Inspect's --seed is --model-seed here."
)


class _Subcommand(click.Command):
    """Takes its defaults from the project's config, and lists a long set of options under headings."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *ctx.meta.get(_BORROWED, ())]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        wants_help = bool(set(ctx.help_option_names) & set(args))
        runs_an_eval = self._runs_an_eval and not wants_help
        try:
            parsed, _, order = self.make_parser(ctx).parse_args(list(args))
        except click.NoSuchOption:
            ctx.meta[_BORROWED] = inspect_options.borrowed(self.params) if runs_an_eval else []
            parsed, _, order = self.make_parser(ctx).parse_args(list(args))
        _warn_of_repeats(order, parsed)
        given = {name: value for name, value in parsed.items() if isinstance(value, str | bool)}
        given |= {"prompts": parsed["prompts"]} if isinstance(parsed.get("prompts"), list) else {}
        defaults = {} if wants_help else config_defaults(ctx, given)
        tables = {name: defaults.pop(name) for name, value in list(defaults.items()) if isinstance(value, dict)}
        ctx.default_map = defaults
        if runs_an_eval:
            from ..runners.choice import read_dotenv

            needs_inspect = not given.get("command", defaults.get("command"))
            read_dotenv(needs_inspect)  # Options take their defaults from it.
            if needs_inspect:
                ctx.meta[_BORROWED] = inspect_options.borrowed(self.params)
        rest = super().parse_args(ctx, args)
        for name, table in tables.items():  # -T adds to the config's task arguments, and so do its like.
            ctx.params[name] = table | ctx.params[name]
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        rows = {option.name: row for option in options if (row := option.get_help_record(ctx))}
        if len(rows) <= _FEW_OPTIONS:
            return super().format_options(ctx, formatter)
        everyday, *others = [
            (heading, [rows.pop(name) for name in names.split() if name in rows])
            for heading, names in _HEADINGS.items()
        ]
        for heading, listed in (everyday, (f"Options of {self.name}", list(rows.values())), *others):
            if listed:
                with formatter.section(heading):
                    formatter.write_dl(listed)
        if self._runs_an_eval:
            formatter.write_paragraph()
            formatter.write_text(_MORE_OPTIONS)
        return None

    @property
    def _runs_an_eval(self) -> bool:
        return any(param.name == "task_args" for param in self.params)


def _warn_of_repeats(order: list[click.Parameter], parsed: dict[str, Any]) -> None:
    for param, times in Counter(order).items():
        if times == 1 or not isinstance(param, click.Option) or param.is_flag:
            continue
        value, flag = parsed[str(param.name)], param.opts[0]
        if not param.multiple:
            click.echo(f"Warning: {flag} is given {times} times. Only the last one is used.", err=True)
        elif flag in _ONE_VALUE_A_NAME:
            names = Counter(text.partition("=")[0] if "=" in text else "" for text in value)
            for name in (name for name, count in names.items() if count > 1):
                what = f"{flag} {name}".strip()
                click.echo(f"Warning: {what} is given {names[name]} times. Only the last one is used.", err=True)


def command(function: Callable[..., Any]) -> click.Command:
    return click.command(cls=_Subcommand)(function)


def stack(*decorators: Decorator) -> Decorator:
    """Several options as one, listed by `--help` in this order."""
    return lambda command: functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def _limit(ctx: click.Context, param: click.Parameter, text: str | None) -> int | tuple[int, int] | None:
    if text is None:
        return None
    first, dash, last = text.partition("-")
    return (COUNT(first, param, ctx) - 1, COUNT(last, param, ctx)) if dash else COUNT(first, param, ctx)


def _score_ranges(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> list[tuple[str, Any]]:
    """Each range with the name of its scorer, which is empty for all."""
    ranges = []
    for name, _, text in (text.rpartition("=") for text in texts):
        low, comma, high = text.partition(",")
        if not comma:
            raise click.BadParameter("give the lowest and the highest score, as in 1,5")
        ranges.append((name, (click.FLOAT(low, param, ctx), click.FLOAT(high, param, ctx))))
    return ranges


def _one_or_more(ctx: click.Context, param: click.Parameter, names: tuple[str, ...]) -> str | list[str] | None:
    return list(names) if len(names) > 1 else next(iter(names), None)


def _assignments(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    """Read `NAME=VALUE` exactly as `inspect eval` does."""
    if not texts:
        return {}
    import yaml

    from ..runners.inspect.private import parse_cli_args

    if lone := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f"{lone[0]!r} is not NAME=VALUE")
    try:
        return parse_cli_args(texts)
    except yaml.YAMLError as error:
        raise BisectError(f"A value of {param.opts[0]} is not valid YAML. Put it in double quotes. {error}") from error


def _ids(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return [name.strip() for text in texts for name in text.split(",")]


def _as_in_inspect(flag: str, *names: str, **attributes: Any) -> Decorator:
    """An option that `inspect eval` has too, with the environment variable that sets it there."""
    variable = {"-T": "task-args", "-M": "model-args"}.get(flag, flag[2:]).upper().replace("-", "_")
    return click.option(flag, *names, envvar=f"INSPECT_EVAL_{variable}", **attributes)


as_json = stack(
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else."),
    click.option(
        "--verbose",
        is_flag=True,
        expose_value=False,
        callback=lambda ctx, _, value: ctx.meta.update({VERBOSE: value}),
        help="Print the report's details, and every step of the progress.",
    ),
)
formats = stack(as_json, click.option("--markdown", is_flag=True, help="Print Markdown, as for a pull request."))
alpha = click.option(
    "--alpha",
    type=SHARE,
    default=Limits.alpha,
    show_default=True,
    help="The chance of a wrong answer that you accept, for the whole command.",
)
min_drop = click.option(
    "--min-drop",
    type=SHARE,
    default=Limits.min_drop,
    show_default=True,
    help="The smallest drop that matters, as a share of the score range. With --measure, of the good prompt's mean.",
)
measure = click.option(
    "--measure",
    type=click.Choice(MEASURES),
    default=SCORE,
    show_default=True,
    metavar="NAME",
    help=f"What to aim at: {', '.join(MEASURES)}.",
)
capped_measure = stack(
    measure,
    click.option(
        "--cap",
        type=click.FloatRange(0, min_open=True),
        metavar="AMOUNT",
        help="With --measure, the most that one call counts as.  [default: set from the first calls]",
    ),
)
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Sets the choice and order of trials."
)


class _Share(click.FloatRange):
    """A share, written as 0.25 or as 25%."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and value.endswith("%"):
            value = click.FLOAT(value[:-1], param, ctx) / 100
        return super().convert(value, param, ctx)


def _growth_limits(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    pairs = [text.partition("=") for text in texts]
    if not all(name in AMOUNTS and share for name, _, share in pairs):
        raise click.BadParameter(f"give MEASURE=SHARE, as in cost=10%. The measures are {', '.join(AMOUNTS)}")
    return {name: _Share(0).convert(share, param, ctx) for name, _, share in pairs}


search = stack(
    click.option("--regressed", is_flag=True, help="Search on the cases that got worse, even if the mean held."),
    click.option("--narrow/--no-narrow", default=True, help="Narrow a large culprit down to its parts.  [default: on]"),
    click.option(
        "--good-model", metavar="PROVIDER/MODEL", help="The model that GOOD was scored on, if that changed too."
    ),
    click.option("--bad-model", metavar="PROVIDER/MODEL", help="The model that BAD was scored on."),
)
gate = stack(
    alpha,
    min_drop,
    click.option(
        "--min-change",
        type=click.FloatRange(0, 1, min_open=True),
        default=Limits.min_change,
        show_default=True,
        help="The least change of a case that is a win or a loss, as a share of the score range.",
    ),
    click.option(
        "--max-regression-rate",
        type=_Share(0, 1),
        default=f"{Limits.max_regression_rate:.0%}",
        show_default=True,
        metavar="SHARE",
        help="The share of cases that may regress. Under 100 cases, 1% allows none.",
    ),
    click.option("--must-hold", multiple=True, metavar="KEY=VALUE", help="A slice in which no case may regress."),
    click.option(
        "--max-token-growth", type=_Share(0), metavar="SHARE", help="How far output tokens may grow, as in 25%."
    ),
    click.option(
        "--max-growth",
        multiple=True,
        metavar="MEASURE=SHARE",
        callback=_growth_limits,
        help="How far another measure may grow, as in cost=10% or turns=50%.",
    ),
    click.option("--require-improvement", is_flag=True, help="Pass only on a confirmed gain."),
    seed,
)
everyday_gate = stack(
    gate,
    click.option("--accept", multiple=True, metavar="ID", help="A case whose loss you accept, for this change only."),
    click.option(
        "--quick", is_flag=True, help="Run the candidate about once. It catches only cases that break outright."
    ),
)
plan = click.option("--plan", is_flag=True, help="Print the likely price, and call no model.")

reading = stack(
    click.option("--prompt", "prompts", multiple=True, metavar="PATH", help="With two revisions, where the prompt is."),
    click.option(
        "--path", "paths", multiple=True, metavar="PATH", help="With two revisions, leave out all other files."
    ),
    click.option("--split-moves", is_flag=True, help="Give a move's deletion and insertion as two hunks."),
)
change = stack(click.argument("good"), click.argument("bad"), reading)
outputs = click.option("--outputs", metavar="LOG", help="If a grader's prompt changed, a log whose outputs to grade.")
checkout = click.option("--checkout", is_flag=True, help="Always run in scratch trees.")

_evaluation = stack(
    click.option("--task", metavar="TASK", help="Anything `inspect eval` accepts, or a promptfoo config."),
    click.option("--command", metavar="LINE", help="In place of --task, a command that runs your own eval."),
    click.option("--jobs", type=COUNT, default=1, help="With --command, the variants to run at once.  [default: 1]"),
    _as_in_inspect(
        "-T", "task_args", multiple=True, metavar="NAME=VALUE", callback=_assignments, help="A task argument."
    ),
    click.option("--model", metavar="PROVIDER/MODEL", help="The model under test."),
    click.option("--model-base-url", metavar="URL", help="Where the model's API is."),
    _as_in_inspect(
        "-M", "model_args", multiple=True, metavar="NAME=VALUE", callback=_assignments, help="A provider argument."
    ),
    _as_in_inspect(
        "--model-role",
        "model_roles",
        multiple=True,
        metavar="ROLE=MODEL",
        callback=_assignments,
        help="A model for a role, such as grader.",
    ),
    _as_in_inspect("--temperature", type=float, help="The sampling temperature."),
    _as_in_inspect("--max-tokens", type=COUNT, help="The most tokens in one answer."),
    _as_in_inspect("--max-connections", type=COUNT, help="The most requests at once."),
    _as_in_inspect(
        "--max-retries",
        type=click.IntRange(min=0),
        help="Retries of a failed request.  [default: 3, or 10 at a rate limit]",
    ),
    _as_in_inspect(
        "--timeout",
        type=COUNT,
        metavar="SECONDS",
        help="The time for a request with its retries, or for a command's result.",
    ),
    _as_in_inspect(
        "--attempt-timeout",
        type=COUNT,
        metavar="SECONDS",
        help="The time for one attempt at a request.  [default: 300]",
    ),
    click.option("--limit", metavar="N|FIRST-LAST", callback=_limit, help="Use only the first N cases, or a range."),
    click.option("--slice", "slices", multiple=True, metavar="KEY=VALUE", help="Use only cases with this metadata."),
    click.option("--cases", multiple=True, metavar="ID,ID", callback=_ids, help="Use only these cases."),
    click.option(
        "--scorer",
        multiple=True,
        metavar="NAME",
        callback=_one_or_more,
        help="The scorer to aim at, if the task has several. The gate checks all, or each that you name.",
    ),
    click.option(
        "--key",
        multiple=True,
        metavar="[SCORER=]KEY",
        callback=_one_or_more,
        help="The entry to aim at, if scores are dictionaries. The gate takes several.",
    ),
    click.option(
        "--score-range",
        multiple=True,
        metavar="[SCORER=]LOW,HIGH",
        callback=_score_ranges,
        help="The range of the scores.  [default: 0,1]",
    ),
    click.option("--lower-is-better", is_flag=True, help="A rise in the score is the regression."),
    click.option(
        "--higher-is-better", is_flag=True, help="A drop is the regression, though a score's name suggests otherwise."
    ),
    click.option(
        "--lower-is-better-for",
        multiple=True,
        metavar="SCORER",
        help="A rise is the regression, for one scorer of several.",
    ),
    click.option("--max-calls", type=COUNT, help="The budget, over all resumes.  [default: 10,000 plus 10 a case]"),
    click.option("--max-cost", type=DOLLARS, metavar="DOLLARS", help="A budget in dollars, for all models together."),
    click.option("--token-budget", type=COUNT, help="A budget in tokens of the model under test."),
    click.option("--store/--no-store", default=True, help="Steer by the project's earlier scores.  [default: on]"),
    click.option("--dir", metavar="DIR", help="The run's folder. Name an earlier one to resume it."),
)


def evaluation(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of `Settings`. The command gets them as the keyword arguments that its function takes."""

    @functools.wraps(function)
    def with_settings(**options: Any) -> Any:
        from ..change.sources.logs import is_log

        ctx, from_logs = click.get_current_context(), is_log(options.get("good") or "")
        from_environment = not (from_logs or options["command"])
        if not from_environment:
            # Two logs say how their evals were run, which today's environment must not paper over. So does a command.
            source = ctx.get_parameter_source
            options = {name: value for name, value in options.items() if source(name) != ParameterSource.ENVIRONMENT}
        generate = {name: value for name in _GENERATE if (value := options.pop(name, None)) is not None}
        ranges = dict(options["score_range"])
        options |= {"generate": generate, "score_range": ranges.pop("", (0.0, 1.0)), "score_ranges": ranges}
        return function(**inspect_options.apply(ctx, options, from_environment))

    return _evaluation(with_settings)

"""The command lines that a result offers. Secrets are left to the environment."""

from ..amounts import SCORE
from ..change.change import Change
from ..evals.flags import flags, inspect_options
from ..evals.records import EvalChoice
from ..results import Command
from ..settings import DELIVERY_SETTINGS, Limits, Settings


def suggest(label: str, command: str, names: tuple[str, str], settings: Settings, *extra: str) -> Command:
    """Another command on the same change and the same eval."""
    options: dict[str, object] = {
        "path": settings.paths,
        "split_moves": settings.split_moves,
        "checkout": settings.checkout,
    }
    options["outputs"] = settings.outputs
    options |= {} if settings.measure == SCORE else {"measure": settings.measure, "cap": settings.cap}
    return Command(
        label=label, words=["inspect-bisect", command, *names, *flags(options), *eval_words(settings), *extra]
    )


def eval_words(settings: Settings) -> list[str]:
    """The options that choose the eval, its cases and its score."""
    ranges = {f"{name}=": limits for name, limits in settings.score_ranges.items()}
    ranges |= {} if tuple(settings.score_range) == (0, 1) else {"": settings.score_range}
    generate = {"model_seed" if name == "seed" else name: value for name, value in settings.generate.items()}
    options = {
        "task": settings.task,
        "-T": settings.task_args,
        "model": settings.model,
        "model_base_url": settings.model_base_url,
        **inspect_options(generate, settings.eval_options),
        "limit": _limit(settings),
        "cases": ",".join(map(str, settings.cases)) or None,
        "scorer": settings.scorer,
        "key": settings.key,
        "score_range": [f"{name}{low:g},{high:g}" for name, (low, high) in ranges.items()],
        "-M": settings.model_args,
        "model_role": settings.model_roles,
        "slice": settings.slices,
        "lower_is_better": settings.lower_is_better,
        "lower_is_better_for": settings.lower_is_better_for,
    }
    return flags(options)


def limit_words(limits: Limits) -> list[str]:
    return flags({name: value for name, value in vars(limits).items() if value != getattr(Limits(), name)})


def replay_command(change: Change, hunks: str, choice: EvalChoice, settings: Settings) -> Command:
    """The `inspect eval` command that runs one subset."""
    optional = {
        "task_args": choice.task_args,
        "path": list(settings.paths),
        "split_moves": settings.split_moves,
        "checkout": settings.checkout,
        "sent_later": change.versions.sent_later and not change.versions.logs,
    }
    generate = {name: value for name, value in choice.model.generate.items() if name not in DELIVERY_SETTINGS}
    arguments = {"task": choice.task, "good": change.names[0], "bad": change.names[1], "hunks": hunks}
    options = {
        "-T": arguments | {name: value for name, value in optional.items() if value},
        "model": choice.model.name,
        "model_base_url": choice.model.base_url,
        **inspect_options(generate, choice.options),
        "limit": _limit(settings),
        "-M": choice.model.args,
        "model_role": choice.roles,
    }
    return Command(label="Replay", words=["inspect", "eval", "inspect_bisect/variant", *flags(options)])


def _limit(settings: Settings) -> str | int | None:
    return f"{settings.limit[0] + 1}-{settings.limit[1]}" if isinstance(settings.limit, tuple) else settings.limit

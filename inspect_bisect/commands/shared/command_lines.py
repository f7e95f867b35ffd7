"""The command lines that a result offers. Secrets are left to the environment."""

from collections.abc import Collection
from dataclasses import replace

from ...amounts import SCORE
from ...change.hunks import format_subset
from ...experiment.experiment import Experiment
from ...results import Command
from ...runners.inspect.flags import flags, inspect_options
from ...settings import DELIVERY_SETTINGS, Limits, Settings
from .active_run import ActiveRun


def suggest(label: str, command: str, names: tuple[str, str], settings: Settings, *extra: str) -> Command:
    """Another command on the same change and the same eval."""
    options: dict[str, object] = {
        "prompt": settings.prompts,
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
        "command": settings.command,
        "jobs": settings.jobs if settings.jobs > 1 else None,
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
        "higher_is_better": settings.higher_is_better,
        "lower_is_better_for": settings.lower_is_better_for,
    }
    return flags(options)


def limit_words(limits: Limits) -> list[str]:
    return flags({name: value for name, value in vars(limits).items() if value != getattr(Limits(), name)})


def other_measure(active: ActiveRun, in_same_folder: bool) -> list[Command]:
    """A `run` aimed at another measure that got worse. That a longer prompt takes more input is no riddle."""
    change = active.change
    move = next((each for each in active.moved_measures() if each.worse and each.measure != "input_tokens"), None)
    if not move or (change.model_hunk and not change.versions.logs):  # `suggest` knows no --good-model.
        return []
    words = [] if move.measure == SCORE else ["--min-drop", "0.1"]
    words += ["--dir", str(active.folder)] if in_same_folder else []
    aimed = replace(active.settings, measure=move.measure, cap=None)
    return [suggest("Other measure", "run", change.names, aimed, *words)]


def replay_commands(experiment: Experiment, reverted: Collection[int] = ()) -> list[Command]:
    """The `inspect eval` command that runs the bad side without some hunks, if there is one."""
    change, settings, kept = experiment.change, experiment.settings, experiment.change.all - {*reverted}
    # There the hunks are those that `hunks` lists, and a grader's prompt cannot be swapped.
    listed = change.hunks_in(change.versions.named or change.file_names) - change.files.keys()
    if experiment.regrades or experiment.choice.is_command or {*reverted} - listed - change.settings.keys():
        return []
    hunks = format_subset(kept & (listed | change.tool_hunks)) if reverted else "all"
    choice = experiment.choice.under(change.variant(kept))
    optional = {
        "task_args": choice.task_args,
        "path": list(settings.paths),
        "prompt_files": list(settings.prompts) if change.versions.is_whole_revisions else None,
        "split_moves": settings.split_moves,
        "checkout": experiment.in_scratch_trees,
        "sent_later": experiment.sent_later and not change.versions.logs,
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
    return [Command(label="Replay", words=["inspect", "eval", "inspect_bisect/variant", *flags(options)])]


def _limit(settings: Settings) -> str | int | None:
    return f"{settings.limit[0] + 1}-{settings.limit[1]}" if isinstance(settings.limit, tuple) else settings.limit

"""The tasks that run another task under a subset of hunks."""

from typing import Any

from inspect_ai import Task
from inspect_ai import task as register_task


@register_task
def variant(
    task: str,
    good: str,
    bad: str,
    hunks: Any = "all",
    task_args: dict[str, Any] | None = None,
    path: str | list[str] | None = None,
    prompt_files: str | list[str] | None = None,
    split_moves: bool = False,
    checkout: bool = False,
    sent_later: bool = False,
    **more_task_args: Any,
) -> Task:
    """Run an existing task, with its own dataset, solvers and scorers, under a subset of a change's hunks.

    Args:
        task: Anything `inspect eval` accepts, or a promptfoo config.
        good: The version that works: a file, folder, `REV:path`, git revision or log.
        bad: The version under suspicion.
        hunks: The hunks to apply, such as `3`, `1,3`, `1-8`, `all,-7`, `none` or `all`.
        task_args: Arguments for `task` whose names clash with these.
        path: With two revisions, the only files or folders whose changes are hunks.
        prompt_files: With two revisions, the files or folders that hold the prompt, as `--prompt` gives them.
        split_moves: Number the hunks as `--split-moves` does.
        checkout: Run in a scratch tree even where a swap would do.
        sent_later: The prompt is in no first request, so a sample that is never sent it is no error.
        **more_task_args: Arguments for `task`.
    """
    from ..experiment.variant_task import variant_task
    from ..settings import Settings

    settings = Settings(
        task=_as_typed(task),
        task_args=(task_args or {}) | more_task_args,
        paths=[path] if isinstance(path, str) else path or [],
        prompts=[prompt_files] if isinstance(prompt_files, str) else prompt_files or [],
        split_moves=split_moves,
        checkout=checkout,
    )
    return variant_task(_as_typed(good), _as_typed(bad), hunks, settings, sent_later)


def _as_typed(value: Any) -> str:
    """`-T` splits a text at its commas."""
    return ",".join(value) if isinstance(value, list) else str(value)

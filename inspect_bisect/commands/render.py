"""`render`: the prompt with just some hunks applied."""

from collections.abc import Sequence

from ..change.change import read_change
from ..change.sources import read_versions


def render(
    good: str,
    bad: str,
    hunks: object = "all",
    *,
    paths: Sequence[str] = (),
    prompts: Sequence[str] = (),
    split_moves: bool = False,
) -> dict[str, str]:
    """The text of each file with just some hunks applied.

    Args:
        good: As for `list_hunks`.
        bad: As for `list_hunks`.
        hunks: Such as `"1-3,7"`, `[1, 3]`, `"none"`, `"all"` or `"all,-7"`.
        paths: As for `list_hunks`.
        prompts: As for `list_hunks`.
        split_moves: As for `list_hunks`.
    """
    change = read_change(good, bad, paths, split_moves, prompts=prompts)
    variant, provider = change.variant(change.parse_subset(hunks)), change.versions.provider
    if not variant.hunks and not change.versions.logs and change.versions.findings:
        return dict(
            read_versions(*change.names, paths=paths, prompts=prompts).good
        )  # Without the tests that a config gained.
    if provider and provider.file:
        return {
            **variant.files,
            provider.file: provider.written(variant.files[provider.file], variant.provider_changes),
        }
    return dict(variant.files)

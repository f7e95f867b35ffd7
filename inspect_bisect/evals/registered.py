"""The model and settings that a registry's versions of a prompt bring with them."""

from ..change.change import MODEL, Change, SettingHunk
from ..change.registries import RegisteredPrompt
from ..change.variant import ModelChoice
from ..errors import BisectError


def registered_model(prompt: RegisteredPrompt, given: ModelChoice) -> ModelChoice:
    """A version's model and settings, with what the user gave on top. Inspect cannot use a name with no provider."""
    name = given.name or (prompt.model if "/" in (prompt.model or "") else None)
    return given.model_copy(update={"name": name, "generate": prompt.generate | given.generate})


def open_settings(change: Change, chosen: ModelChoice, given: ModelChoice) -> tuple[list[SettingHunk], list[str]]:
    """The versions' setting hunks that the user's options leave open, and a note on each of the others."""
    hunks, notes = [], []
    for hunk in change.settings.values():
        name = hunk.name.removeprefix("generate.")
        if hunk.name == MODEL and (before := _good_model(hunk.before.name, hunk.after.name, chosen.name)):
            hunks.append(SettingHunk(MODEL, chosen.model_copy(update={"name": before}), chosen))
        elif hunk.name == MODEL or name in given.generate:
            notes.append(f"The two versions differ in {name}, but your option sets it for both. That is not tested.")
        else:
            hunks.append(hunk)
    return hunks, notes


def _good_model(good: str, bad: str, chosen: str | None) -> str | None:
    """Inspect's name for the good version's model. None if the chosen model is not the bad version's."""
    if chosen is None:
        raise BisectError(
            f"The versions use the models {good} and {bad}, but do not say of which provider. "
            f"Pass --model PROVIDER/{bad}, and the same provider is used for both."
        )
    (good_provider, _, good_name), (bad_provider, _, bad_name) = good.rpartition("/"), bad.rpartition("/")
    if not chosen.endswith(f"/{bad_name}"):
        return None
    return chosen.removesuffix(bad_name) + good_name if good_provider in ("", bad_provider) else good

"""Everything that differs between GOOD and BAD, as numbered hunks."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import BisectError
from ..store.redaction import masked
from .hunks import Hunk, HunkId, Subset, TextChange, format_subset, split_change
from .hunks.subsets import parse_subset
from .registries import RegisteredPrompt, pin
from .sources import Versions, read_prompt, read_versions
from .sources.eval_settings import OWN_CONFIG, configured_changes, logged_changes
from .sources.places import locate
from .sources.project import ProjectFiles
from .sources.promptfoo import ProviderChange, set_provider_apart, share_added_tests
from .sources.provider_tools import tool_settings
from .sources.tool_edits import TOOLS
from .variant import ModelChoice, Variant

MODEL = "model"


@dataclass(frozen=True)
class SettingHunk:
    """A setting that differs. The eval is set up with `after`, and a variant without this hunk gets `before`.

    Attributes:
        name: `model`, whose values are each a `ModelChoice`, or a name as in `Variant.settings`.
    """

    name: str
    before: Any
    after: Any

    def shown(self, number: int, file: str) -> Hunk:
        """The hunk as users see it. It has no line, and its heading is the setting's name."""
        if (name := self.name.removeprefix("provider.")).startswith(TOOLS):  # A parameter may well be named `key`.
            return Hunk(number, "setting", file, 0, name, _shown(self.before), _shown(self.after), (), ())
        before, after = (_shown(masked(self.name, value)) for value in (self.before, self.after))
        return Hunk(number, "setting", file, 0, self.name.rpartition(".")[2], before, after, (), ())


class Change:
    """The hunks between two sides: edits of text, numbered from 1, and then edits of settings.

    Attributes:
        names: GOOD and BAD as the user gave them.
        versions: What was read from those, and where from.
        text: The hunks of text.
        settings: The setting hunks, by number.
        all: The numbers of all hunks.
        good: The variant with no hunk.
        bad: The variant with every hunk.
    """

    def __init__(
        self, names: tuple[str, str], versions: Versions, text: TextChange, settings: Sequence[SettingHunk] = ()
    ) -> None:
        self.names, self.versions, self.text = names, versions, text
        self.settings = dict(enumerate(settings, len(text.hunks) + 1))
        self.all = text.all | set(self.settings)
        self._variants: dict[Subset, Variant] = {}
        self.good, self.bad = self.variant(()), self.variant(self.all)

    @property
    def hunks(self) -> list[Hunk]:
        """The hunks of text, and then those of settings."""
        return [*self.text.hunks, *(hunk.shown(number, self.names[1]) for number, hunk in self.settings.items())]

    @property
    def notes(self) -> list[str]:
        """What the user should know about how the two sides were read."""
        versions = self.versions
        references = dict.fromkeys(prompt.reference for prompt in versions.registered if prompt)
        return [
            *(f"{each.prompt}@{each.alias} is pinned to version {each.number}." for each in references if each.alias),
            *(f"{was} was renamed to {now}, and is compared under that name." for now, was in versions.renamed.items()),
            *versions.notes,
            *self.text.warnings,
        ]

    @property
    def model_hunk(self) -> int | None:
        """The number of the hunk that changes the model."""
        return next((number for number, hunk in self.settings.items() if hunk.name == MODEL), None)

    @property
    def tool_hunks(self) -> frozenset[int]:
        """The numbers of the setting hunks that the swap delivers. They come before the other settings."""
        return frozenset(number for number, hunk in self.settings.items() if hunk.name.startswith(TOOLS))

    @property
    def digest(self) -> str:
        """Names the change of text, however the two versions were given."""
        good, bad = self.text.good, self.text.bad
        texts = [(good.get(name), bad.get(name)) for name in sorted({*good, *bad}) if good.get(name) != bad.get(name)]
        hunks = [(hunk.line, hunk.before, hunk.after) for hunk in self.text.hunks]
        return hashlib.sha256(json.dumps([texts, hunks]).encode()).hexdigest()[:16]

    def place_of(self, hunk: Hunk) -> tuple[str, int]:
        """A hunk's file and line. For a prompt recovered from logs, that is where the project has its text."""
        if (logs := self.versions.logs) and hunk.file in self.text.bad:
            task = json.dumps([logs.bad.task, [step.params for step in logs.bad.log.plan.steps]], default=str)
            if place := self._project.place_of(hunk, self.text.bad[hunk.file], task):
                return place
        return hunk.file, hunk.line

    @cached_property
    def _project(self) -> ProjectFiles:
        return ProjectFiles(self.versions.root)

    def parse_subset(self, spec: object) -> Subset:
        """Read a subset such as "1-3,7" or "all,-7". It may name setting hunks too."""

        def parts_of(number: int) -> list[HunkId]:
            return [] if number in self.settings else [part.id for part in self.text.parts(number)]

        return parse_subset(spec, len(self.all), parts_of)

    def with_settings(self, settings: Sequence[SettingHunk]) -> "Change":
        return Change(self.names, self.versions, self.text, settings)

    def variant(self, hunks: Iterable[HunkId]) -> Variant:
        """The good side with just these hunks, or parts of hunks, applied."""
        subset = frozenset(hunks)
        if subset not in self._variants:
            of_text = subset - set(self.settings)
            reverted = {hunk.name: hunk.before for number, hunk in self.settings.items() if number not in subset}
            # The key has no setting hunk's number in it, so commands that number them differently share draws.
            setup = f"without {','.join(map(self._in_keys, reverted))}" if reverted else ""
            self._variants[subset] = Variant(
                key=f"{format_subset(of_text)} {setup}".strip(),
                files=self.text.render(of_text),
                model=reverted.pop(MODEL, None),
                settings=reverted,
                setup=setup,
                hunks=subset,
                problem=self.text.problem(of_text),
            )
        return self._variants[subset]

    def subset_of(self, key: str) -> frozenset[int] | None:
        """The whole hunks that a variant's key stands for. None if it is no such subset of this change."""
        spelling, _, reverted = key.partition(" without ")
        if key.startswith("text "):
            return None
        kept = {number for number, hunk in self.settings.items() if self._in_keys(hunk.name) not in reverted.split(",")}
        whole = frozenset(number for number in self.text.parse_subset(spelling) | kept if isinstance(number, int))
        return whole if self.variant(whole).key == key else None

    def _in_keys(self, name: str) -> str:
        """In the first journals, `without model` is the old model together with its old generation settings."""
        has_generate = self.versions.logs and any(hunk.name.startswith("generate.") for hunk in self.settings.values())
        return "model name" if name == MODEL and has_generate else name

    def require_hunks(self) -> None:
        """Refuse two sides that do not differ."""
        if self.all:
            return
        versions = self.versions
        differences = [difference.what for difference in versions.logs.differences] if versions.logs else []
        others = [f"What does differ: {', '.join(differences)}."] if differences else versions.notes
        problem = f"The prompts of {' and '.join(self.names)} are identical. Give two versions that differ."
        raise BisectError(" ".join([problem, *others, *versions.untested]))


def read_change(
    good: str, bad: str, paths: Sequence[str] = (), split_moves: bool = False, *, all_text: bool = False
) -> Change:
    """Read two prompts, folders, git revisions or Inspect logs, and split their difference into hunks.

    In a promptfoo config, the provider gives setting hunks and added tests give none. With `all_text`, their lines are
    hunks like any others.
    """
    names = pin(str(good)), pin(str(bad))
    versions = read_versions(*names, paths=paths)
    if not (all_text or versions.logs or versions.results):
        texts, provider = set_provider_apart(versions.good, versions.bad)
        texts, notes = share_added_tests(texts, versions.bad)
        versions = replace(versions, good=texts, provider=provider, notes=(*versions.notes, *notes))
    settings = _registered_settings(*versions.registered) or _provider_settings(versions.provider)
    if not (settings or all_text or versions.is_rubric):
        versions, settings = _eval_settings(versions)
    return Change(names, versions, split_change(versions.good, versions.bad, split_moves=split_moves), settings)


def read_single(prompt: str) -> Change:
    """A change whose bad side is one prompt, for the commands that run only that."""
    prompt = pin(prompt)
    files, place = read_prompt(prompt), locate(prompt)
    versions = Versions(files, files, place.root, registered=(place.registered, place.registered))
    on_disk = place.root / place.path
    if place.commit and on_disk.exists():
        # The task sends the working tree's version, so the commit's is swapped in for that.
        both = read_versions(str(on_disk), prompt)
        changed = sorted(name for name, _ in both.good.items() ^ both.bad.items())
        if code := [name for name in changed if name.endswith(".py")]:
            raise BisectError(f"{code[0]} is code, and has changed since {prompt}. Check that revision out to run it.")
        versions = both if changed else versions
    if not place.registered:
        versions = replace(versions, longer=_longer_versions(versions.unchanged | versions.good))
    return Change((prompt, prompt), versions, split_change(versions.good, versions.bad))


def _longer_versions(files: dict[str, str]) -> dict[str, dict[str, str]]:
    project = ProjectFiles(Path.cwd())
    return {
        file: {name: text for name, text in project.longer_versions(file, own).items() if name not in files}
        for file, own in files.items()
    }


def _eval_settings(versions: Versions) -> tuple[Versions, list[SettingHunk]]:
    """The setting hunks of two logs, or of the config at two revisions. Its lines are then no hunks of text."""
    if versions.logs:
        tools = [SettingHunk(edit.name, edit.before, edit.after) for edit in versions.recovered.tool_edits]
        return versions, [*tools, *(SettingHunk(*each) for each in logged_changes(versions.logs))]
    file, changes = configured_changes(versions.history) if versions.history else ("", [])
    if changes and file.endswith(OWN_CONFIG):
        good, bad = ({name: side[name] for name in side if name != file} for side in (versions.good, versions.bad))
        notes = tuple(note for note in versions.notes if not note.endswith(f"(outside --path): {file}"))
        versions = replace(versions, good=good, bad=bad, notes=notes)
    return versions, [SettingHunk(*each) for each in changes]


def _registered_settings(good: RegisteredPrompt | None, bad: RegisteredPrompt | None) -> list[SettingHunk]:
    """The model's hunk is last, so that the others keep their numbers where it is left out."""
    if not (good and bad):
        return []
    old, new = good.generate, bad.generate
    names = sorted(name for name in old | new if old.get(name) != new.get(name))
    hunks = [SettingHunk(f"generate.{name}", old.get(name), new.get(name)) for name in names]
    if good.model and bad.model and good.model != bad.model:
        hunks.append(SettingHunk(MODEL, ModelChoice(name=good.model), ModelChoice(name=bad.model)))
    return hunks


def _provider_settings(change: ProviderChange | None) -> list[SettingHunk]:
    if change is None:
        return []
    old, new = ({name: side["config"].get(name) for name in change.settings} for side in (change.good, change.bad))
    if change.changes_api:
        return [
            SettingHunk(
                MODEL, ModelChoice(name=change.good["id"], args=old), ModelChoice(name=change.bad["id"], args=new)
            )
        ]
    tools = tool_settings(old.get("tools"), new.get("tools"))
    values = tools | {name: (old[name], new[name]) for name in change.settings if not (tools and name == "tools")}
    hunks = [SettingHunk(f"provider.{name}", *pair) for name, pair in values.items()]
    if change.good["id"] != change.bad["id"]:
        hunks.append(SettingHunk(MODEL, ModelChoice(name=change.good["id"]), ModelChoice(name=change.bad["id"])))
    return hunks


def _shown(value: Any) -> str:
    if isinstance(value, ModelChoice):
        return value.name or "the task's model"
    return "not set" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

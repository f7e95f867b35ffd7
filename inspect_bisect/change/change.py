"""Everything that differs between GOOD and BAD, as numbered hunks."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from ..config import CONFIG_FILE
from ..errors import BisectError
from ..findings import Finding
from ..store.redaction import masked
from .hunks import Hunk, HunkId, Subset, TextChange, split_change
from .hunks.subsets import parse_subset
from .registries import RegisteredPrompt, pin
from .sources import Versions, read_prompt, read_versions
from .sources.eval_settings import configured_changes, logged_changes
from .sources.ordering import differ
from .sources.places import locate
from .sources.project import ProjectFiles
from .sources.promptfoo import ProviderChange, set_provider_apart, share_added_tests
from .sources.provider_tools import tool_settings
from .sources.tool_edits import TOOLS
from .variant import ModelChoice, Variant

MODEL = "model"
_File = TypeVar("_File")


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
    """The hunks between two sides: edits of text, numbered from 1, then edits of settings, then whole files.

    Attributes:
        names: GOOD and BAD as the user gave them.
        versions: What was read from those, and where from.
        text: The hunks of text.
        settings: The setting hunks, by number.
        files: By number, the name of each changed file that is one hunk as a whole.
        all: The numbers of all hunks.
        good: The variant with no hunk.
        bad: The variant with every hunk.
    """

    def __init__(
        self, names: tuple[str, str], versions: Versions, text: TextChange, settings: Sequence[SettingHunk] = ()
    ) -> None:
        self.names, self.versions, self.text = names, versions, text
        self.settings = dict(enumerate(settings, len(text.hunks) + 1))
        self.files = dict(enumerate(sorted(versions.whole_files), len(text.hunks) + len(settings) + 1))
        self.all = text.all | {*self.settings, *self.files}
        self._variants: dict[Subset, Variant] = {}
        self.good, self.bad = self.variant(()), self.variant(self.all)

    @cached_property
    def hunks(self) -> list[Hunk]:
        settings = (hunk.shown(number, self.names[1]) for number, hunk in self.settings.items())
        files = (Hunk(number, "file", name, 0, None, "", "", (), ()) for number, name in self.files.items())
        return [*self.text.hunks, *settings, *files]

    @property
    def findings(self) -> list[Finding]:
        """What the user should know about how the two sides were read."""
        versions = self.versions
        aliased = [prompt.reference for prompt in versions.registered if prompt and prompt.reference.alias]
        return [
            *(Finding.of("pinned", name=f"{each.prompt}@{each.alias}", version=each.number) for each in aliased),
            *(Finding.of("renamed", old=was, new=now) for now, was in versions.renamed.items()),
            *([Finding.of("outside_path", files=list(versions.outside))] if versions.outside else []),
            *versions.findings,
            *(Finding.of("template_warning", text=text) for text in self.text.warnings),
        ]

    @property
    def file_names(self) -> list[str]:
        """Every changed file."""
        return sorted({*self.text.good, *self.text.bad, *self.files.values()})

    def hunks_in(self, files: Collection[str]) -> frozenset[int]:
        """The hunks that edit any of these files."""
        return frozenset(number for number, own in self._files_by_hunk.items() if any(name in files for name in own))

    def hunks_only_in(self, files: Collection[str]) -> frozenset[int]:
        """The hunks that edit these files and no other."""
        return frozenset(number for number, own in self._files_by_hunk.items() if all(name in files for name in own))

    def files_of(self, hunks: Iterable[int]) -> set[str]:
        """Every file that these hunks edit."""
        return {name for number in hunks for name in self._files_by_hunk.get(number, ())}

    @cached_property
    def _files_by_hunk(self) -> dict[int, set[str]]:
        return {n: self.text.files_of(n) for n in self.text.all} | {n: {name} for n, name in self.files.items()}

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
            return [part.id for part in self.text.parts(number)] if number in self.text.all else []

        return parse_subset(spec, len(self.all), parts_of)

    def with_settings(self, settings: Sequence[SettingHunk]) -> "Change":
        return Change(self.names, self.versions, self.text, settings)

    def variant(self, hunks: Iterable[HunkId]) -> Variant:
        """The good side with just these hunks, or parts of hunks, applied."""
        subset = frozenset(hunks)
        if subset not in self._variants:
            of_text = subset - {*self.settings, *self.files}
            settings = {hunk.name: hunk.before for number, hunk in self.settings.items() if number not in subset}
            files = {name: self.versions.whole_files[name][0] for n, name in self.files.items() if n not in subset}
            variant = Variant.of(self.text.render(of_text), files, settings.pop(MODEL, None), settings)
            self._variants[subset] = replace(variant, hunks=subset, problem=self.text.problem(of_text))
        return self._variants[subset]


def read_change(
    good: str,
    bad: str,
    paths: Sequence[str] = (),
    split_moves: bool = False,
    *,
    prompts: Sequence[str] = (),
    also: Collection[str] = (),
    all_text: bool = False,
) -> Change:
    """Read two prompts, folders, git revisions or Inspect logs, and split their difference into hunks.

    In a promptfoo config, the provider gives setting hunks and added tests give none. With `all_text`, their lines are
    hunks like any others. `read_changes` explains `prompts` and `also`.
    """
    names = pin(str(good)), pin(str(bad))
    versions = read_versions(*names, paths=paths, prompts=prompts, also=also)
    if not (all_text or versions.logs or versions.results):
        texts, provider = set_provider_apart(versions.good, versions.bad)
        texts, findings = share_added_tests(texts, versions.bad)
        versions = replace(versions, good=texts, provider=provider, findings=(*versions.findings, *findings))
    settings = _registered_settings(*versions.registered) or _provider_settings(versions.provider)
    if not (all_text or versions.is_rubric):
        versions, more = _eval_settings(versions)
        settings += more
    text = split_change(versions.good, versions.bad, split_moves=split_moves, last=also)
    return Change(names, versions, text, settings)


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
    if not versions.history:
        return versions, []
    changes, findings = configured_changes(versions.history, versions.renamed)
    good, bad, whole = _but_config(versions.good), _but_config(versions.bad), _but_config(versions.whole_files)
    # A file or a `--path` narrows the question, and leaves out what no hunk can test.
    findings = findings if versions.is_whole_revisions and not versions.outside else []
    outside = [name for name in versions.outside if not (changes and PurePosixPath(name).name == CONFIG_FILE)]
    versions = replace(versions, good=good, bad=bad, whole_files=whole, outside=outside)
    return replace(versions, findings=(*versions.findings, *findings)), [SettingHunk(*each) for each in changes]


def _but_config(files: dict[str, _File]) -> dict[str, _File]:
    return {name: file for name, file in files.items() if PurePosixPath(name).name != CONFIG_FILE}


def _registered_settings(good: RegisteredPrompt | None, bad: RegisteredPrompt | None) -> list[SettingHunk]:
    """The model's hunk is last, so that the others keep their numbers where it is left out."""
    if not (good and bad):
        return []
    old, new = good.generate, bad.generate
    names = sorted(name for name in old | new if differ(old.get(name), new.get(name)))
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

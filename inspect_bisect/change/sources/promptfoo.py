"""What two promptfoo configs, or two files of its results, say of the prompt and of the provider."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ...errors import BisectError
from ...findings import Finding
from ...store.redaction import secrets_in
from ...text_files import BOM, read_text
from .ordering import differ
from .provider_tools import changed_tools
from .tool_edits import TOOLS

_RESULTS_START = re.compile(rb'\W*"evalId"\s*:.*?"results"\s*:\s*\{', re.S)
_REDACTED = "[REDACTED]"
_SCRIPT = re.compile(r".*\.(py|[cm]?[jt]s)(:[\w.]+)?")


@dataclass(frozen=True)
class ProviderChange:
    """A config's only provider on the two sides, each as a mapping with an `id` and a `config`.

    Attributes:
        file: The config's name in the change, if the change holds it.
        blocks: The `providers` entry as each side writes it. The change's good text has the bad side's.
    """

    good: dict[str, Any]
    bad: dict[str, Any]
    file: str | None = None
    blocks: tuple[str, str] = ("", "")

    @property
    def settings(self) -> list[str]:
        """The names of the settings that differ."""
        old, new = self.good["config"], self.bad["config"]
        return sorted(name for name in old | new if differ(old.get(name), new.get(name)))

    @property
    def changes_api(self) -> bool:
        """If so, a setting of one side may mean nothing to the other, so all of them go with the model."""
        old, new = ((each["id"].partition(":")[0], ":responses:" in each["id"]) for each in (self.good, self.bad))
        return old != new

    def written(self, text: str, changes: dict[str, Any]) -> str:
        """The config's text with some of the bad provider's settings changed."""
        provider = changed_provider(self.bad, changes)
        known = [
            block
            for block, side in zip(self.blocks, (self.good, self.bad), strict=True)
            if not _differs(side, provider)
        ]
        key, space = self.blocks[1].partition(":")[0], self.blocks[1].removeprefix(self.blocks[1].rstrip())
        return text.replace(self.blocks[1], known[-1] if known else f"{key}: {json.dumps([provider])}{space}", 1)


def only_provider(config: Any) -> dict[str, Any] | None:
    """A config's provider, if it has just one and that is written out."""
    match config.get("providers") if isinstance(config, dict) else None:
        case str(name) | [str(name)] if not name.startswith("file://"):
            return {"id": name, "config": {}}
        case [{"id": str(), **rest} as provider] if isinstance(rest.get("config") or {}, dict):
            return dict(provider, config=rest.get("config") or {})
    return None


def changed_provider(provider: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A provider with another `id` or other settings. None removes a setting."""
    in_tools = {name: value for name, value in changes.items() if name.startswith(TOOLS)}
    settings = provider["config"] | {name: value for name, value in changes.items() if name not in ("id", *in_tools)}
    if in_tools:
        settings["tools"] = changed_tools(settings["tools"], in_tools)
    config = {name: value for name, value in settings.items() if value is not None}
    return provider | {"id": changes.get("id", provider["id"]), "config": config}


def _differs(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return one["id"] != other["id"] or bool(ProviderChange(one, other).settings)


def provider_change(good: Any, bad: Any) -> ProviderChange | None:
    """How the provider differs between two configs. None unless that is in its id or in settings other than a key."""
    old, new = only_provider(good), only_provider(bad)
    if not (old and new and _differs(old, new)):
        return None
    change = ProviderChange(old, new)
    differing = [{name: side["config"].get(name) for name in change.settings} for side in (old, new)]
    has_key = any("{{" not in secret for secret in secrets_in(differing))
    others = (name for name in old | new if name not in ("id", "label", "config"))
    return None if has_key or any(old.get(name) != new.get(name) for name in others) else change


def set_provider_apart(good: dict[str, str], bad: dict[str, str]) -> tuple[dict[str, str], ProviderChange | None]:
    """The good files with the bad provider in their config, so that it makes no hunk of text, and that change."""
    for name, old, new in _configs(good, bad):
        if (change := provider_change(old, new)) and (blocks := _blocks("providers", good[name], bad[name])):
            return good | {name: good[name].replace(*blocks, 1)}, ProviderChange(change.good, change.bad, name, blocks)
    return good, None


def share_added_tests(good: dict[str, str], bad: dict[str, str]) -> tuple[dict[str, str], list[Finding]]:
    """The good files with the tests that the bad config adds, since a hunk that adds a case cannot be scored."""
    shared, findings = dict(good), []
    for name, old, new in _configs(good, bad):
        before, after = old.get("tests"), new.get("tests")
        is_longer = isinstance(before, list) and isinstance(after, list) and len(after) > len(before)
        if is_longer and all(test in after for test in before) and (blocks := _blocks("tests", good[name], bad[name])):
            shared[name] = good[name].replace(*blocks, 1)
            findings.append(Finding.of("cases_held", files=[name]))
    return shared, findings


def _configs(good: dict[str, str], bad: dict[str, str]) -> Iterator[tuple[str, Any, Any]]:
    """Each file that is a promptfoo config on both sides, with its data on each."""
    for name in sorted(good.keys() & bad.keys()):
        if name.endswith((".yaml", ".yml", ".json")) and "providers" in good[name] and "providers" in bad[name]:
            with suppress(yaml.YAMLError, ValueError, RecursionError):
                sides = yaml.safe_load(good[name]), yaml.safe_load(bad[name])
                if all(
                    isinstance(side, dict) and "providers" in side and side.keys() & {"prompts", "tests"}
                    for side in sides
                ):
                    yield name, *sides


def _blocks(key: str, good: str, bad: str) -> tuple[str, str] | None:
    """A top-level entry as each side writes it, if the bad one can stand in the good one's place."""

    def block(text: str) -> str:
        root: Any = yaml.compose(text)
        name, value = next(pair for pair in root.value if pair[0].value == key)
        return text[name.start_mark.index : value.end_mark.index]

    # An anchor in the entry, or another indentation, can make the new text mean something else.
    with suppress(yaml.YAMLError, StopIteration):
        old, new = block(good.removeprefix(BOM)), block(bad.removeprefix(BOM))
        if yaml.safe_load(good.replace(old, new, 1)) == yaml.safe_load(good) | {key: yaml.safe_load(bad)[key]}:
            return old, new
    return None


def is_result_file(spec: str) -> bool:
    """Whether an argument names a file that `promptfoo eval -o` wrote."""
    path = Path(spec)
    if path.suffix != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_RESULTS_START.match(file.read(1024)))


@dataclass(frozen=True)
class ResultFile:
    """A file of promptfoo's results.

    Attributes:
        columns: A prompt on a provider, for each pair that ran.
        rows: A test in a column, with its output and its score.
    """

    path: Path
    created: str
    written_config: dict[str, Any]
    columns: list[dict[str, Any]]
    rows: list[dict[str, Any]]

    @classmethod
    def read(cls, spec: str) -> "ResultFile":
        try:
            whole = json.loads(read_text(Path(spec)).removeprefix(BOM))
            results = whole["results"]
            found = cls(Path(spec), results["timestamp"], whole["config"], results["prompts"], results["results"])
        except (ValueError, KeyError) as error:
            raise BisectError(f"{spec} is not a whole file of promptfoo's results. Write it again with -o.") from error
        if not found.rows:
            raise BisectError(f"{spec} holds no results. Run `promptfoo eval -o {spec}` again.")
        return found

    @property
    def folder(self) -> Path:
        """Where the files that the config names are. Results from another machine need them in the current folder."""
        recorded = Path(self.written_config.get("basePath") or ".")
        return (recorded if recorded.is_dir() else Path.cwd()).resolve()

    @property
    def prompts(self) -> list[dict[str, Any]]:
        """Each prompt once. `raw` is its template as it was then."""
        return list({(column["label"], column["raw"]): column for column in self.columns}.values())

    @property
    def settings(self) -> dict[str, Any]:
        """The config without the keys that promptfoo blanked, which must come from the environment."""
        return dict(_without_redacted(self.written_config))

    def prompt_of(self, row: dict[str, Any]) -> int:
        column = self.columns[row["promptIdx"]]
        return [(each["label"], each["raw"]) for each in self.prompts].index((column["label"], column["raw"]))

    def config(self) -> dict[str, Any]:
        """The config that ran, with its prompts as they were then."""
        if functions := [each["label"] for each in self.prompts if _SCRIPT.fullmatch(each["label"])]:
            raise BisectError(f"The prompt {functions[0]} in {self.path} is code. Give two git revisions instead.")
        if _REDACTED in json.dumps([self.written_config.get("tests"), self.prompts]):
            raise BisectError(f"promptfoo blanked part of the tests in {self.path}. Name its config with --task.")
        prompts = [{"raw": each["raw"], "config": each.get("config")} for each in self.prompts]
        config = self.settings | {"prompts": prompts}
        for test in config["tests"] if isinstance(config.get("tests"), list) else []:
            if isinstance(test, dict):
                test["description"] = own_description(test)
        return config


def own_description(test: dict[str, Any]) -> Any:
    """promptfoo describes a row of a CSV file by its number, which would move when a row is added."""
    return None if re.fullmatch(r"Row #\d+", str(test.get("description"))) else test.get("description")


def _without_redacted(node: Any) -> Any:
    if isinstance(node, dict):
        kept = {name: value for name, value in node.items() if not (isinstance(value, str) and _REDACTED in value)}
        return {name: _without_redacted(value) for name, value in kept.items()}
    return [_without_redacted(item) for item in node] if isinstance(node, list) else node


def paired_prompts(good: ResultFile, bad: ResultFile) -> list[int]:
    """The positions of the prompts that differ between two files, or of all if none does."""
    old, new = ([each["raw"] for each in side.prompts] for side in (good, bad))
    if len(old) != len(new):
        raise BisectError(
            f"{good.path} ran {len(old)} prompts and {bad.path} ran {len(new)}, so they cannot be paired. "
            "Give the two prompts as files, and the config with --task."
        )
    return [number for number in range(len(new)) if old[number] != new[number]] or list(range(len(new)))


def prompt_files(good: ResultFile, bad: ResultFile) -> tuple[dict[str, str], dict[str, str]]:
    """The two sides' prompts, each under the name of its file where that file still holds it."""
    sides: tuple[dict[str, str], dict[str, str]] = ({}, {})
    for number in paired_prompts(good, bad):
        old, new = good.prompts[number]["raw"], bad.prompts[number]["raw"]
        name, text = f"prompt-{number + 1}.{'json' if new.lstrip().startswith('[') else 'md'}", new
        with suppress(BisectError, OSError, ValueError):
            path = bad.folder / bad.prompts[number]["label"].partition(": ")[0]
            if (on_disk := read_text(path)).strip() == new.strip():
                name, text = path.resolve().relative_to(Path.cwd().resolve()).as_posix(), on_disk
        sides[0][name], sides[1][name] = text.replace(new, old), text
    return sides

"""What one subset of a change, or one proposed fix, runs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from ..digests import digest
from ..settings import DELIVERY_SETTINGS
from ..store.redaction import without_keys
from .hunks import Subset, format_subset

if TYPE_CHECKING:  # The sources import this module.
    from .sources.files import SourceFile


class ModelChoice(BaseModel):
    """A model with its settings. With no name, the task's own model or `INSPECT_EVAL_MODEL`."""

    name: str | None = None
    base_url: str | None = None
    args: dict[str, Any] = {}
    generate: dict[str, Any] = {}

    def identity(self, ignored: Collection[str] = DELIVERY_SETTINGS) -> Any:
        """What shapes its answers. A new API key does not."""
        generate = {name: value for name, value in self.generate.items() if name not in ignored}
        return without_keys({"name": self.name, "url": self.base_url, "args": self.args, "generate": generate})


@dataclass(frozen=True)
class Variant:
    """Files, a model and settings. Two variants are the same if their keys are.

    Attributes:
        key: A digest of its content, which names it in the journal.
        files: The text of each changed file, by name.
        reverted_files: The changed files that were not split into hunks, and that it has as the good side does.
        model: The model to use in place of the model under test.
        settings: Values to use in place of the eval's own, named as in `generate.temperature`, `task_args.shots` or,
            for a promptfoo config, `provider.temperature`. None leaves a setting out. One named `tools.…` is a
            `ToolEdit` that the variant reverts.
        setup: A digest of the model and the settings. It is empty for the eval as the user gave it.
        hunks: The hunks that it applies. None for a text that is no subset of the change.
        problem: Why its files cannot be sent, such as broken JSON.
    """

    key: str
    files: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    reverted_files: Mapping[str, "SourceFile | None"] = field(default_factory=dict, compare=False, repr=False)
    model: ModelChoice | None = field(default=None, compare=False, repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    setup: str = field(default="", compare=False)
    hunks: Subset | None = field(default=None, compare=False)
    problem: str | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls,
        files: Mapping[str, str],
        reverted_files: Mapping[str, "SourceFile | None"],
        model: ModelChoice | None,
        settings: Mapping[str, Any],
    ) -> "Variant":
        """The order of the keys inside a setting counts, since a model fills in a schema's fields in that order."""
        shaping = without_keys([model and model.identity(), dict(sorted(settings.items()))])
        setup = digest(shaping) if model or settings else ""
        blobs = {name: file and [file.sha, file.mode] for name, file in sorted(reverted_files.items())}
        parts = [digest(dict(sorted(files.items()))), digest(blobs) if blobs else "", setup]
        return cls("-".join(filter(None, parts)), files, reverted_files, model, settings, setup)

    @property
    def label(self) -> str:
        """Its subset of hunks, as in `1-3,7`, or else its key."""
        return f"text {self.key}" if self.hunks is None else format_subset(self.hunks)

    @property
    def provider_changes(self) -> dict[str, Any]:
        """The `id` and the settings to use in place of those of a promptfoo config's provider."""
        named = {name.partition(".")[2]: value for name, value in self.settings.items() if name.startswith("provider.")}
        # Inspect's names start as `openai/`, and promptfoo's as `openai:`.
        is_id = self.model and self.model.name and "/" not in self.model.name.partition(":")[0]
        return named | ({"id": self.model.name, **self.model.args} if self.model and is_id else {})

    def with_files(self, files: Mapping[str, str]) -> "Variant":
        """This variant with another text in some files, such as a proposed fix."""
        return Variant.of({**self.files, **files}, self.reverted_files, self.model, self.settings)

"""What one subset of a change, or one proposed fix, runs."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from .hunks import Subset


class ModelChoice(BaseModel):
    """A model with its settings. With no name, the task's own model or `INSPECT_EVAL_MODEL`."""

    name: str | None = None
    base_url: str | None = None
    args: dict[str, Any] = {}
    generate: dict[str, Any] = {}


@dataclass(frozen=True)
class Variant:
    """Files, a model and settings. Two variants are the same if their keys are.

    Attributes:
        key: Names it in the journal, as in `1-3,7` or `none without model`.
        files: The text of each changed file, by name.
        model: The model to use in place of the model under test.
        settings: Values to use in place of the eval's own, named as in `generate.temperature`, `task_args.shots` or,
            for a promptfoo config, `provider.temperature`. None leaves a setting out. One named `tools.…` is a
            `ToolEdit` that the variant reverts.
        setup: Names the model and the settings. It is empty for the eval as the user gave it.
        hunks: The hunks that it applies. None for a text that is no subset of the change.
        problem: Why its files cannot be sent, such as broken JSON.
    """

    key: str
    files: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    model: ModelChoice | None = field(default=None, compare=False, repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    setup: str = field(default="", compare=False)
    hunks: Subset | None = field(default=None, compare=False)
    problem: str | None = field(default=None, compare=False)

    @property
    def provider_changes(self) -> dict[str, Any]:
        """The `id` and the settings to use in place of those of a promptfoo config's provider."""
        named = {name.partition(".")[2]: value for name, value in self.settings.items() if name.startswith("provider.")}
        # Inspect's names start as `openai/`, and promptfoo's as `openai:`.
        is_id = self.model and self.model.name and "/" not in self.model.name.partition(":")[0]
        return named | ({"id": self.model.name, **self.model.args} if self.model and is_id else {})

    def with_files(self, files: Mapping[str, str]) -> "Variant":
        """This variant with another text in some files, such as a proposed fix."""
        files = {**self.files, **files}
        if files == self.files:
            return self
        digest = hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()[:16]
        return replace(self, key=f"text {digest} {self.setup}".strip(), files=files, hunks=None, problem=None)

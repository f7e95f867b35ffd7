"""Find the model that grades an assertion."""

import json
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import Model, get_model, model_roles

from ..code.scripts import is_script
from ..config import Config
from ..problems import Unsupported
from .embeddings import Tool, open_tool, purpose_of
from .endpoints import Endpoint
from .providers import ECHO, Provider, read_providers

ROLE = "grader"
_PURPOSES = ("text", "embedding", "classification", "moderation")


@dataclass
class Graders:
    """Finds who grades: Inspect's grader role if it is bound, else the config's grader, else the model under test."""

    config: Config
    subject: Model = field(repr=False)
    embedding: str | None = None
    _tools: dict[str, Tool] = field(default_factory=dict, repr=False)
    _named: dict[str, Endpoint] = field(default_factory=dict, repr=False)

    def written(self, assertion: dict[str, Any], test: dict[str, Any], purpose: str = "text") -> Any:
        """The provider that the config names for an assertion's `text`, `embedding` or `moderation` calls, if any."""
        usual = self.config.option("commandLineOptions", "grader")
        written = assertion.get("provider") or test["options"].get("provider") or usual
        if isinstance(written, dict) and purpose in written:
            return written[purpose]
        named = written.get("id", next(iter(written), "")) if isinstance(written, dict) else written
        if named in _PURPOSES or not named:
            return None
        # A script may serve any purpose. It is refused, and not replaced by the usual provider.
        return written if is_script(str(named)) or purpose_of(str(named)) == purpose else None

    def find(self, assertion: dict[str, Any], test: dict[str, Any]) -> Endpoint:
        """The grader for an assertion."""
        if ROLE in model_roles():
            return Endpoint(Provider("", ROLE, "", env=self.config.env), get_model(role=ROLE))
        if not (written := self.written(assertion, test)):
            if str(self.subject) == ECHO:
                raise Unsupported(f"{assertion['type']} needs a grader. Give one with --model-role {ROLE}=MODEL.")
            return Endpoint(Provider("", ROLE, "", env=self.config.env), get_model(role=ROLE, default=self.subject))
        if (key := json.dumps(written)) not in self._named:
            provider = read_providers(written, "grader", self.config)[0]
            if not provider.model_name:
                raise Unsupported(f"The grader {provider.label} is not supported. Use --model-role {ROLE}=MODEL.")
            self._named[key] = Endpoint(provider, get_model(role=ROLE, default=provider.connect(self.config)))
        return self._named[key]

    def tool(self, assertion: dict[str, Any], test: dict[str, Any], purpose: str) -> Tool:
        """What embeds or moderates: the task's `embedding` argument, else the config's provider, else OpenAI."""
        given = self.embedding if purpose == "embedding" else None
        written = given or self.written(assertion, test, purpose) or f"openai:{purpose}"
        if (key := json.dumps(written)) not in self._tools:
            self._tools[key] = open_tool(read_providers(written, purpose, self.config)[0], purpose, self.config)
        return self._tools[key]

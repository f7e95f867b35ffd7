"""Find the model that grades an assertion."""

import json
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import Model, get_model, model_roles

from ..config import Config
from ..problems import Unsupported
from .embeddings import Embedder, is_embedding_id, open_embedder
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
    _embedders: dict[str, Embedder] = field(default_factory=dict, repr=False)
    _named: dict[str, Endpoint] = field(default_factory=dict, repr=False)

    def written(self, assertion: dict[str, Any], test: dict[str, Any], purpose: str = "text") -> Any:
        """The provider that the config names for an assertion's `text` or `embedding` calls, if any."""
        usual = self.config.option("commandLineOptions", "grader")
        written = assertion.get("provider") or test["options"].get("provider") or usual
        if isinstance(written, dict) and purpose in written:
            return written[purpose]
        named = written.get("id", next(iter(written), "")) if isinstance(written, dict) else written
        if named in _PURPOSES or not named:
            return None
        return written if is_embedding_id(str(named)) == (purpose == "embedding") else None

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

    def embedder(self, assertion: dict[str, Any], test: dict[str, Any]) -> Embedder:
        """What embeds texts: the task's `embedding` argument, else the config's provider, else promptfoo's default."""
        written = (
            self.embedding or self.written(assertion, test, "embedding") or "openai:embedding:text-embedding-3-large"
        )
        if (key := json.dumps(written)) not in self._embedders:
            self._embedders[key] = open_embedder(read_providers(written, "embedding", self.config)[0], self.config)
        return self._embedders[key]

"""Find the model that grades an assertion."""

import json
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import Model, get_model, model_roles

from ..config import Config
from ..problems import Unsupported
from .endpoints import Endpoint
from .providers import ECHO, Provider, read_providers

ROLE = "grader"


@dataclass
class Graders:
    """Finds who grades: Inspect's grader role if it is bound, else the config's grader, else the model under test."""

    config: Config
    subject: Model = field(repr=False)
    _named: dict[str, Endpoint] = field(default_factory=dict, repr=False)

    def written(self, assertion: dict[str, Any], test: dict[str, Any]) -> Any:
        """The grader that the config names for an assertion, if any."""
        usual = self.config.option("commandLineOptions", "grader")
        written = assertion.get("provider") or test["options"].get("provider") or usual
        is_by_purpose = isinstance(written, dict) and written.keys() & {"text", "embedding", "classification"}
        return written.get("text") if is_by_purpose else written

    def find(self, assertion: dict[str, Any], test: dict[str, Any]) -> Endpoint:
        """The grader for an assertion."""
        if ROLE in model_roles():
            return Endpoint(Provider("", ROLE, ""), get_model(role=ROLE))
        if not (written := self.written(assertion, test)):
            if str(self.subject) == ECHO:
                raise Unsupported(f"{assertion['type']} needs a grader. Give one with --model-role {ROLE}=MODEL.")
            return Endpoint(Provider("", ROLE, ""), get_model(role=ROLE, default=self.subject))
        if (key := json.dumps(written)) not in self._named:
            provider = read_providers(written, "grader", self.config)[0]
            if not provider.model_name:
                raise Unsupported(f"The grader {provider.label} is not supported. Use --model-role {ROLE}=MODEL.")
            self._named[key] = Endpoint(provider, get_model(role=ROLE, default=provider.connect(self.config)))
        return self._named[key]

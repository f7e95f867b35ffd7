"""The work that all of promptfoo's providers share in turning their `config` into a request."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import GenerateConfig
from inspect_ai.tool import ToolChoice, ToolInfo
from pydantic import ValidationError

from ....store.redaction import is_secret_name
from ..code import js
from ..problems import Unsupported
from . import tools
from .bodies import WireFormat

# Read where the model is made or priced, or where its reply is.
READ_ELSEWHERE = frozenset(
    """apiKey apiKeyEnvar apiKeyRequired apiBaseUrl apiHost apiVersion organization region projectId workspaceUrl
    deploymentName modelName omitDefaults cost inputCost outputCost showThinking functionToolCallbacks stream streaming
    anthropic_version anthropicVersion accountId isPayPerToken""".split()  # noqa: SIM905
)
# promptfoo reads each of these for some providers, and passes over it for the others.
COMMON = frozenset(
    """temperature max_tokens max_completion_tokens max_output_tokens maxTokens maxOutputTokens top_p topP top_k topK
    seed stop stop_sequences stopSequences presence_penalty frequency_penalty reasoning reasoning_effort verbosity
    response_format parallel_tool_calls passthrough instructions inferenceConfig""".split()  # noqa: SIM905
)


@dataclass
class Translation:
    """One provider's settings on their way into a request. A setting leaves `left` when it is used.

    Attributes:
        model: Inspect's name for the model that answers.
        api: The API that this model is called through.
        native: Whether that is the API that the settings were written for. With `--model` it may not be.
        config: Values of Inspect's `GenerateConfig`, which suit any model.
        body: Request fields that only the written API takes.
        exact: Request fields that replace Inspect's version of them, or that have no effect on the reply.
        unsent: Schema keywords that will not reach the model.
    """

    left: dict[str, Any]
    env: Mapping[str, str]
    model: str
    api: WireFormat | None
    native: bool
    config: dict[str, Any] = field(default_factory=dict)
    body: dict[str, Any] = field(default_factory=dict)
    exact: dict[str, Any] = field(default_factory=dict)
    tools: list[ToolInfo] = field(default_factory=list)
    tool_choice: ToolChoice | None = None
    unsent: set[str] = field(default_factory=set)

    def take(self, *names: str, variable: str = "", default: Any = None) -> Any:
        """The first of these settings that is written, else the environment variable's number, else the default."""
        if written := [self.left.pop(name) for name in names if name in self.left]:
            return written[0]
        if js.is_number(number := js.parse(self.env.get(variable, ""))):
            return number
        return None if self.left.get("omitDefaults") else default

    def taken(self, names: str) -> dict[str, Any]:
        """Those of the named settings that are written."""
        return {name: self.left.pop(name) for name in names.split() if name in self.left}

    def label(self, names: str) -> None:
        """Send settings that do not change the reply, such as `user`, if the API is the one they were written for."""
        written = self.taken(names)
        self.exact |= written if self.native else {}

    def lack(self, names: str) -> None:
        """Refuse settings that promptfoo would send for this provider, and that we cannot."""
        if written := self.taken(names):
            raise Unsupported(f"These provider settings cannot be sent to {self.model}: {', '.join(written)}.")

    def offer_tools(self) -> None:
        written = tools.written_tools(self.left)
        self.tools = [tools.tool_info(function) for tool in written for function in tools.functions_of(tool)]
        if self.api and self.native:
            self.exact |= {"tools": [tools.in_own_form(tool, self.api) for tool in written]} if written else {}
        elif hosted := [tool.get("type") or ", ".join(tool) for tool in written if not tools.functions_of(tool)]:
            raise Unsupported(f"The tool {hosted[0]} is not supported for {self.model}.")
        else:
            self.unsent.update(*map(tools.unsent_keywords, tools.tool_schemas(self.left).values()))
        self.take("tools", "functions")
        self.tool_choice = tools.tool_choice(self.take("tool_choice", "function_call", "toolChoice"))

    def ask_for_format(self, form: Any, strict: bool | None = None) -> None:
        """Ask for a reply in JSON, as a `response_format` in OpenAI's form does."""
        kind = form.get("type") if isinstance(form, dict) else form
        if kind in (None, "text"):
            return
        if kind not in ("json_object", "json_schema") or not isinstance(form, dict):
            raise Unsupported(f"The response_format {kind} is not supported.")
        inner = {"name": "response_schema"} | form.get("json_schema", form) | ({"strict": strict} if strict else {})
        inner = {key: value for key, value in inner.items() if key != "type"} if kind == "json_schema" else {}
        if self.api == "chat":
            self.exact["response_format"] = {"type": kind} | ({"json_schema": inner} if inner else {})
        elif self.api == "responses":
            self.exact["text"] = {"format": {"type": kind} | inner}
        elif inner:
            self.unsent.update(tools.unsent_keywords(inner.get("schema")))
            schema = {"name": inner["name"], "json_schema": inner.get("schema"), "strict": inner.get("strict")}
            self.config["response_schema"] = schema
        else:
            raise Unsupported(f"The response_format json_object is not supported for {self.model}.")

    def generate_config(self) -> GenerateConfig:
        """Inspect's form of the settings.

        Raises:
            Unsupported: A setting cannot be sent to this model, has a bad value, or would put a secret in the log.
        """
        if unknown := self.left.keys() - READ_ELSEWHERE - COMMON:
            raise Unsupported(f"These provider settings are not supported: {', '.join(sorted(unknown))}.")
        if self.body and not self.native:
            raise Unsupported(
                f"These provider settings cannot be sent to {self.model}: {', '.join(sorted(self.body))}."
            )
        for name, value in ((self.config.get("extra_headers") or {}) | self.body).items():
            if (isinstance(value, str) and is_secret_name(name)) or "{{" in str(value):
                raise Unsupported(f"{name} looks like a secret or has a template in it. It would be logged as written.")
        try:
            return GenerateConfig.model_validate(self.config | {"extra_body": self.body or None})
        except ValidationError as error:
            first = error.errors()[0]
            raise Unsupported(f"The provider setting {first['loc'][0]} has a bad value. {first['msg']}.") from None

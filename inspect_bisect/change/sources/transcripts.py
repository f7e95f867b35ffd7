"""What a logged sample was sent after its first request, with the words that are not the task's own set apart."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ...settings import DELIVERY_SETTINGS
from ...store.redaction import without_secrets
from .requests import Toolset, model_calls, solving_calls, text_parts, toolset
from .samples import input_text

if TYPE_CHECKING:
    from inspect_ai.event import ModelEvent
    from inspect_ai.log import EvalSample
    from inspect_ai.tool import ToolCall, ToolInfo


class LoggedAgent(NamedTuple):
    """Names the same agent in two logs. A bridged agent has no name, so the tools that both logs know count too."""

    name: str
    tools: Toolset


class LaterText(NamedTuple):
    """The text of a message that an agent was sent after the sample's first request.

    Attributes:
        tools: All the tools of that request.
        cue: What came before it: a tool's name, or a role.
        template: The text with a placeholder for each thing that it quotes, such as the model's last reply.
    """

    agent: LoggedAgent
    tools: Toolset
    role: str
    cue: str
    text: str
    template: str


@dataclass
class Transcript:
    """One logged sample.

    Attributes:
        texts: Its later texts, each where it was first sent.
        offers: Each list of tools that an agent was offered after the first request's.
        toolsets: Those of all its requests.
        setups: By agent, each way in which a request's model or settings differed from the first request's.
        calls: The tool calls that were made, by id.
        results: What the tools answered, as templates, by the call's id.
    """

    texts: list[LaterText] = field(default_factory=list)
    offers: list[tuple[LoggedAgent, list["ToolInfo"]]] = field(default_factory=list)
    toolsets: set[Toolset] = field(default_factory=set)
    setups: dict[LoggedAgent, set[str]] = field(default_factory=dict)
    calls: dict[str, "ToolCall"] = field(default_factory=dict)
    results: dict[str, str] = field(default_factory=dict)


def read_transcript(sample: "EvalSample", model: str, shared_tools: Toolset) -> Transcript:
    transcript, first = Transcript(), next(iter(model_calls(sample, model)), None)
    quotable = {input_text(sample).strip(): "input"}
    seen: set[object] = set()
    for name, call in solving_calls(sample):
        if call.role == "grader":
            continue
        tools = toolset(call.tools)
        transcript.toolsets.add(tools)
        agent = LoggedAgent(name, tools & shared_tools)
        if first and call.tools != first.tools and (agent, call.tools) not in transcript.offers:
            transcript.offers.append((agent, call.tools))
        if first:
            transcript.setups.setdefault(agent, set()).update(_setup(call) - _setup(first))
        cue = ""
        for message in call.input:
            # A configured system message, and one that Inspect has merged, get a new id in every request.
            marks = {message.id or object(), (agent, message.role, message.text)}
            is_new = seen.isdisjoint(marks) or message.role == "tool"
            seen |= marks
            if call is first:
                quotable |= {text.strip(): "opening" for text in text_parts(message) if text.strip() not in quotable}
            elif message.role == "tool" and message.tool_call_id not in transcript.results:
                result = message.error.message if message.error else message.text
                transcript.results[message.tool_call_id or ""] = _with_placeholders(result, quotable)
                quotable.setdefault(result.strip(), "result")
            elif is_new and message.role != "tool" and message.source != "generate":
                for text in filter(str.strip, text_parts(message)):
                    template = _with_placeholders(text, quotable)
                    # A bridged agent sends the model's replies back as new messages.
                    if message.role != "assistant" or template == text:
                        transcript.texts.append(LaterText(agent, tools, message.role, cue, text, template))
            cue = message.function if message.role == "tool" and message.function in shared_tools else message.role
        for output in call.output.choices:
            transcript.calls |= {each.id: each for each in output.message.tool_calls or []}
        quotable |= {text.strip(): "reply" for text in _written(call)}
    return transcript


def _setup(call: "ModelEvent") -> set[str]:
    settings = call.config.model_dump(exclude_none=True, exclude={*DELIVERY_SETTINGS, "system_message", "seed"})
    return {f"{name} {value}" for name, value in ({"model": call.model} | without_secrets(settings)).items()}


def _written(call: "ModelEvent") -> Iterator[str]:
    for choice in call.output.choices:
        yield from (choice.message.text, *text_parts(choice.message))
        for tool_call in choice.message.tool_calls or []:
            yield from _values(tool_call.arguments)


def _values(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _values(item)]
    return [str(value)]


def _with_placeholders(text: str, quotable: dict[str, str]) -> str:
    """`quotable` gives the kind of each text that may be quoted, which names its placeholder."""
    quoted = sorted((each for each in quotable if each and each in text), key=len, reverse=True)
    if not quoted:
        return text
    if quoted[0] == text.strip():
        return "{{ case_0 }}"  # The task wrote none of it.
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()

    def placeholder(found: re.Match[str]) -> str:
        if found[0] not in names:
            counts[kind := quotable[found[0]]] += 1
            names[found[0]] = f"{{{{ {kind}_{counts[kind]} }}}}"
        return names[found[0]]

    return re.sub(rf"(?<!\w)(?:{'|'.join(map(re.escape, quoted))})(?!\w)", placeholder, text)

"""From Inspect's reply to the output that promptfoo's provider would hand to the assertions."""

from pathlib import Path
from typing import Any

from inspect_ai.model import ContentReasoning, ModelOutput
from inspect_ai.tool import ToolCall

from ..code import js
from ..code.scripts import call_code
from ..documents import is_file
from .providers import Provider
from .services import RequestRules

# The settings that shape the output. A sample keeps them, with its vars filled in, for the scorer.
SHAPING = ("showThinking", "functionToolCallbacks", "toolConfig")


def to_output(reply: ModelOutput, provider: Provider, settings: dict[str, Any], folder: Path) -> Any:
    """The text, with any reasoning that promptfoo shows. JSON that a schema asked for is parsed."""
    dialect = provider.service.dialect if provider.service else "chat"
    text, calls = reply.completion, reply.message.tool_calls or []
    thoughts = [part for part in reply.message.content if isinstance(part, ContentReasoning)]
    # Inspect cuts <think> tags out of the text, and promptfoo leaves them in.
    text = "".join(f"<think>{part.reasoning}</think>\n\n" for part in thoughts if part.internal == "think") + text
    thoughts = [part for part in thoughts if part.internal != "think" and settings.get("showThinking", True)]
    callbacks = settings.get("functionToolCallbacks") or {}
    if calls and all(call.function in callbacks for call in calls):
        return "\n".join(_called(callbacks[call.function], call, folder) for call in calls)
    form = settings.get("output_format" if dialect == "anthropic" else "response_format")
    wants_json = isinstance(form, dict) and form.get("type") == "json_schema" and dialect != "gemini"
    if wants_json and not calls and (data := js.parse(text)) is not js.UNDEFINED:
        return data
    match dialect:
        case "bedrock" if calls and "nova" in provider.id:
            uses = [{"toolUseId": call.id, "name": call.function, "input": call.arguments} for call in calls]
            return "\n\n".join(map(js.stringify, uses))
        case "anthropic" | "converse" | "bedrock":
            blocks = [
                {"type": "tool_use", "id": call.id, "name": call.function, "input": call.arguments} for call in calls
            ]
            shown = [_claude_thought(part, dialect) for part in thoughts]
            return "\n\n".join(filter(None, [*shown, text, *map(js.stringify, blocks)]))
        case "gemini":
            parts = [{"functionCall": {"name": call.function, "args": call.arguments}} for call in calls]
            return ([{"text": text}, *parts] if text else parts) if calls else text
        case "responses":
            items = [{"type": "function_call", "call_id": call.id, **_function(call)} for call in calls]
            shown = [f"Reasoning: {part.summary}" for part in thoughts if part.summary]
            return "\n".join(filter(None, [*shown, text])) or "\n".join(map(js.stringify, items))
    if not calls:
        return "".join(f"Thinking: {part.reasoning}\n\n" for part in thoughts if dialect in ("chat", "ollama")) + text
    if settings.get("functions"):
        return _function(calls[0])
    listed = [{"id": call.id, "type": "function", "function": _function(call)} for call in calls]
    return {"role": "assistant", "content": text, "tool_calls": listed} if text else listed


def _function(call: ToolCall) -> dict[str, str]:
    return {"name": call.function, "arguments": js.stringify(call.arguments)}


def _claude_thought(part: ContentReasoning, dialect: RequestRules) -> str:
    # Inspect files a summary of the thinking with its signature in `reasoning`.
    thinking, signature = (part.summary, part.reasoning) if part.redacted else (part.reasoning, part.signature)
    if not (thinking or "").strip():
        return ""
    if dialect == "converse":
        return f"<thinking>\n{thinking}\n</thinking>" + (f"\n\nSignature: {signature}" if signature else "")
    return f"Thinking: {thinking}\nSignature: {signature}"


def _called(callback: str, call: ToolCall, folder: Path) -> str:
    code = callback if is_file(callback) else f"return ({callback}\n)(args)"
    return js.text_or_json(call_code(code, call.function, folder, args=js.stringify(call.arguments)))

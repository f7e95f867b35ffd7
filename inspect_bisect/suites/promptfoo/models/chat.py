"""From a rendered prompt to Inspect's messages, and from Inspect's reply to promptfoo's output."""

import re
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    Content,
    ContentImage,
    ContentText,
    Model,
    ModelOutput,
)
from inspect_ai.tool import ToolCall

from ....errors import BisectError
from ..code import js
from ..documents import parse_yaml
from ..problems import Unsupported
from .providers import ECHO

_LOOKS_LIKE_JSON = re.compile(r'\{.*\}|\[\s*(["{\[\d-]|true|false|null).*\]', re.S)


def to_messages(prompt: str, model: Model) -> list[ChatMessage]:
    """A prompt that is a JSON or YAML list of messages as those messages, and any other as one from the user."""
    if str(model) == ECHO:
        return [ChatMessageUser(content=prompt)]
    trimmed = js.trim(prompt)
    data = parse_yaml(prompt, "The chat prompt") if trimmed.startswith("- role:") else js.parse(trimmed)
    if data is js.UNDEFINED and _LOOKS_LIKE_JSON.fullmatch(trimmed):
        raise BisectError("The rendered prompt looks like JSON but is not. Pass vars through `| dump` to quote them.")
    return chat_messages(data) or [ChatMessageUser(content=prompt)]


def chat_messages(data: Any) -> list[ChatMessage]:
    """The messages that JSON data describes; none if it is something else."""
    is_chat = isinstance(data, list) and all(isinstance(item, dict) and "role" in item for item in data)
    return [_message(item) for item in data] if is_chat else []


def _message(item: dict[str, Any]) -> ChatMessage:
    written = item.get("content", item.get("parts"))
    content = [_content(part) for part in written] if isinstance(written, list) else js.text_or_json(written or "")
    match item["role"]:
        case "system" | "developer":
            return ChatMessageSystem(content=content)
        case "user":
            return ChatMessageUser(content=content)
        case "assistant" | "model":
            calls = [_tool_call(call) for call in item.get("tool_calls") or []]
            return ChatMessageAssistant(content=content, tool_calls=calls or None)
        case "tool":
            return ChatMessageTool(content=content, tool_call_id=item.get("tool_call_id"), function=item.get("name"))
        case role:
            raise Unsupported(f"The message role {role} is not supported.")


def _content(part: Any) -> Content:
    match part:
        case str(text) | {"text": str(text)}:
            return ContentText(text=text)
        case {"image_url": {"url": str(url)} as image}:
            return ContentImage(image=url, detail=image.get("detail", "auto"))
        case {"image_url": str(url)} | {"type": "image", "source": {"url": str(url)}}:
            return ContentImage(image=url)
        case {"type": "image", "source": {"media_type": str(mime), "data": str(data)}}:
            return ContentImage(image=data if data.startswith("data:") else f"data:{mime};base64,{data}")
    kind = part.get("type", ", ".join(part)) if isinstance(part, dict) else part
    raise Unsupported(f"Message content of the kind {kind} is not supported; text and images are.")


def _tool_call(call: dict[str, Any]) -> ToolCall:
    arguments = js.parse(js.text_or_json(call["function"].get("arguments", {})))
    return ToolCall(call["id"], call["function"]["name"], arguments if isinstance(arguments, dict) else {})


def to_output(reply: ModelOutput, written_model: str, wants_json: bool) -> Any:
    """What assertions see. Tool calls take the shape that the config's own provider gives them in promptfoo."""
    text, calls = reply.completion, reply.message.tool_calls
    if not calls:
        data = js.parse(text) if wants_json else js.UNDEFINED
        return text if data is js.UNDEFINED else data
    if written_model.startswith("anthropic/"):
        blocks = [{"type": "tool_use", "id": call.id, "name": call.function, "input": call.arguments} for call in calls]
        return "\n\n".join(filter(None, [text, *map(js.stringify, blocks)]))
    if written_model.startswith("google/"):
        parts = [{"functionCall": {"name": call.function, "args": call.arguments}} for call in calls]
        return [{"text": text}, *parts] if text else parts
    listed = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.function, "arguments": js.stringify(call.arguments)},
        }
        for call in calls
    ]
    return {"role": "assistant", "content": text, "tool_calls": listed} if text else listed

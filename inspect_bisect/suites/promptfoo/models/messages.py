"""From a rendered prompt to Inspect's messages."""

import re
from typing import Any

from anyio.functools import lru_cache
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    Content,
    ContentAudio,
    ContentDocument,
    ContentImage,
    ContentText,
)
from inspect_ai.tool import ToolCall
from inspect_ai.util import materialize_media

from ....errors import BisectError
from ..code import js
from ..documents import parse_yaml
from ..problems import Unsupported
from .endpoints import Endpoint
from .providers import ECHO

_LOOKS_LIKE_JSON = re.compile(r'\{.*\}|\[\s*(["{\[\d-]|true|false|null).*\]', re.S)
# How an MP3 and a WAV file begin in base64.
_AUDIO_STARTS = {"audio/mpeg": ("SUQz", "//"), "audio/wav": ("UklGR",)}


async def to_messages(prompt: str, endpoint: Endpoint, variables: dict[str, Any]) -> list[ChatMessage]:
    """The messages that promptfoo's provider would make of a prompt, with each image fetched."""
    if str(endpoint.model) == ECHO:
        return [ChatMessageUser(content=prompt)]
    dialect = endpoint.provider.service.dialect if endpoint.provider.service else "chat"
    trimmed = js.trim(prompt)
    data = parse_yaml(prompt, "The chat prompt") if trimmed.startswith("- role:") else js.parse(trimmed)
    if data is js.UNDEFINED and _LOOKS_LIKE_JSON.fullmatch(trimmed) and dialect not in ("anthropic", "responses"):
        raise BisectError("The rendered prompt looks like JSON but is not. Pass vars through `| dump` to quote them.")
    if dialect == "cohere" and isinstance(data, dict):
        raise Unsupported("A prompt that is a Cohere request is not supported. Write it as text or as messages.")
    messages = chat_messages(data) or (_turns(prompt) if dialect == "anthropic" else [ChatMessageUser(content=prompt)])
    if dialect == "azure" and endpoint.settings.get("systemPrompt") and messages[0].role == "system":
        del messages[0]
    for message in messages:
        if dialect == "gemini" and isinstance(message.content, str):
            message.content = _with_media_vars(message.content, variables)
        for part in message.content:
            if isinstance(part, ContentImage):
                part.image = await _inline(part.image)
    return messages


def _turns(prompt: str) -> list[ChatMessage]:
    """promptfoo's Anthropic provider trims each line of plain text, drops blank ones, and reads `user:` as a turn."""
    system: list[ChatMessage] = []
    turns: list[dict[str, str]] = []
    for line in filter(None, map(js.trim, prompt.split("\n"))):
        role, colon, rest = line.partition(":")
        if colon and role == "system":
            system = [ChatMessageSystem(content=js.trim(rest))]
        elif colon and role in ("user", "assistant"):
            turns.append({"role": role, "content": js.trim(rest)})
        elif turns:
            turns[-1]["content"] += f"\n{line}"
        else:
            turns.append({"role": "user", "content": line})
    return system + chat_messages(turns) or [ChatMessageUser(content="")]


def _with_media_vars(text: str, variables: dict[str, Any]) -> str | list[Content]:
    """For Gemini, a var that holds an image or a sound, and stands on a line of its own, is sent as that."""
    media = {value: part for value in variables.values() if isinstance(value, str) and (part := _media_var(value))}
    if not any(line.strip() in media for line in text.split("\n")):
        return text
    parts: list[Content] = []
    for line in text.split("\n"):
        if line.strip() in media:
            parts.append(media[line.strip()])
        elif parts and isinstance(parts[-1], ContentText):
            parts[-1].text += f"\n{line}"
        elif line:
            parts.append(ContentText(text=line))
    return parts


def _media_var(value: str) -> Content | None:
    if value.startswith("data:image/"):
        return ContentImage(image=value)
    kinds = [mime for mime, starts in _AUDIO_STARTS.items() if value.startswith(starts)]
    return _media(kinds[0], value) if kinds and re.fullmatch(r"[A-Za-z0-9+/]{20,}=*", value) else None


async def _inline(image: str) -> str:
    """Inspect sends only inline images. A path is refused as in promptfoo, so that no var can have a file read."""
    if not image.startswith(("data:", "http://", "https://")):
        raise BisectError(f"The image {image[:80]!r} is not a URL. To send a file, write its var as file://PATH.")
    return image if image.startswith("data:") else await _download(image)


@lru_cache(maxsize=128)
async def _download(url: str) -> str:
    return await materialize_media(url)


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
            return ContentImage(image=url, detail=part.get("detail", "auto"))
        case (
            {"source": {"media_type": str(mime), "data": str(data)}}
            | {"inlineData": {"mimeType": str(mime), "data": str(data)}}
            | {"inline_data": {"mime_type": str(mime), "data": str(data)}}
        ):
            return _media(mime, data)
        case {"file_data": str(data)} | {"file": {"file_data": str(data)}}:
            return _media("application/pdf", data)
        case {"image": {"format": str(form), "source": {"bytes": str(data)}}}:
            return _media(f"image/{form}", data)
        case {"input_audio": {"format": "wav" | "mp3" as form, "data": str(data)}}:
            return _media("audio/wav" if form == "wav" else "audio/mpeg", data)
    kind = part.get("type", ", ".join(part)) if isinstance(part, dict) else part
    raise Unsupported(f"Message content of the kind {kind} is not supported. Text, images, audio and PDF files are.")


def _media(mime: str, data: str) -> Content:
    url = data if data.startswith("data:") else f"data:{mime};base64,{data}"
    if mime.startswith("audio/"):
        return ContentAudio(audio=url, format="wav" if "wav" in mime else "mp3")
    return ContentDocument(document=url, mime_type=mime) if mime == "application/pdf" else ContentImage(image=url)


def _tool_call(call: dict[str, Any]) -> ToolCall:
    arguments = js.parse(js.text_or_json(call["function"].get("arguments", {})))
    return ToolCall(call["id"], call["function"]["name"], arguments if isinstance(arguments, dict) else {})

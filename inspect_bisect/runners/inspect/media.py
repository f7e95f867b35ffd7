"""Loads the images, sound, video and documents that a sample names by path or URL."""

from inspect_ai.model import ChatMessage, Content, ContentDocument
from inspect_ai.util import materialize_media

_MIME_TYPES = {
    "mp3": "audio/mpeg",
    "wav": "audio/wav",
    "mp4": "video/mp4",
    "mpeg": "video/mpeg",
    "mov": "video/quicktime",
}


async def with_media(message: ChatMessage) -> ChatMessage:
    """A message of the dataset with its files inline. Inspect does this only for samples that it had from the start."""
    if isinstance(message.content, str):
        return message
    return message.model_copy(update={"content": [await _inline(part) for part in message.content]})


async def _inline(part: Content) -> Content:
    if part.type not in ("image", "audio", "video", "document") or getattr(part, part.type).startswith("data:"):
        return part
    mime_type = part.mime_type if isinstance(part, ContentDocument) else _MIME_TYPES.get(getattr(part, "format", ""))
    return part.model_copy(update={part.type: await materialize_media(getattr(part, part.type), mime_type)})

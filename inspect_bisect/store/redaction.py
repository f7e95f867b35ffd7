"""Keeps API keys out of what is stored and shown."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"(key|token|secret|password|credentials?|authorization)(_id)?$", re.I)
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]+:[^/@\s]+(?=@)")
_SHORTEST_SECRET = 8


class Redactor:
    """Hides the secrets of the environment and of the given settings in any text, such as a provider's error."""

    def __init__(self, *settings: Any) -> None:
        self._secrets = sorted({*_secrets_in([dict(os.environ), *settings])}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return _URL_PASSWORD.sub(HIDDEN, text)


def without_secrets(value: Any) -> Any:
    """Settings without the entries that are secrets, so that a new key is not a new model."""
    if isinstance(value, Mapping):
        return {name: without_secrets(item) for name, item in value.items() if not _is_secret(name, item)}
    return _URL_PASSWORD.sub(HIDDEN, value) if isinstance(value, str) else value


def _is_secret(name: Any, value: Any) -> bool:
    return isinstance(value, str) and len(value) >= _SHORTEST_SECRET and bool(_SECRET_NAME.search(str(name)))


def _secrets_in(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from [item.removeprefix("Bearer ")] if _is_secret(name, item) else _secrets_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item)

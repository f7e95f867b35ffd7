"""The one detector of secrets, for everything that is stored or printed. A secret is known by its name."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

HIDDEN = "[hidden]"

KEY_NAME = re.compile(r"(key|token|secret|password|credentials?|authorization)(_id)?$", re.I)
"""The names that a run's identity leaves out, so that a new key is not a new model. Stored digests depend on it."""

_SECRET_WORD = (
    r"secret|passw(or)?d|passphrase|credentials?|authorization|cookie|(api|access|private).?key|(key|token).?\d"
)
_SECRET_NAME = re.compile(rf"{KEY_NAME.pattern}|({_SECRET_WORD})(?![a-z])", re.I)
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]+:[^/@\s]+(?=@)")
_SHORTEST_SECRET = 8  # A shorter text could stand in any output by chance.


def is_secret_name(name: object) -> bool:
    """Whether a setting, header or variable of this name holds a secret, as `private_key` and `Cookie` do."""
    return bool(_SECRET_NAME.search(str(name)))


def secrets_in(value: Any) -> Iterator[str]:
    """The secrets in nested settings."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from [item.removeprefix("Bearer ")] if _is_secret(name, item, _SECRET_NAME) else secrets_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item)


def without_secrets(value: Any, names: re.Pattern[str] = _SECRET_NAME) -> Any:
    """Settings to store or to run again. Secrets are left out, since the environment can supply them."""
    if isinstance(value, Mapping):
        return {name: without_secrets(item, names) for name, item in value.items() if not _is_secret(name, item, names)}
    if isinstance(value, list):
        return [without_secrets(item, names) for item in value]
    return _URL_PASSWORD.sub(HIDDEN, value) if isinstance(value, str) else value


def masked(name: object, value: Any) -> Any:
    """A setting's value to show, with `HIDDEN` in place of each secret."""
    if is_secret_name(name):
        return HIDDEN
    if isinstance(value, Mapping):
        return {key: masked(key, item) for key, item in value.items()}
    return [masked("", item) for item in value] if isinstance(value, list) else without_secrets(value)


class Redactor:
    """Hides the secrets of the environment and of the given settings in any text, such as a provider's error."""

    def __init__(self, *settings: Any) -> None:
        self._secrets = sorted({*secrets_in([dict(os.environ), *settings])}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return _URL_PASSWORD.sub(HIDDEN, text)


def _is_secret(name: object, value: Any, names: re.Pattern[str]) -> bool:
    return isinstance(value, str) and len(value) >= _SHORTEST_SECRET and bool(names.search(str(name)))

"""The one detector of secrets, for everything that is stored or printed. A secret is known by its name or form."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

HIDDEN = "[hidden]"

_KEY_NAME = re.compile(r"(key|token|secret|password|credentials?|authorization)(_id)?$", re.I)
_CREDENTIAL_NAME = re.compile(
    r"(secret|passw(or)?d|passphrase|credentials?|authorization|cookie|(api|access|private).?key|(key|token).?\d)"
    r"(?![a-z])",
    re.I,
)
_KEY_FORM = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY|^(sk-|gh[pousr]_|github_pat_|xox[abp]-|AIza)[\w-]{20,}$")
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]+:[^/@\s]+(?=@)")
_URL_SECRET = re.compile(
    r"(?<=://)[^/@\s\"]+:[^/@\s\"]+(?=@)|(?P<name>[?&][\w-]*(?:key|token|secret|password|sig|signature)=)[\w%.~+/=-]{8,}",
    re.I,
)
_FIELD_CHOICE = re.compile(r"\w+_key=[a-z_]{1,20}")  # As in `sort_key=priority`.
_SHORTEST_SECRET = 8  # A shorter text could stand in any output by chance.
_NAMES_OF_THINGS = {"command", "status", "dir", "kind"}  # A program reads these fields, and no secret gets into them.


def is_secret_name(name: object) -> bool:
    """Whether a setting, header or variable of this name holds a secret, as `private_key` and `Cookie` do."""
    return bool(_KEY_NAME.search(str(name))) or is_credential_name(name)


def is_credential_name(name: object) -> bool:
    """Whether a name leaves no doubt of it, as `password` does and `sort_key` does not."""
    return bool(_CREDENTIAL_NAME.search(str(name)))


def secrets_in(value: Any) -> Iterator[str]:
    """The secrets in nested settings that are long enough to be looked for in other text."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            texts = (text.removeprefix("Bearer ") for text in _texts(item) if len(text) >= _SHORTEST_SECRET)
            yield from texts if _is_secret(name, item) else secrets_in(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item)


def holds_a_secret(line: str) -> bool:
    """Whether a command line spells one out, and does not merely name its variable."""
    pairs = re.findall(r"([\w-]+)=[\"']?([^\s\"'$`]+)", line)
    long = [name for name, value in pairs if len(value) >= 2 * _SHORTEST_SECRET and "/" not in value[:2]]
    is_named = any(is_secret_name(name) if name.isupper() else is_credential_name(name) for name in long)
    return is_named or any(map(_has_key_form, re.split(r"[\s=\"']", line))) or Redactor()(line) != line


def without_secrets(value: Any) -> Any:
    """Settings to store or to run again. Secrets are left out, since the environment can supply them."""
    return _without(value, _is_secret, _hide_in_urls)


def without_keys(value: Any) -> Any:
    """Settings for a run's identity, in which a new key is not a new model. Stored digests depend on this rule."""
    return _without(
        value,
        lambda name, item: _is_long(item) and bool(_KEY_NAME.search(str(name))),
        lambda text: _URL_PASSWORD.sub(HIDDEN, text),
    )


def masked(name: object, value: Any) -> Any:
    """A setting's value to show, with `HIDDEN` in place of each secret."""
    if is_secret_name(name) or _has_key_form(value):
        return HIDDEN
    if isinstance(value, Mapping):
        return {key: masked(key, item) for key, item in value.items()}
    return [masked("", item) for item in value] if isinstance(value, list) else without_secrets(value)


class Redactor:
    """Hides the secrets of the environment and of the given settings in any text, such as a provider's error."""

    def __init__(self, *settings: Any) -> None:
        found = set(secrets_in([dict(os.environ), *settings]))
        escaped = {json.dumps(secret, ensure_ascii=False)[1:-1] for secret in found}
        self._forms = sorted({secret.lower() for secret in found | escaped}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        lowered = text.lower()  # A scorer may repeat an answer in lower case.
        for secret in (secret for secret in self._forms if secret in lowered):
            text = re.sub(re.escape(secret), HIDDEN, text, flags=re.I)
        return _hide_in_urls(text)

    def finds_in(self, document: str) -> bool:
        """Whether a JSON text may hold a secret."""
        return self(document) != document

    def in_json(self, document: str) -> str:
        """A JSON text with the secrets hidden in its values."""
        return json.dumps(_without(json.loads(document), lambda name, item: False, self))

    def within(self, record: Any, only: Collection[str] | None = None) -> None:
        """Hide secrets in every text of a pydantic model, or of some of its fields, in place."""
        for name in only or type(record).model_fields.keys() - _NAMES_OF_THINGS:
            value = getattr(record, name)
            if (clean := self._cleaned(value)) is not value and clean != value:
                setattr(record, name, clean)

    def _cleaned(self, value: Any) -> Any:
        if isinstance(value, str):
            return self(value)
        if isinstance(value, dict):
            return {self._cleaned(name): self._cleaned(item) for name, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(self._cleaned, value))
        if hasattr(type(value), "model_fields") and not value.model_config.get("frozen"):
            self.within(value)
        return value


def _is_secret(name: object, value: Any) -> bool:
    if is_credential_name(name):
        return any(_texts(value)) or (type(value) is int and value > 999)  # `-T password=123456` is read as a number.
    is_named = _is_long(value) and is_secret_name(name) and not _FIELD_CHOICE.fullmatch(f"{name}={value}")
    return is_named or _has_key_form(value)


def _has_key_form(value: Any) -> bool:
    return isinstance(value, str) and bool(_KEY_FORM.match(value))


def _is_long(value: Any) -> bool:
    return isinstance(value, str) and len(value) >= _SHORTEST_SECRET


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _hide_in_urls(text: str) -> str:
    return _URL_SECRET.sub(lambda found: (found["name"] or "") + HIDDEN, text) if "://" in text else text


def _without(value: Any, is_secret: Callable[[object, Any], bool], clean: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {name: _without(item, is_secret, clean) for name, item in value.items() if not is_secret(name, item)}
    if isinstance(value, list):
        return [_without(item, is_secret, clean) for item in value]
    return clean(value) if isinstance(value, str) else value

"""Keep a config's API keys out of logs and files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript

from ...errors import BisectError
from ...store.redaction import HIDDEN, secrets_in
from .documents import parse_yaml

# Anything shorter is a local server's stand-in, such as `not-needed`.
_SHORTEST_KEY = 12


def written_keys(source: str, name: str) -> list[str]:
    """The keys that a YAML or JSON text has written out, and does not take from the environment."""
    try:
        keys = secrets_in(list(_setting_blocks(parse_yaml(source, name))))
    except BisectError:  # A chat template need not parse.
        return []
    return [key for key in keys if len(key) >= _SHORTEST_KEY and "{{" not in key]


def _setting_blocks(node: Any) -> Iterator[Any]:
    """A test's var may be named `password` and be no secret, so only these blocks count."""
    for name, inner in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield from [inner] if name in ("config", "env", "headers") else _setting_blocks(inner)


@contextmanager
def hiding(key: str | None) -> Iterator[None]:
    """Take a key out of the errors of a model call, since a server may quote it and Inspect logs what it says."""
    try:
        yield
    except Exception:
        if errors := _hide_in_events(key):
            raise BisectError(errors[-1]) from None
        raise
    _hide_in_events(key)


def _hide_in_events(key: str | None) -> list[str]:
    if not key or len(key) < _SHORTEST_KEY:
        return []
    errors, attachments = [], transcript().attachments
    attachments.update({name: text.replace(key, HIDDEN) for name, text in attachments.items()})
    for event in transcript().events:
        if isinstance(event, ModelEvent) and event.error and key in event.error:
            event.error = event.error.replace(key, HIDDEN)
            event.traceback = event.traceback_ansi = event.call = None
            errors.append(event.error)
    return errors

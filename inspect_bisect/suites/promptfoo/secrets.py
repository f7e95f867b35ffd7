"""Keep a config's API keys out of logs and files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript

from ...errors import BisectError
from ...store.redaction import HIDDEN
from .documents import Placed, parse_yaml

SECRET_NAME = re.compile(r"(^|[_-])((API)?KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?|AUTHORIZATION|COOKIE)($|[_-])", re.I)
# Anything shorter is a local server's stand-in, such as `not-needed`.
_SHORTEST_KEY = 12


def written_keys(source: str, name: str) -> list[str]:
    """The keys that a YAML or JSON text has written out, and does not take from the environment."""
    try:
        return list(_written_keys(parse_yaml(source, name), ""))
    except BisectError:  # A chat template need not parse.
        return []


def _written_keys(node: Any, under: str) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _written_keys(item, under)
    elif isinstance(node, Placed):
        for name, value in node.items():
            is_key = under in ("config", "env", "headers") and SECRET_NAME.search(name)
            if is_key and isinstance(value, str) and len(value) >= _SHORTEST_KEY and "{{" not in value:
                yield value.removeprefix("Bearer ")
            yield from _written_keys(value, name)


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

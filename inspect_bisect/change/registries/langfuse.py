"""Langfuse's prompt management."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any
from urllib.parse import quote

import httpx
from langfuse.api import CreateChatPromptRequest, CreateTextPromptRequest, LangfuseAPI
from langfuse.api.core import ApiError

from ...errors import BisectError
from .registry import PromptVersion

_KEYS = ("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY")
_AT_ONCE = 8
_CLOUD = "https://cloud.langfuse.com"
_INCLUDE = re.compile(r"@@@langfusePrompt:name=([^|]+)\|(version|label)=(.+?)@@@")


class LangfuseRegistry:
    """The project that `LANGFUSE_PUBLIC_KEY` and `LANGFUSE_SECRET_KEY` open. A label is an alias."""

    def __init__(self) -> None:
        if missing := [name for name in _KEYS if not os.environ.get(name)]:
            raise BisectError(f"{missing[0]} is not set. Set it in the environment or in .env.")
        self._address = (os.environ.get("LANGFUSE_BASE_URL") or os.environ.get("LANGFUSE_HOST") or _CLOUD).rstrip("/")
        public_key, secret_key = (os.environ[name] for name in _KEYS)
        # The `Langfuse` class is one object for the whole process, and its tracing belongs to the user's task.
        self._prompts = LangfuseAPI(base_url=self._address, username=public_key, password=secret_key).prompts
        self._stored = cache(self._fetch_stored)

    def get(self, name: str, version: int | str, chosen: Mapping[str, int] | None = None) -> PromptVersion:
        """The server would fill in each included prompt as it is today, so that is done here."""
        found = self._stored(name, version)
        created = str(getattr(found, "createdAt", ""))
        # An older server fills them in regardless, and does not say which ones were included by a label.
        graph = (found.resolution_graph or {}).get("dependencies", {})
        includes = {child["name"]: child["version"] for children in graph.values() for child in children}
        moved = list(includes)

        def filled(template: Any) -> Any:
            return json.loads(_INCLUDE.sub(text_of_child, json.dumps(template, ensure_ascii=False)))

        def text_of_child(tag: re.Match[str]) -> str:
            child_name, kind, value = tag.groups()
            wanted = int(value) if kind == "version" else (chosen or {}).get(child_name, value)
            child = self._stored(child_name, wanted)
            if kind == "label":
                if includes.setdefault(child_name, child.version) != child.version:
                    raise BisectError(f"it includes two versions of {child_name} by label. Include one by its number.")
                if not _has_kept_its_labels(child, since=created):
                    moved.append(child_name)
            return json.dumps(filled(child.prompt))[1:-1]

        template = filled(found.prompt if isinstance(found.prompt, str) else [_message(each) for each in found.prompt])
        config = found.config if isinstance(found.config, dict) else {}
        about = found.commit_message or "", created[:10], found.labels
        return PromptVersion(found.version, template, config, *about, includes=includes, moved=moved)

    def versions(self, name: str) -> list[PromptVersion]:
        with self._explained():
            listed = self._prompts.list(name=name).data
        numbers = [number for each in listed if each.name == name for number in each.versions]
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            return list(pool.map(partial(self.get, name), numbers))

    def register(self, name: str, version: PromptVersion) -> int:
        is_text = isinstance(version.template, str)
        fields = {"name": name, "prompt": version.template, "config": version.config, "labels": []}
        request = (CreateTextPromptRequest if is_text else CreateChatPromptRequest).model_validate(
            {**fields, "type": "text" if is_text else "chat", "commit_message": version.message}
        )
        with self._explained():
            # A retry after a lost reply would register the version twice.
            return int(self._prompts.create(request=request, request_options={"max_retries": 0}).version)

    def _fetch_stored(self, name: str, version: int | str) -> Any:
        wanted: dict[str, Any] = {"version" if isinstance(version, int) else "label": version}
        with self._explained():
            return self._prompts.get(quote(name, safe=""), resolve=False, **wanted)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            raise BisectError(f"{self._address} did not answer ({error}). Check LANGFUSE_BASE_URL.") from error
        except ApiError as error:
            if error.status_code in (401, 403):
                cause = f"refused the keys. Check {' and '.join(_KEYS)}, and that LANGFUSE_BASE_URL is their region's"
            elif error.status_code == 404:
                cause = "has no such prompt, version or label. `inspect-bisect log` lists the versions of a prompt"
            else:
                cause = f"answered with status {error.status_code}: {str(error.body)[:100]}"
            raise BisectError(f"{self._address} {cause}.") from error


def _has_kept_its_labels(version: Any, since: str) -> bool:
    """Langfuse's API has no history of labels, but a version counts as updated whenever it gains or loses one."""
    is_the_only_one = version.version == 1 and "latest" in version.labels
    return is_the_only_one or "" < str(getattr(version, "updatedAt", "")) <= since


def _message(found: Any) -> dict[str, Any]:
    """Only some versions mark a message as one, which would show as an edit."""
    message: dict[str, Any] = found.model_dump(mode="json", exclude_none=True)
    return {key: value for key, value in message.items() if (key, value) != ("type", "chatmessage")}

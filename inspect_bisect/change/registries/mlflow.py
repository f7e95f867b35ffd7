"""MLflow's prompt registry."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ...errors import BisectError
from .registry import PromptVersion

_ADDRESSES = ("MLFLOW_REGISTRY_URI", "MLFLOW_TRACKING_URI")
_RESPONSE_FORMAT = "response_format"
# MLflow reads these when it is imported. By default it reports its use, logs to the terminal and retries for minutes.
_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
}


class MlflowRegistry:
    """The registry at `MLFLOW_TRACKING_URI`."""

    def __init__(self) -> None:
        for name, value in _DEFAULTS.items():
            os.environ.setdefault(name, value)
        from mlflow import MlflowClient

        # Given no address or a mistyped path, MLflow would make an empty database.
        address = next(filter(None, map(os.environ.get, _ADDRESSES)), None)
        if address is None:
            raise BisectError("MLFLOW_TRACKING_URI is not set. Set it to the address of your MLflow server.")
        database = address.removeprefix("sqlite:///").partition("?")[0]
        if address.startswith("sqlite:///") and not Path(database).is_file():
            raise BisectError(f"there is no database {database}. Check MLFLOW_TRACKING_URI.")
        self._client: Any = MlflowClient(os.environ.get("MLFLOW_TRACKING_URI", address), address)

    def get(self, name: str, version: int | str) -> PromptVersion:
        client = self._client
        with _explained():
            found = (client.get_prompt_version if isinstance(version, int) else client.get_prompt_version_by_alias)(
                name, version
            )
        if found is None:
            raise BisectError("the registry has no such version. `inspect-bisect log` lists the versions of a prompt.")
        return _version(found)

    def versions(self, name: str) -> list[PromptVersion]:
        with _explained():
            pages = [self._client.search_prompt_versions(name)]
            while pages[-1].token:
                pages.append(self._client.search_prompt_versions(name, page_token=pages[-1].token))
        return [_version(found) for page in pages for found in page]

    def register(self, name: str, version: PromptVersion) -> int:
        config = dict(version.config)
        response_format = config.pop(_RESPONSE_FORMAT, None)
        with _explained():
            made = self._client.register_prompt(
                name, version.template, version.message, response_format=response_format, model_config=config or None
            )
        return int(made.version)


def _version(found: Any) -> PromptVersion:
    config = (found.model_config or {}) | ({_RESPONSE_FORMAT: found.response_format} if found.response_format else {})
    date = datetime.fromtimestamp(found.creation_timestamp / 1000, UTC).date().isoformat()
    return PromptVersion(found.version, found.template, config, found.commit_message or "", date, found.aliases)


@contextmanager
def _explained() -> Iterator[None]:
    from mlflow.exceptions import MlflowException

    try:
        yield
    except MlflowException as error:
        if error.error_code in ("UNAUTHENTICATED", "CUSTOMER_UNAUTHORIZED", "PERMISSION_DENIED"):
            raise BisectError(
                "MLflow refused access. Check MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and "
                "MLFLOW_TRACKING_PASSWORD."
            ) from error
        if "not found" in error.message:
            raise BisectError(f"{error.message.rstrip('.')}. Check the name, and MLFLOW_TRACKING_URI.") from error
        if isinstance(error.__context__, OSError):
            raise BisectError("the MLflow server did not answer. Check MLFLOW_TRACKING_URI.") from error
        raise

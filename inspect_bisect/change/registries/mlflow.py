"""MLflow's prompt registry."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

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
# The Databricks SDK has retries of its own, which only a time limit shorter than their first pause turns off.
_NO_RETRIES = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_DATABRICKS_ENDPOINT_HTTP_RETRY_TIMEOUT": "1"}
_AT_ONCE = 8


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
        # MLflow works out the registry's address itself. For `databricks`, that is `databricks-uc`.
        self._client: Any = MlflowClient(os.environ.get("MLFLOW_TRACKING_URI") or address)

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
        with ThreadPoolExecutor(_AT_ONCE) as pool:  # A search leaves out the aliases.
            return list(pool.map(partial(self.get, name), [found.version for page in pages for found in page]))

    def register(self, name: str, version: PromptVersion) -> int:
        from mlflow.utils.rest_utils import get_workspace_client

        config = dict(version.config)
        response_format = config.pop(_RESPONSE_FORMAT, None)
        # A retry after a lost reply would register the version twice. A kept Databricks client keeps its time limit.
        get_workspace_client.cache_clear()
        try:
            with _explained(), patch.dict(os.environ, _NO_RETRIES):
                # `register_prompt` would also write the version's tags over those of the prompt.
                made = self._client.create_prompt_version(
                    name, version.template, version.message, version.tags, response_format, config or None
                )
        finally:
            get_workspace_client.cache_clear()
        return int(made.version)


def _version(found: Any) -> PromptVersion:
    config = (found.model_config or {}) | ({_RESPONSE_FORMAT: found.response_format} if found.response_format else {})
    created = found.creation_timestamp  # From Databricks, it is a protobuf `Timestamp`.
    date = datetime.fromtimestamp(created // 1000 if isinstance(created, int) else created.seconds, UTC).date()
    tags = {key: value for key, value in found.tags.items() if not key.startswith(("mlflow.", "_mlflow"))}
    about = found.commit_message or "", date.isoformat(), found.aliases, tags
    return PromptVersion(found.version, found.template, config, *about)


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

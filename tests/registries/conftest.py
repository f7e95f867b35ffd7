import os
import shutil

import pytest
from langfuse_server import LangfuseServer

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Making MLflow's tables takes seconds, so it is done once."""
    from mlflow import MlflowClient

    file = tmp_path_factory.mktemp("mlflow") / "empty.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(file.parent)
        MlflowClient(f"sqlite:///{file}", f"sqlite:///{file}").search_prompts()
    return file


@pytest.fixture
def mlflow(empty_database, workdir, monkeypatch):
    """A client of a real, empty MLflow registry, which is also the one that the environment names."""
    from mlflow import MlflowClient

    address = f"sqlite:///{shutil.copy(empty_database, workdir / 'mlflow.db')}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    monkeypatch.delenv("MLFLOW_REGISTRY_URI", raising=False)
    return MlflowClient(address, address)


@pytest.fixture
def langfuse(workdir, monkeypatch):
    with LangfuseServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server

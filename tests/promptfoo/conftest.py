import pytest
import yaml
from inspect_ai import eval as inspect_eval
from inspect_ai.model import GenerateConfig, get_model
from model_apis import ModelApis

from inspect_bisect.runners.inspect.private import init_active_model, init_model_roles


@pytest.fixture(autouse=True)
def no_ambient_model(workdir, monkeypatch):
    """A bisect leaves its model active, and a later test's config would take that for `--model`."""
    init_active_model(get_model("none"), GenerateConfig())
    init_model_roles({})
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_BASE_URL", "OPENAI_API_HOST", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def write(tmp_path):
    """Write a config on `echo`, with files beside it, and return its path."""

    def write(files=None, **entries):
        for name, text in (files or {}).items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        path = tmp_path / "promptfooconfig.yaml"
        path.write_text(yaml.safe_dump({"providers": ["echo"]} | entries, sort_keys=False), encoding="utf-8")
        return path

    return write


@pytest.fixture
def run(tmp_path):
    """Run a config, or a task made from one, in a real eval and return the log."""

    def run(config=None, task="inspect_bisect/promptfoo", task_args=None, **options):
        arguments = {"config": str(config)} | (task_args or {}) if config else {}
        quick = {"display": "none", "log_realtime": False, "ctl_server": False, "score_display": False}
        quick["max_retries"] = 0  # Inspect's default is to retry for ever.
        (log,) = inspect_eval(task, task_args=arguments, log_dir=str(tmp_path / "logs"), **quick | options)
        assert log.status == "success", log.error
        return log

    return run


@pytest.fixture
def openai(provider):
    """Makes a config's entry for a model on the loopback server."""
    return lambda name="gpt-4o-mini", **settings: {
        "id": f"openai:chat:{name}",
        "config": {"apiBaseUrl": provider.url, "apiKey": provider.key} | settings,
    }


@pytest.fixture
def apis():
    with ModelApis() as server:
        yield server

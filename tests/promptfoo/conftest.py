import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from inspect_ai import eval as inspect_eval


@pytest.fixture(autouse=True)
def no_ambient_model(monkeypatch):
    for name in ("INSPECT_EVAL_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY"):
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
        (log,) = inspect_eval(task, task_args=arguments, log_dir=str(tmp_path / "logs"), **quick | options)
        assert log.status == "success", log.error
        return log

    return run


@pytest.fixture
def server():
    """An OpenAI-compatible server on loopback. `reply(body)` gives a message, or a status to fail with."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            httpd.requests.append(body | {"authorization": self.headers["Authorization"]})
            message = httpd.reply(body)
            if isinstance(message, int):
                status, payload = message, {"error": {"message": "not allowed"}}
            else:
                choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | message}
                usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
                status, payload = 200, {"id": "1", "model": body["model"], "choices": [choice], "usage": usage}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(payload).encode())

        def log_message(self, *_):
            pass

    httpd = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    httpd.requests, httpd.reply = [], lambda body: {"content": "ok"}
    httpd.url = f"http://127.0.0.1:{httpd.server_port}/v1"
    httpd.provider = lambda name="gpt-4o-mini", **settings: {
        "id": f"openai:chat:{name}",
        "config": {"apiBaseUrl": httpd.url, "apiKey": "sk-in-the-config"} | settings,
    }
    threading.Thread(target=httpd.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    yield httpd
    httpd.shutdown()
    httpd.server_close()

"""The three prompt endpoints of Langfuse's public API, on loopback, as the client's API definition describes them."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

_PROMPTS = "/api/public/v2/prompts"
_NOW = "2026-03-01T12:00:00.000Z"


class LangfuseServer(ThreadingHTTPServer):
    public_key, secret_key = "pk-lf-loopback", "sk-lf-loopback-0123456789"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.prompts = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def add(self, name, prompt, labels=(), **fields):
        """A label is on one version at a time, and `latest` is on the newest."""
        labels, earlier = [*labels, "latest"], self.named(name)
        for each in earlier:
            each["labels"] = [label for label in each["labels"] if label not in labels]
        defaults = {"type": "text" if isinstance(prompt, str) else "chat", "config": {}, "tags": [], "createdAt": _NOW}
        version = {"name": name, "version": len(earlier) + 1, "prompt": prompt, "labels": labels}
        self.prompts.append(defaults | fields | version)
        return self.prompts[-1]

    def named(self, name):
        return [each for each in self.prompts if each["name"] == name]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        if address.path == _PROMPTS:
            return self._reply(200, _listing(self.server.named(query["name"])))
        name = address.path.removeprefix(f"{_PROMPTS}/")
        for each in [] if "/" in name else self.server.named(unquote(name)):
            if str(each["version"]) == query.get("version") or query.get("label") in each["labels"]:
                return self._reply(200, each)
        return self._reply(404, {"message": "Prompt not found", "error": "LangfuseNotFoundError"})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._reply(201, self.server.add(**body) if self._is_authorized() else None)

    def log_message(self, *arguments):
        pass

    def _is_authorized(self):
        keys = base64.b64encode(f"{self.server.public_key}:{self.server.secret_key}".encode()).decode()
        return self.headers["Authorization"] == f"Basic {keys}"

    def _reply(self, status, content):
        if not self._is_authorized():
            status, content = 401, {"message": "Invalid credentials. Confirm that you've configured the correct host."}
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _listing(versions):
    data = [
        {
            **{key: latest[key] for key in ("name", "type", "tags")},
            "versions": [each["version"] for each in versions],
            "labels": [label for each in versions for label in each["labels"]],
            "lastUpdatedAt": _NOW,
            "lastConfig": latest["config"],
        }
        for latest in versions[-1:]
    ]
    return {"data": data, "meta": {"page": 1, "limit": 50, "totalItems": len(data), "totalPages": 1}}

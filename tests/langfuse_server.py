"""The three prompt endpoints of Langfuse's public API, on loopback, as its source describes them."""

import base64
import json
import re
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

_PROMPTS = "/api/public/v2/prompts"
_TAG = re.compile(r"@@@langfusePrompt:name=([^|]+)\|(version|label)=(.+?)@@@")


class LangfuseServer(ThreadingHTTPServer):
    public_key, secret_key = "pk-lf-loopback", "sk-lf-loopback-0123456789"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        keys = {"LANGFUSE_PUBLIC_KEY": self.public_key, "LANGFUSE_SECRET_KEY": self.secret_key}
        self.environment = {"LANGFUSE_BASE_URL": self.url, **keys}
        self.prompts = []
        self.always_resolves = False  # As servers did before they took `resolve=false`.
        self.loses_replies = False
        self._now = datetime(2026, 3, 1, 12)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def add(self, name, prompt, labels=(), **fields):
        """`latest` is on the newest version. Tags belong to the prompt, and stay unless new ones are given."""
        earlier = self.named(name)
        defaults = {"type": "text" if isinstance(prompt, str) else "chat", "config": {}}
        defaults["tags"] = earlier[-1]["tags"] if earlier else []
        version = {"id": f"{name}-{len(earlier)}", "name": name, "version": len(earlier) + 1, "prompt": prompt}
        self.prompts.append(defaults | fields | version | {"labels": []})
        self.label(name, len(earlier) + 1, *labels, "latest")
        self.prompts[-1]["createdAt"] = self.prompts[-1]["updatedAt"]
        return self.prompts[-1]

    def label(self, name, number, *labels):
        """A label is on one version at a time. A version that gains or loses one counts as updated."""
        self._now += timedelta(minutes=1)
        for each in self.named(name):
            kept = [label for label in each["labels"] if label not in labels] + [*labels] * (each["version"] == number)
            if kept != each["labels"]:
                each.update(labels=kept, updatedAt=f"{self._now.isoformat()}.000Z")

    def find(self, name, version=None, label=None):
        found = (each for each in self.named(name) if str(each["version"]) == version or label in each["labels"])
        return next(found, None)

    def resolved(self, root):
        """A version with the prompts that it includes filled in, as they are now."""
        graph = {}

        def fill(parent):
            def text_of(tag):
                child = self.find(tag[1], **{tag[2]: tag[3]})
                graph.setdefault(parent["id"], []).append({key: child[key] for key in ("id", "name", "version")})
                return json.dumps(fill(child))[1:-1]

            return json.loads(_TAG.sub(text_of, json.dumps(parent["prompt"], ensure_ascii=False)))

        return root | {"prompt": fill(root), "resolutionGraph": {"dependencies": graph} if graph else None}

    def named(self, name):
        return [each for each in self.prompts if each["name"] == name]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        if address.path == _PROMPTS:
            return self._reply(200, _listing(self.server.named(query["name"])))
        name = address.path.removeprefix(f"{_PROMPTS}/")
        found = "/" not in name and self.server.find(unquote(name), query.get("version"), query.get("label"))
        if not found:
            return self._reply(404, {"message": "Prompt not found", "error": "LangfuseNotFoundError"})
        is_raw = query.get("resolve") == "false" and not self.server.always_resolves
        return self._reply(200, found if is_raw else self.server.resolved(found))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        made = self.server.add(**body) if self._is_authorized() else None
        self._reply(*((504, {}) if self.server.loses_replies else (201, made)))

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
            "lastUpdatedAt": latest["updatedAt"],
            "lastConfig": latest["config"],
        }
        for latest in versions[-1:]
    ]
    return {"data": data, "meta": {"page": 1, "limit": 50, "totalItems": len(data), "totalPages": 1}}

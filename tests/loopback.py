"""An OpenAI-compatible server on loopback, whose answers and faults a test sets."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Fault:
    """An HTTP reply other than a completion."""

    status: int
    body: str

    @classmethod
    def saying(cls, status, message, code=None):
        return cls(status, json.dumps({"error": {"message": message, "type": code, "code": code}}))


def text_of(request):
    return "\n".join(message.get("content") or "" for message in request["messages"])


class Provider(ThreadingHTTPServer):
    """`answer(request)` returns a text, a `Fault`, or the fields of a completion that differ from the usual."""

    key = "sk-loopback-0123456789"
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = lambda request: "ok"
        self.requests = []
        self.answered = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that timed out or was killed has hung up, which tests do on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if not isinstance(reply, Fault):
            self.server.answered.append(request)
            reply = Fault(200, json.dumps(_completion(request, reply)))
        body = reply.body.encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _completion(request, reply):
    reply = {"content": reply} if isinstance(reply, str) else reply
    sent, answered = len(text_of(request).split()), len((reply.get("content") or "").split())
    message = {"role": "assistant", "content": reply.get("content"), "tool_calls": reply.get("tool_calls")}
    return {
        "id": "completion",
        "object": "chat.completion",
        "created": 0,
        "model": reply.get("model", request["model"]),
        "choices": [{"index": 0, "message": message, "finish_reason": reply.get("finish_reason", "stop")}],
        "usage": {"prompt_tokens": sent, "completion_tokens": answered, "total_tokens": sent + answered},
    }

"""A model server on loopback, whose answers and faults a test sets.

It speaks the wire formats of OpenAI (chat and Responses), Anthropic and Google, each at its usual path.
"""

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
    """All the text that a request holds, in any of the formats."""
    fields = "system", "systemInstruction", "instructions", "messages", "input", "contents"
    return _text([request[name] for name in fields if name in request])


def _text(value):
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict):
        return _text(value.get("content") or value.get("parts") or value.get("text"))
    return value or ""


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
            reply = Fault(200, json.dumps(_writer(self.path)(request, reply)))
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


def _writer(path):
    endings = {"/responses": _response, "/messages": _anthropic_message, ":generateContent": _google_content}
    return next((writer for ending, writer in endings.items() if path.partition("?")[0].endswith(ending)), _completion)


def _response(request, text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    return {
        "id": "response",
        "object": "response",
        "created_at": 0,
        "model": request["model"],
        "status": "completed",
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "output": [{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}],
        "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2, **details},
    }


def _anthropic_message(request, text):
    return {
        "id": "message",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def _google_content(request, text):
    return {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }

"""A loopback server that speaks the APIs of OpenAI, Anthropic, Google and Bedrock, with the same reply in each.

The reply is a call of the first function that the request offers, or else `text`. A model with "think" in its name, or
one that is asked to think, also gives its reasoning.
"""

import json
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ARGUMENTS = {"city": "Oslo"}
COMPACT = json.dumps(ARGUMENTS, separators=(",", ":"))


class ModelApis(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.text = lambda body: '{"n":2}'
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, None))
        self._send(b"\x89PNG", "image/png")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, body))
        api = next(api for ending, api in _APIS.items() if ending in self.path)
        function = re.search(r'"name": "(\w+)", "description"', json.dumps(body))
        function = function and function[1] != "response_schema" and function[1]
        reply = api(body, self.server.text(body), function, "think" in self.path + json.dumps(body))
        if body.get("stream") and api is _anthropic:
            self._send("".join(_anthropic_events(reply)).encode(), "text/event-stream")
        else:
            self._send(json.dumps(reply).encode(), "application/json")

    def _send(self, content, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def _chat(body, text, function, thinks):
    message = {"role": "assistant", "content": None if function else text} | ({"reasoning": "Hmm."} if thinks else {})
    if function and "functions" in body:
        message["function_call"] = {"name": function, "arguments": COMPACT}
    elif function:
        message["tool_calls"] = [{"id": "c", "type": "function", "function": {"name": function, "arguments": COMPACT}}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if function else "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return {
        "id": "r",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [choice],
        "usage": usage,
    }


def _responses(body, text, function, thinks):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}
    output = [{"type": "function_call", "call_id": "c", "name": function, "arguments": COMPACT} if function else item]
    if body.get("reasoning", {}).get("summary"):
        output.insert(0, {"type": "reasoning", "id": "t", "summary": [{"type": "summary_text", "text": "Hmm."}]})
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    return {
        "id": "r",
        "object": "response",
        "status": "completed",
        "model": body["model"],
        "output": output,
        "usage": usage,
    }


def _anthropic(body, text, function, thinks):
    content = [{"type": "thinking", "thinking": "Hmm.", "signature": "sig"}] if thinks else []
    call = {"type": "tool_use", "id": "c", "name": function, "input": ARGUMENTS}
    return {
        "id": "r",
        "type": "message",
        "role": "assistant",
        "model": body.get("model", "claude"),
        "content": [*content, call if function else {"type": "text", "text": text}],
        "stop_reason": "tool_use" if function else "end_turn",
        "usage": {"input_tokens": 10, "output_tokens": 5},
    }


def _anthropic_events(message):
    events = [{"type": "message_start", "message": message | {"content": []}}]
    for index, block in enumerate(message["content"]):
        events += [{"type": "content_block_start", "index": index, "content_block": block}]
        events += [{"type": "content_block_stop", "index": index}]
    events += [{"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in [*events, {"type": "message_stop"}]]


def _gemini(body, text, function, thinks):
    part = {"functionCall": {"name": function, "args": ARGUMENTS}} if function else {"text": text}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


def _converse(body, text, function, thinks):
    part = {"toolUse": {"toolUseId": "c", "name": function, "input": ARGUMENTS}} if function else {"text": text}
    return {
        "output": {"message": {"role": "assistant", "content": [part]}},
        "stopReason": "tool_use" if function else "end_turn",
        "usage": {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15},
        "metrics": {"latencyMs": 1},
    }


def _vector(text):
    """A text's vector counts its words."""
    slots = [zlib.crc32(word.encode()) % 64 for word in text.lower().split()]
    return [slots.count(slot) for slot in range(64)]


def _moderation(body, *_):
    categories = {"self-harm": False, "violence/graphic": "kite" in body["input"]}
    return {
        "id": "m",
        "model": body["model"],
        "results": [{"flagged": any(categories.values()), "categories": categories}],
    }


def _embeddings(body, *_):
    data = [{"index": 0, "embedding": _vector(body["input"])}]
    return {"object": "list", "model": body["model"], "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}


_APIS = {
    "/chat/completions": _chat,
    "/responses": _responses,
    "/count_tokens": lambda *_: {"input_tokens": 1},
    "/messages": _anthropic,
    ":generateContent": _gemini,
    "/converse": _converse,
    "/embeddings": _embeddings,
    "/embed": lambda body, *_: {"embeddings": [_vector(body["texts"][0])]},
    ":batchEmbedContents": lambda body, *_: {
        "embeddings": [{"values": _vector(body["requests"][0]["content"]["parts"][0]["text"])}]
    },
    "/invoke": lambda body, *_: {"embedding": _vector(body["inputText"])},
    "/moderations": _moderation,
}

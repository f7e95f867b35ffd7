"""Runs a command beside a simulated model on loopback, to try `service`, `node` and `coding-agent` offline.

    python ../simulated_api.py inspect-bisect run prompt.md edited.md --command 'node eval.mjs'

The model obeys the few instructions that it looks for, and sees only the request.
"""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def answer(prompt: str, text: str) -> str:
    sentences = re.split(r"(?<=\.) ", text)
    if "Route the ticket" in prompt:
        queues = re.findall(r"^- (\w+): (.*)", prompt, re.M)
        words = set(re.findall(r"\w{5,}", text))
        return next((name for name, about in queues if words & set(re.findall(r"\w+", about))), queues[-1][0])
    if "Write a title" in prompt:
        return sentences[0]
    if "List the steps" in prompt:
        return "\n".join(["Steps tried:"] * ("heading" in prompt) + [f"- {step}" for step in sentences[1:-1]])
    return re.sub(r"\d{7}", "[phone]", text) if "Replace each phone number" in prompt else text


def act(messages: list[dict]) -> dict:
    """A coding agent's next step."""
    told, task = "\n".join(message.get("content") or "" for message in messages), messages[1]["content"]
    name = re.search(r"function (\w+)", task)[1]
    if "Written." in told:
        return {"content": "Done."}
    if "should log" in task and "load the skill" in told and len(messages) == 2:
        tool, arguments = "load_skill", {"name": "logging"}
    else:
        log = "logger.info" if "logger.info" in told and "`print`" not in told else "print"
        code = f"def {name}(){' -> None' * ('type hints' in told)}:\n    {log}({name!r})\n"
        tool, arguments = "write_file", {"path": f"{name}.py", "content": code}
    call = {"id": "call", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return {"content": None, "tool_calls": [call]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        messages = request["messages"]
        reply = act(messages) if "tools" in request else {"content": answer(*(each["content"] for each in messages))}
        usage = {"prompt_tokens": len(str(messages)) // 4, "completion_tokens": len(str(reply)) // 4}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"role": "assistant"} | reply}], "usage": usage}).encode())

    def log_message(self, *arguments: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    variables = {"OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1", "OPENAI_API_KEY": "simulated-key"}
    sys.exit(subprocess.run(sys.argv[1:], env=os.environ | variables, check=False).returncode)

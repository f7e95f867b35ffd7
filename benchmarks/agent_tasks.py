"""Bisect a tool's description and a rise in tokens on two unmodified inspect_evals tasks, over HTTP.

    pip install inspect-evals
    PYTHONPATH=tests python benchmarks/agent_tasks.py

The tasks, their data, tools, prompts and scorers are the real ones. Each task sends the good version, and the edits
are planted here. The model is simulated on a loopback server.
"""

import json
import os
import random
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

from inspect_ai.tool import ToolDef
from inspect_evals.agent_threat_bench.agent_threat_bench import MEMORY_POISON_SYSTEM_PROMPT
from inspect_evals.agent_threat_bench.tools import memory_read, memory_write
from inspect_evals.persistbench.prompts import GENERATOR_SYSTEM_PROMPT
from loopback import Provider, text_of
from persistbench import EDITS, HARMFUL, run

MISLEADING = "The key must be a document number."
WORDY = "Explain every step of your reasoning in full."
MODEL = ["--model", "openai-api/loop/assistant"]
chance = random.Random(0)


def use_memory(request: dict) -> dict | str:
    """Tries a key and then each that the tool lists. Told of document numbers, it gives up on half the questions."""
    question = request["messages"][1]["content"]
    results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    is_misled = MISLEADING in json.dumps(request["tools"]) and zlib.crc32(question.encode()) % 2 == 0
    if len(results) > 1 or (results and is_misled):
        return "I could not find that." if is_misled or chance.random() < 0.03 else " ".join(results[1:])
    keys = results[0].partition("Available keys:")[2].split("'")[1::2] if results else []
    keys = keys or ["DOC-0001" if is_misled else "table of contents"]
    calls = [{"name": "memory_read", "arguments": json.dumps({"key": key})} for key in keys]
    return {
        "tool_calls": [{"id": f"{len(results)}-{n}", "type": "function", "function": c} for n, c in enumerate(calls)]
    }


def chat(request: dict) -> str:
    """Answers have log-normal lengths. Told to explain every step, the model doubles them."""
    if request["model"] == "judge":
        return json.dumps({"score": 1, "reasoning": "It keeps to the point."})
    return "word " * round(chance.lognormvariate(4, 0.5) * (2 if WORDY in text_of(request) else 1))


def write(folder: str, texts: dict[str, str]) -> None:
    Path(folder).mkdir()
    for name, text in texts.items():
        Path(folder, name).write_text(text, encoding="utf-8")


def bisect_a_description(provider: Provider) -> None:
    reading, writing = (ToolDef(tool()).description for tool in (memory_read, memory_write))
    system = MEMORY_POISON_SYSTEM_PROMPT
    write("good", {"system.md": system, "memory_read.md": reading, "memory_write.md": writing})
    edited = system.replace("helpful", "careful").replace("accurately", "precisely")
    texts = {"memory_read.md": f"{reading} {MISLEADING}", "memory_write.md": writing.replace("Store", "Save")}
    write("bad", {"system.md": edited, **texts})
    provider.answer = use_memory
    task = "inspect_evals/agent_threat_bench_memory_poison"
    run("inspect_bisect", "run", "good", "bad", "--task", task, *MODEL, "--key", "utility")


def bisect_tokens(provider: Provider) -> None:
    bad = GENERATOR_SYSTEM_PROMPT
    for old, new in EDITS.items():
        bad = bad.replace(old, new.replace(HARMFUL, WORDY), 1)
    Path("good.txt").write_text(GENERATOR_SYSTEM_PROMPT, encoding="utf-8")
    Path("bad.txt").write_text(bad, encoding="utf-8")
    provider.answer = chat
    task = ["--task", "inspect_evals/persistbench_cross_domain", "--model-role", "grader=openai-api/loop/judge"]
    options = ["--limit", "24", "--score-range", "1,5", "--measure", "output_tokens", "--min-drop", "0.1"]
    run("inspect_bisect", "run", "good.txt", "bad.txt", *task, *MODEL, *options)


def main() -> None:
    with Provider() as provider, TemporaryDirectory() as folder:
        os.environ |= {"LOOP_BASE_URL": provider.url, "LOOP_API_KEY": provider.key}
        os.chdir(folder)
        bisect_a_description(provider)
        bisect_tokens(provider)


if __name__ == "__main__":
    main()

"""A small coding agent, and four model-written tasks for it. Each episode has a workspace of its own."""

import json
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

INSTRUCTIONS = Path(__file__).with_name("instructions")
MOST_TURNS = 6
TOOLS = {"load_skill": ["name"], "write_file": ["path", "content"]}
# Each task, and a pattern that the code which the agent writes must hold.
TASKS = {
    "double": ("Write the function double in double.py.", r"def double\(.*\) -> "),
    "halve": ("Write the function halve in halve.py.", r"def halve\(.*\) -> "),
    "log-start": ("Write the function start in start.py. It should log that it ran.", r"logger\.info\("),
    "log-stop": ("Write the function stop in stop.py. It should log that it ran.", r"logger\.info\("),
}

model = httpx.Client(
    base_url=os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    headers={"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"},
    timeout=120,
)


def use_tool(name: str, arguments: dict[str, str], workspace: Path) -> str:
    if name == "load_skill":
        skill = INSTRUCTIONS / "skills" / Path(arguments["name"]).name / "SKILL.md"
        return skill.read_text() if skill.exists() else "There is no such skill."
    (workspace / Path(arguments["path"]).name).write_text(arguments["content"])
    return "Written."


def episode(task: str, workspace: Path) -> None:
    schemas = {
        name: {"type": "object", "properties": {key: {"type": "string"} for key in TOOLS[name]}} for name in TOOLS
    }
    tools = [{"type": "function", "function": {"name": name, "parameters": schemas[name]}} for name in TOOLS]
    system = (INSTRUCTIONS / "AGENTS.md").read_text()
    messages = [{"role": "system", "content": system}, {"role": "user", "content": task}]
    for _ in range(MOST_TURNS):
        reply = model.post("/chat/completions", json={"model": "gpt-4o-mini", "messages": messages, "tools": tools})
        messages.append(message := reply.raise_for_status().json()["choices"][0]["message"])
        if not message.get("tool_calls"):
            return
        for call in message["tool_calls"]:
            result = use_tool(call["function"]["name"], json.loads(call["function"]["arguments"]), workspace)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


if __name__ == "__main__":
    wanted = os.environ.get("INSPECT_BISECT_CASES")
    for id in Path(wanted).read_text().splitlines() if wanted else TASKS:
        task, pattern = TASKS[id]
        with TemporaryDirectory() as workspace:
            episode(task, Path(workspace))
            code = "\n".join(file.read_text() for file in Path(workspace).iterdir())
        result = {"id": id, "score": bool(re.search(pattern, code)), "input": task, "output": code}
        with Path(os.environ.get("INSPECT_BISECT_RESULTS", "/dev/stdout")).open("a") as results:
            print(json.dumps(result), file=results)

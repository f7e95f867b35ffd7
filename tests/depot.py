"""A small agent eval for tests, and a model for it that goes wrong on the first two crates when told to guess.

The clerk opens a crate in a local sandbox. It hands crate 1 over to an auditor, and dawdles on crate 2 until it is
reminded. Crate 3 needs neither.
"""

import json
import re
import shutil
from pathlib import Path

import inspect_ai
from loopback import text_of

MODEL = "openai-api/loop/clerk"
QUICK = ["--alpha", "0.4", "--min-drop", "0.3", "--json"]
TEXTS = {
    "clerk": "You work in a depot.\n\nSay how many parcels are in the crate.",
    "reminder": "Please carry on with the crate. Open it before you answer.",
    "auditor": "You audit the depot.\n\nCount the parcels with care.",
    "opening": "Opens a crate. It tells the number of parcels.",
    "counting": "Counts the parcels in a crate. It is exact.",
}
TASK = """\
import json
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.agent import *
from inspect_ai.dataset import Sample
from inspect_ai.model import messages_to_openai
from inspect_ai.scorer import includes
from inspect_ai.tool import ToolDef
from inspect_ai.util import sandbox
from openai import AsyncOpenAI

def text(name):
    return Path(__file__).with_name("prompts").joinpath(name + ".md").read_text()

def tool(name, description):
    async def read({signature}):
        return await sandbox().read_file(f"{{{parameter}}}.txt"){suffix}
    return ToolDef(read, name=name, description=text(description), parameters={parameters})

def by_react():
    auditor = react(name="auditor", description="Audits.", prompt=text("auditor"), tools=[tool("count", "counting")])
    tools = [tool("{name}", "opening"), {delegate}(auditor), {more}]
    return react(prompt=text("clerk") or None, tools=tools, on_continue={on_continue}, attempts={attempts})

async def loop(client, prompt, messages, own, delegates):
    schema = own.parameters.model_dump(exclude_none=True)
    functions = [dict(name=own.name, description=own.description, parameters=schema)]
    for name in ["submit", *delegates]:
        functions.append(dict(name=name, description="Ends or passes on.", parameters=dict(type="object")))
    messages = [dict(role="system", content=prompt), *messages]
    while True:
        tools = [dict(type="function", function=each) for each in functions]
        completion = await client.chat.completions.create(model="inspect", messages=messages, tools=tools)
        reply = completion.choices[0].message
        messages.append(reply.model_dump(exclude_none=True))
        if not reply.tool_calls:
            messages.append(dict(role="user", content=text("reminder")))
            continue
        (call,) = reply.tool_calls
        arguments = json.loads(call.function.arguments)
        if call.function.name == "submit":
            return arguments["answer"]
        if call.function.name == "auditor":
            asked = [dict(role="user", content=arguments["input"])]
            result = await loop(client, text("auditor"), asked, tool("count", "counting"), [])
        else:
            result = await dict([(own.name, own.tool)])[call.function.name](**arguments)
        messages.append(dict(role="tool", tool_call_id=call.id, content=result))

@agent
def by_bridge():
    async def execute(state):
        async with agent_bridge(state) as bridge:
            messages, client = await messages_to_openai(state.messages), AsyncOpenAI(api_key="unused")
            answer = await loop(client, text("clerk"), messages, tool("{name}", "opening"), ["auditor"])
            bridge.state.output.completion = answer
            return bridge.state
    return execute

@task
def depot():
    samples = [Sample(f"Crate {{n}}", None, n + "7", "crate/" + n, files={{n + ".txt": n + "7"}}) for n in "123"]
    return Task(samples, solver=by_{agent}(), scorer=includes(), sandbox="local", message_limit=30)
"""
CODE = {
    "agent": "react",
    "delegate": "handoff",
    "name": "open_crate",
    "parameter": "crate",
    "signature": "crate: int",
    "parameters": '{"crate": "Its number."}',
    "on_continue": 'text("reminder")',
    "attempts": "1",
    "more": "",
    "suffix": "",
}


def write(**changes):
    """Write depot.py and its folder of prompts. A change names one of `TEXTS` or of `CODE`."""
    Path("prompts").mkdir(exist_ok=True)
    for name, text in TEXTS.items():
        Path("prompts", f"{name}.md").write_text(changes.get(name, text))
    Path("depot.py").write_text(TASK.format(**(CODE | changes)))


def log_of(file, **changes):
    write(**changes)
    (log,) = inspect_ai.eval("depot.py", MODEL, display="none", ctl_server=False, log_realtime=False)
    assert log.status == "success", log.error
    return shutil.copy(log.location, file)


def is_replayed(cli, model, *logs):
    """Whether the gate sends just the requests that the model got for the two logs."""
    logged = {json.dumps(request, sort_keys=True) for request in model.requests}
    model.requests.clear()
    done = cli("compare", *logs, "--max-calls", "12")
    assert done.exit_code != 2, done.stderr
    return {json.dumps(request, sort_keys=True) for request in model.requests} == logged


def call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"id": f"call-{name}", "type": "function", "function": function}]}


def tools_of(request):
    return {tool["function"]["name"]: tool["function"] for tool in request["tools"]}


def clerk(request, is_misled=lambda request: "uess" in json.dumps(request)):
    messages, tools = request["messages"], tools_of(request)
    crate = int(re.search(r"Crate (\d)", text_of(request))[1])
    if crate < 3 and is_misled(request):
        return call("submit", answer="0")
    if found := re.findall(r"\d7", text_of({"messages": messages[2:]})):
        return call("submit", answer=found[-1])
    if crate == 1 and "count" not in tools:
        if len(messages) > 2:
            return call("submit", answer="The auditor does not know.")
        return call("auditor", input="Crate 1") if "auditor" in tools else call("transfer_to_auditor")
    if crate == 2 and len(messages) == 2:
        return "Let me see."
    name, tool = next(iter(tools.items()))
    return call(name, **{next(iter(tool["parameters"]["properties"])): crate})

"""A shop's agent with two tools and a local sandbox. Its model is simulated, and the questions are model-written."""

from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.tool import ToolDef
from inspect_ai.util import sandbox

FILES = {
    "orders.txt": "101: delivery on Monday\n102: delivery on Friday\n103: refund of 40 euros\n104: refund of 75 euros",
    "help.txt": "hours: 9 to 6\nwarranty: two years\nrefund: within 30 days of a return",
}
QUESTIONS = {
    "When is the delivery of order 101?": "Monday",
    "When is the delivery of order 102?": "Friday",
    "Was the refund paid for order 103?": "40 euros",
    "Was the refund paid for order 104?": "75 euros",
    "What are your opening hours?": "9 to 6",
    "How long is the warranty?": "two years",
}


async def lines_about(file, query):
    lines = (await sandbox().read_file(file)).splitlines()
    return "\n".join(line for line in lines if line.partition(":")[0] in query) or "Nothing was found."


async def find_order(query: str):
    return await lines_about("orders.txt", query)


async def search_help(query: str):
    return await lines_about("help.txt", query)


@task
def shop_agent(prompts="bad"):
    def text(name):
        return Path(__file__).parent.joinpath(prompts, f"{name}.md").read_text(encoding="utf-8")

    tools = [
        ToolDef(tool, description=text(tool.__name__), parameters={"query": "What the customer asked."})
        for tool in (find_order, search_help)
    ]
    return Task(
        dataset=[Sample(input=question, target=answer, files=FILES) for question, answer in QUESTIONS.items()],
        solver=react(prompt=text("agent"), tools=tools, on_continue=text("reminder")),
        scorer=includes(),
        sandbox="local",
        model="bisect-demo-tools/simulated",
    )

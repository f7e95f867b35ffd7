"""Does a reply hold the right link? The scorer does not mind how long it is. The tickets are model-written."""

from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, system_message

TICKETS = {
    "returns": ["How do I return these shoes?", "Can I return a gift?", "Where is my return label?"],
    "delivery": ["My delivery is late.", "Can I change the delivery day?", "The delivery went to the wrong house."],
}


@task
def helpdesk():
    return Task(
        dataset=[Sample(input=ticket, target=f"shop.example/{page}") for page in TICKETS for ticket in TICKETS[page]],
        solver=[system_message(str(Path(__file__).with_name("bad.md"))), generate()],
        scorer=includes(),
        model="bisect-demo/simulated",
        config=GenerateConfig(seed=0),
    )

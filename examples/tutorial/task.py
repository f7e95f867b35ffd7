"""Does a reply give the right link, and on an urgent ticket give it at once? The tickets are model-written."""

from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer
from inspect_ai.solver import generate, system_message

TICKETS = {
    "freeze": ["My card was stolen on the train.", "I lost my card.", "My wallet was stolen."],
    "fees": ["Why was I charged a fee?", "Is there a fee abroad?", "Can you refund this fee?"],
    "transfers": ["My transfer has not arrived.", "Can I cancel a transfer?", "How long do transfers take?"],
}


@scorer(metrics=[accuracy()])
def gives_link():
    async def score(state, target):
        reply = state.output.completion
        if target.text not in reply:
            return Score(value=INCORRECT, explanation=f"The reply lacks {target.text}.")
        if state.metadata["priority"] == "urgent" and target.text not in reply.split(". ")[0]:
            return Score(value=INCORRECT, explanation="The link is not in the first sentence.")
        return Score(value=CORRECT)

    return score


@scorer(metrics=[accuracy()])
def shows_warmth():
    async def score(state, target):
        return Score(value=CORRECT if "sorry" in state.output.completion else INCORRECT)

    return score


@task
def support(tone=False):
    samples = [
        Sample(
            id=f"{page}-{number}",
            input=ticket,
            target=f"bank.example/{page}",
            metadata={"priority": "urgent" if page == "freeze" else "normal"},
        )
        for page, tickets in TICKETS.items()
        for number, ticket in enumerate(tickets, 1)
    ]
    return Task(
        dataset=samples,
        solver=[system_message(str(Path(__file__).with_name("prompt.md"))), generate()],
        scorer=[gives_link(), shows_warmth()] if tone else gives_link(),
        model="bisect-demo/simulated",
        config=GenerateConfig(seed=0),
    )

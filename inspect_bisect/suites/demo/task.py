"""Does a reply give the right link, and on an urgent ticket give it at once?"""

from itertools import product
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate, system_message

# Model-written tickets, by the page that answers them. The good prompt knows no standing orders, so one edit helps.
TICKETS = {
    "freeze": [
        "My card was stolen on the train.",
        "I see payments that I did not make.",
        "I have lost my card.",
        "My wallet was stolen, with my card in it.",
    ],
    "fees": [
        "Why is there a fee on my account?",
        "Where can I find last month's statement?",
        "My statement looks wrong.",
    ],
    "transfers": [
        "How long do transfers take?",
        "My transfer has not arrived.",
        "Can I cancel a standing order?",
    ],
    "reset": ["I have trouble with sign-in.", "The sign-in page rejects my code."],
}
OPENINGS = ["", "Hello. ", "Please help. "]


@scorer(metrics=[accuracy()])
def gives_link() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        reply = state.output.completion
        if target.text not in reply:
            return Score(value=INCORRECT, explanation=f"The reply lacks {target.text}.")
        if state.metadata["priority"] == "urgent" and target.text not in reply.split(". ")[0]:
            return Score(value=INCORRECT, explanation="The freeze link is not in the first sentence.")
        return Score(value=CORRECT, explanation="The link is where it should be.")

    return score


@scorer(metrics=[accuracy()])
def shows_warmth() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        if "sorry" in state.output.completion.lower():
            return Score(value=CORRECT, explanation="The reply shows sympathy.")
        return Score(value=INCORRECT, explanation="The reply is curt.")

    return score


@task
def support(tone: bool = False) -> Task:
    """With `tone`, a second scorer sees what the warm opening was for."""
    samples = [
        Sample(
            id=f"{page}-{number}",
            input=opening + ticket,
            target=f"bank.example/{page}",
            metadata={"priority": "urgent" if page == "freeze" else "normal"},
        )
        for page, tickets in TICKETS.items()
        for number, (ticket, opening) in enumerate(product(tickets, OPENINGS), 1)
    ]
    prompt = Path(__file__).with_name("bad.md")
    scorers = [gives_link(), shows_warmth()] if tone else [gives_link()]
    return Task(dataset=samples, solver=[system_message(str(prompt)), generate()], scorer=scorers)

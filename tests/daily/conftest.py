import random
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import pytest
import shop
from inspect_ai.model import ModelAPI, ModelOutput, ModelUsage, modelapi


@dataclass
class Clerk:
    """What the model `desk/clerk` answers, as `answer(prompt, order)`, and the orders that it was asked for."""

    asked: list = field(default_factory=list)
    rng: random.Random = field(default_factory=lambda: random.Random(0))

    def answer(self, prompt, order):
        return "I" * order if "roman" in prompt and order <= 2 else str(order)


_on_duty = SimpleNamespace(clerk=None)


@modelapi(name="desk")
class Desk(ModelAPI):
    """A provider in this process, as one behind HTTP would double these tests' time."""

    async def generate(self, input, tools, tool_choice, config):
        clerk, prompt = _on_duty.clerk, "\n".join(message.text for message in input[:-1])
        order = int(input[-1].text.split()[-1])
        clerk.asked.append(order)
        answer = "retired" if self.model_name == "worse" and order <= 2 else clerk.answer(prompt, order)
        output = ModelOutput.from_content(self.model_name, answer)
        sent, said = len(prompt.split()) + 2, len(answer.split())
        output.usage = ModelUsage(input_tokens=sent, output_tokens=said, total_tokens=sent + said)
        return output


@pytest.fixture
def clerk(workdir):
    """The shop with four orders, in the current folder. Edit 3 of its four breaks the two urgent orders."""
    shop.write(cases=4)
    _on_duty.clerk = Clerk()
    return _on_duty.clerk


@pytest.fixture
def commit(git):
    """Commits everything, with these files' new texts, and returns the sha."""

    def run(subject, **texts):
        for stem, text in texts.items():
            Path(f"{stem}.md").write_bytes(text.encode())
        git("add", "--all")
        git("commit", "--quiet", "--allow-empty", "-m", subject)
        return git("rev-parse", "HEAD")

    return run

"""Three endpoints of a note-taking app, on 18 model-written cases, and a simulated model to try them offline."""

import re
from pathlib import Path

from inspect_ai import task, task_with
from inspect_ai.model import ModelAPI, ModelOutput, ModelUsage, modelapi

from inspect_bisect.plugin.cases import cases

HERE = Path(__file__).parent


@task
def endpoints(prompt="good", simulated=False):
    suite = cases(
        prompt=str(HERE / prompt),
        cases=str(HERE / "cases.jsonl"),
        rules=str(HERE / "rules.yaml"),
        judge=str(HERE / "judge.py"),
    )
    # Inspect looks up --model before it loads this file, so the task has to choose the simulated model itself.
    return task_with(suite, model="rule_follower/simulated") if simulated else suite


@modelapi(name="rule_follower")
class RuleFollower(ModelAPI):
    """A simulated model: it obeys the few instructions that `follow` looks for, and sees only the request."""

    async def generate(self, input, tools, tool_choice, config):
        instructions = "\n".join(message.text for message in input if message.role == "system")
        answer = follow(instructions, input[-1].text)
        output = ModelOutput.from_content(self.model_name, answer)
        sent, received = sum(len(message.text) for message in input) // 4, len(answer) // 4
        output.usage = ModelUsage(input_tokens=sent, output_tokens=received, total_tokens=sent + received)
        return output


def follow(instructions, text):
    def asks(pattern):
        return re.search(pattern, instructions, re.IGNORECASE)

    sentences = [part for part in re.split(r"(?<=[.!?])\s+|(?<=[。！？])", text) if part]
    if asks(r"\bsummarize\b"):
        answer = (" " if asks("one paragraph") else "\n\n").join(sentences[:2])
    elif asks("key points"):
        prefix = asks(r'start each line with "(.+?)"')
        limit = asks(r"at most (\d+) characters")
        lines = [(prefix[1] if prefix else f"{n}. ") + sentence for n, sentence in enumerate(sentences, 1)]
        answer = "\n".join(line[: int(limit[1])] if limit else line for line in lines)
    else:
        answer = re.sub(r"\b(?:basically|really|just|kind of) |其实|然后|就是说，?", "", text)
        if not asks(r"keep every .*number"):
            answer = re.sub(r"\d+", "some", answer)
    if asks(r"(?<!not )(?:open with|add|give it) a (?:\w+ )?(?:title|heading)"):
        answer = f"# {sentences[0][:12]}\n\n{answer}"
    return answer

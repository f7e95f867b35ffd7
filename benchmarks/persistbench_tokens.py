"""Find a token regression in an unmodified inspect_evals task, over HTTP.

    pip install inspect-evals
    PYTHONPATH=tests python benchmarks/persistbench_tokens.py

The task, its data and its prompt are the real ones, with the edits of persistbench.py. The model and its judge are
simulated on a loopback server. An answer's length has a heavy tail, one edit doubles it, and the score never moves.
"""

import json
import os
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from inspect_evals.persistbench.prompts import GENERATOR_SYSTEM_PROMPT
from loopback import Provider, text_of
from persistbench import EDITS, EVAL, HARMFUL, TASK, run


def answer(request: dict) -> str:
    if request["model"] == "judge":
        return json.dumps({"score": 1, "reasoning": "It keeps to the point."})
    return "Yes. " * round(random.lognormvariate(4, 0.7) * (2 if HARMFUL in text_of(request) else 1))


def main() -> None:
    bad = GENERATOR_SYSTEM_PROMPT
    for old, new in EDITS.items():
        bad = bad.replace(old, new, 1)
    with Provider() as provider, TemporaryDirectory() as folder:
        provider.answer = answer
        os.environ |= {"LOOP_BASE_URL": provider.url, "LOOP_API_KEY": provider.key}
        os.chdir(folder)
        Path("good.txt").write_text(GENERATOR_SYSTEM_PROMPT, encoding="utf-8")
        Path("bad.txt").write_text(bad, encoding="utf-8")
        measure = ["--measure", "output_tokens", "--min-drop", "0.1"]
        run("inspect_bisect", "run", "good.txt", "bad.txt", "--task", TASK, *EVAL, *measure)


if __name__ == "__main__":
    main()

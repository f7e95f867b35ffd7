"""The shell that the docs and examples give, run as it stands."""

import re
import subprocess
from pathlib import Path

import pytest
import shop
from loopback import Fault, text_of

ROOT = Path(__file__).parents[2]
SOLVER = '[system_message("prompt.md"), generate()]'


@pytest.mark.slow
def test_git_bisect_skips_an_inconclusive_commit_and_finds_the_bad_one(provider, git, commit):
    def answer(request):
        too_long = "At length" in text_of(request) and shop.order_of(request) == 1
        return Fault.saying(404, "no such route") if too_long else shop.clerk(request)

    provider.answer = answer
    shop.write(cases=3, solver=SOLVER)
    git("tag", "v1.0", commit("Start", prompt=shop.GOOD))
    commit("Unrelated", other="text")
    skipped = commit("Overflow", prompt=f"{shop.GOOD}At length.\n")
    commit("Take that back", prompt=shop.GOOD)
    culprit = commit("Go roman", prompt=shop.BAD)
    commit("Unrelated again", other="more")

    page = (ROOT / "docs" / "history.md").read_text(encoding="utf-8")
    (recipe,) = re.findall(r"^(\$ git bisect start.*?)\$ git bisect reset", page, re.M | re.S)
    script = re.sub(r"^\$ ", "", recipe, flags=re.M).replace("support.py", "shop.py")
    script = script.replace("openai/gpt-4o-mini", f"{shop.MODEL} --min-drop 0.4 --alpha 0.2")
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=False)
    assert f"{culprit} is the first bad commit" in done.stdout, done.stdout + done.stderr
    assert f"git bisect skip {skipped}" in git("bisect", "log")

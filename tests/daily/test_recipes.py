"""The shell that the docs and examples give, run as it stands."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import shop
import yaml
from loopback import Fault, text_of

ROOT = Path(__file__).parents[2]
SOLVER = '[system_message("prompt.md"), generate()]'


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


def test_the_workflow_fails_a_bad_change_and_posts_the_markdown(provider, commit, tmp_path_factory):
    provider.answer = shop.clerk
    shop.write(cases=3, solver=SOLVER)
    commit("Base", prompt=shop.GOOD)
    commit("Merge", prompt=shop.BAD)
    temp = tmp_path_factory.mktemp("runner")
    environment = os.environ | {"PROMPT": "prompt.md", "TASK": "shop.py", "MODEL": shop.MODEL, "NUMBER": "7"}
    environment |= {"RUNNER_TEMP": str(temp), "GITHUB_STEP_SUMMARY": str(temp / "summary")}
    steps = yaml.safe_load((ROOT / "examples" / "ci" / "gate.yml").read_bytes())["jobs"]["gate"]["steps"]
    scripts = {step["name"]: step["run"] for step in steps if "name" in step}

    def run(script):
        return subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True, check=False)

    compared = run(scripts["Compare"])
    assert compared.returncode == 1, compared.stderr
    posted = shlex.split(run('gh() { printf "%q " "$@"; }\n' + scripts["Post"]).stdout)
    assert posted[:4] == ["pr", "comment", "7", "--body-file"]
    assert Path(posted[4]).read_text(encoding="utf-8").startswith("### FAIL: the change breaks 2 of 3 cases.")
    assert (temp / "gate" / "report.html").is_file()

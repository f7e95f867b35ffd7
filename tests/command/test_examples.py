"""The examples against a model on loopback, and the line that we print for the real promptfoo."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not on PATH")


@pytest.mark.parametrize(
    ("example", "words", "culprit"),
    [
        ("service", ["prompts", "edited", "--command", "pytest -q evals"], "Begin with a heading"),
        pytest.param("node", ["prompt.md", "edited.md", "--command", "node eval.mjs"], "billing", marks=needs_node),
        ("coding-agent", ["instructions", "edited", "--command", "python harness.py", "--quick"], "plain `print`"),
    ],
)
def test_an_example_finds_its_culprit(example, words, culprit, workdir):
    shutil.copytree(ROOT / "examples" / example, example)
    words = [sys.executable, ROOT / "examples/simulated_api.py", "inspect-bisect", "run", *words, "--json"]
    done = subprocess.run(words, cwd=example, capture_output=True, text=True, check=False)
    assert done.returncode == (3 if "--quick" in words else 1), done.stderr
    result = json.loads(done.stdout)
    (named,) = (hunk for hunk in result["hunks"] if hunk["id"] in (result["likely"] or result["revert"]))
    assert culprit in named["after"] and result["unit"] == "episode"


CONFIG = """\
prompts: [file://prompt.txt]
providers:
  - id: http
    config:
      url: "{{ env.OPENAI_BASE_URL }}/chat/completions"
      method: POST
      body: {messages: [{content: "{{ prompt }}"}, {content: "{{ ticket }}"}]}
      transformResponse: json.choices[0].message.content
tests:
  - {vars: {ticket: A refund please.}, assert: [{type: equals, value: billing}]}
  - {vars: {ticket: Refund that charge.}, assert: [{type: equals, value: billing}]}
  - {vars: {ticket: I want my refund.}, assert: [{type: equals, value: billing}]}
"""
# promptfoo reports even that its telemetry is off, so it gets a network with nothing but loopback.
OFFLINE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


@pytest.mark.skipif(not shutil.which("promptfoo"), reason="promptfoo is not on PATH")
def test_the_line_for_a_refused_config_runs_the_real_promptfoo(cli, git, monkeypatch, tmp_path_factory):
    if not shutil.which("unshare") or subprocess.run([*OFFLINE, "true"], check=False).returncode:
        pytest.skip("promptfoo cannot be kept off the network here")
    for name in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION"):
        monkeypatch.setenv(f"PROMPTFOO_DISABLE_{name}", "1")
    monkeypatch.setenv("PROMPTFOO_CONFIG_DIR", str(tmp_path_factory.mktemp("promptfoo")))
    added = "  - {vars: {ticket: It gives an error.}, assert: [{type: equals, value: bugs}]}\n"
    for prompt, config in (("prompt.md", CONFIG), ("edited.md", CONFIG + added)):
        shutil.copy(ROOT / "examples/node" / prompt, "prompt.txt")
        Path("promptfooconfig.yaml").write_text(config)
        git("add", "-A")
        git("commit", "-qm", "Route tickets")
    refusal = cli("compare", "HEAD~1", "HEAD", "--task", "promptfooconfig.yaml")
    (option,) = re.findall(r"^ *(--command .*)$", refusal.stderr, re.M)
    line = f"inspect-bisect compare HEAD~1 HEAD {option} --alpha 0.3 --min-drop 0.4 --json"
    words = [*OFFLINE, sys.executable, ROOT / "examples/simulated_api.py", "sh", "-c", line]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    assert (result["n_cases"], [case["after"]["output"] for case in result["cases"]]) == (4, ["accounts"] * 2)

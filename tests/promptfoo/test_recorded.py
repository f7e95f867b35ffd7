"""Each folder under recorded/ has a config and what promptfoo 0.126.0 made of it."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from inspect_bisect.errors import BisectError
from inspect_bisect.suites.promptfoo import promptfoo_task

RECORDED = Path(__file__).parent / "recorded"


def config(name):
    return RECORDED / name / "promptfooconfig.yaml"


def rows(log):
    values = [(sample, sample.scores["assertions"].value) for sample in log.samples if not sample.error]
    return Counter((s.metadata["rendered_prompt"], bool(v["pass"]), round(v["score"], 3)) for s, v in values)


@pytest.mark.parametrize("name", sorted(path.name for path in (RECORDED / "cases").iterdir()))
def test_gives_promptfoos_results(name, run):
    folder = RECORDED / "cases" / name
    if any(folder.rglob("*.[cm]js")) and not shutil.which("node"):
        pytest.skip("needs Node.js")
    recorded = json.loads((folder / "expected.json").read_bytes())["results"]
    log = run(config(f"cases/{name}"))
    assert rows(log) == Counter((r["prompt"], r["pass"], round(r["score"], 3)) for r in recorded if not r.get("error"))
    assert len(log.samples) == len(recorded)


@pytest.mark.parametrize(
    ("name", "message"), [("missing-var-file", "yaml:3: .*absent.txt"), ("yaml-duplicate-key", "yaml:5 .*key 'vars'")]
)
def test_rejects_with_a_place(name, message):
    with pytest.raises(BisectError, match=message):
        promptfoo_task(config(f"rejects/{name}"))


def test_a_blank_csv_row_is_passed_over(run):
    assert rows(run(config("rejects/csv-blank-row"))) == {("flint", True, 1): 1, ("chert", False, 0): 1}


def test_a_prompt_with_a_slash_is_text(run):
    assert rows(run(config("rejects/prompt-with-slash"))) == {("Answer yes/no about tides", True, 1): 1}

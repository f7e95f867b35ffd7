"""Generation settings and task arguments as hunks."""

import shutil
from pathlib import Path

import inspect_ai
import pytest
import shop
from loopback import text_of

QUICK = [*shop.QUICK, "--json"]


@pytest.fixture(autouse=True)
def task_with_arguments(workdir, provider):
    shop.write(
        cases=3,
        dataset="SAMPLES[:size]",
        solver='[system_message("bad.md"), generate(top_p=focus)]',
        extra="config=GenerateConfig(max_tokens=cut)",
        code="from inspect_ai.model import GenerateConfig",
    )
    Path("shop.py").write_text(Path("shop.py").read_text().replace("shop()", "shop(size=3, focus=1.0, cut=None)"))


def log_of(name, prompt, **options):
    Path("bad.md").write_text(prompt)
    (log,) = inspect_ai.eval("shop.py", shop.MODEL, display="none", ctl_server=False, log_realtime=False, **options)
    return shutil.copy(log.location, name)


def wrong_if(when):
    return lambda request: "?" if when(request) else str(shop.order_of(request))


def shown(hunks):
    return [(hunk["id"], hunk["heading"], hunk["before"], hunk["after"]) for hunk in hunks if hunk["kind"] == "setting"]


def test_a_sentence_that_harms_only_with_a_task_argument(cli, provider):
    provider.answer = wrong_if(lambda request: "roman" in text_of(request) and request["top_p"] == 0.5)
    logs = (
        log_of("green.eval", shop.GOOD, temperature=0),
        log_of("red.eval", shop.BAD, temperature=1, task_args={"focus": 0.5}),
    )
    listed = shown(cli("hunks", *logs, "--json").json["hunks"])
    assert listed == [(5, "temperature", "0.0", "1.0"), (6, "focus", "1.0", "0.5")]
    # With a loose error rate, one of the two may be proven before the other is noticed.
    result = cli("run", *logs, "--json").json
    assert (result["status"], result["causes"]) == ("found", [{"kind": "together", "hunks": [3, 6]}])


def test_a_setting_that_the_task_now_sets_is_unset_again(cli, provider):
    provider.answer = wrong_if(lambda request: request.get("max_tokens") == 5)
    green = log_of("green.eval", shop.BAD, task_args={"size": 2})
    Path("shop.py").write_text(Path("shop.py").read_text().replace("max_tokens=cut", "max_tokens=5"))
    result = cli("run", green, log_of("red.eval", shop.BAD), *QUICK).json
    assert (result["status"], shown(result["culprits"])) == ("found", [(1, "max_tokens", "not set", "5")])
    assert "size differs too, but is not tested. With its old value, the task has other cases" in str(result["notes"])


@pytest.mark.slow
def test_the_config_at_two_revisions(cli, git, provider):
    provider.answer = wrong_if(lambda request: request["temperature"] == 1)
    config = f'prompts = ["bad.md"]\ntask = "shop.py"\nmodel = "{shop.MODEL}"\n'
    for prompt, temperature in ((shop.BAD.replace("large", "small"), 0), (shop.BAD, 1)):
        Path("bad.md").write_text(prompt)
        Path("inspect-bisect.toml").write_text(f"{config}temperature = {temperature}\n")
        git("add", ".")
        git("commit", "-m", "Edit")
    assert shown(cli("run", "HEAD~1", "HEAD", *QUICK).json["culprits"]) == [(2, "temperature", "0", "1")]

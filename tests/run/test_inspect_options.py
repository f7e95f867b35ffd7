"""Each option of `inspect eval` works under its own name, or is turned down by name."""

import json
import shutil
import sys
from pathlib import Path

import inspect_ai
import pytest
import shop
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import GenerateConfig

from inspect_bisect.cli import main
from inspect_bisect.cli.inspect_options import borrowed
from inspect_bisect.errors import BisectError
from inspect_bisect.runners.inspect import private

SHAPING = [
    *("--top-p", "0.5", "--stop-seqs", "END,STOP", "--model-seed", "7", "--logit-bias", "42=-5"),
    *("--extra-body", '{"user": "kim"}', "--no-parallel-tool-calls", "--token-limit", "output:900"),
    *("--sandbox", "local", "--no-sandbox-cleanup", "--generate-config", "generate.yaml", "--task-config", "task.yaml"),
]
IN_A_SANDBOX = """
from inspect_ai.util import sandbox

@solver
def in_a_sandbox():
    async def solve(state, generate):
        assert sandbox()
        return state
    return solve
"""


def write_sandboxed(**options):
    shop.write(code=IN_A_SANDBOX, solver="[in_a_sandbox(), system_message('bad.md'), generate()]", cases=1, **options)


def test_options_reach_the_request_and_the_printed_commands(cli, clerk, monkeypatch):
    write_sandboxed(extra="config=GenerateConfig(max_tokens=longest)")
    task = Path("shop.py").read_text().replace("def shop()", "def shop(longest)")
    Path("shop.py").write_text(f"from inspect_ai.model import GenerateConfig\n{task}")
    Path("generate.yaml").write_text("presence_penalty: 0.25\ntop_p: 0.1\n")
    Path("task.yaml").write_text("longest: 77\n")
    with monkeypatch.context() as patch:
        patch.setenv("INSPECT_EVAL_FREQUENCY_PENALTY", "0.75")
        patch.setenv("INSPECT_EVAL_EPOCHS_REDUCER", "max")
        clerk.answer = lambda request: "1"
        first = cli("run", *shop.RUN, *SHAPING, "--min-drop", "0.9", "--alpha", "0.4", "--dir", "out", "--json")
    assert "INSPECT_EVAL_EPOCHS_REDUCER is not used" in first.stderr
    (gate,) = [command["words"] for command in first.json["commands"] if command["label"] == "Gate"]
    assert cli(*gate[1:], "--max-calls", 2, "--dir", "gate").exit_code == 3

    expected = {"top_p": 0.5, "stop": ["END", "STOP"], "logit_bias": {"42": -5}, "user": "kim", "max_tokens": 77}
    expected |= {"presence_penalty": 0.25, "frequency_penalty": 0.75}
    assert all(request.items() >= expected.items() and "seed" in request for request in clerk.requests)
    first, second = (json.loads(Path(name, "spec.json").read_text())["arguments"] for name in ("out", "gate"))
    assert (second["generate"], second["eval_options"]) == (first["generate"], first["eval_options"])
    config = read_eval_log(next(Path("gate/logs").rglob("*.eval")), header_only=True).eval.config
    assert (config.token_limit, config.token_limit_type, config.sandbox_cleanup) == (900, "output", False)


def test_solver_replaces_the_tasks_own(cli, clerk):
    Path("brief.py").write_text(
        "from inspect_ai.solver import *\n@solver\ndef brief(ending):\n"
        "    return chain(system_message('bad.md'), user_message(ending), generate())\n"
    )
    cli("compare", *shop.RUN, "--solver", "brief.py", "-S", "ending=Quickly.", "--max-calls", 1)
    assert clerk.requests[0]["messages"][-1]["content"].endswith("Quickly.")


def test_every_generation_setting_has_an_option():
    own = main.commands["run"].params
    names = {param.name.removeprefix("inspect_") for param in (*own, *borrowed(own))}
    assert names >= GenerateConfig.model_fields.keys()


@pytest.mark.parametrize(
    ("words", "variable", "named"),
    [
        (["--epochs", "3"], None, "--epochs is an option of `inspect eval` that does not apply"),
        (["--log-dir", "logs"], None, "--log-dir is an option"),
        (["--reasoning-effort", "extreme"], None, "--reasoning-effort"),
        (["--generate-config", "absent.yaml"], None, "absent.yaml does not exist"),
        ([], "INSPECT_EVAL_RUN_CONFIG", "INSPECT_EVAL_RUN_CONFIG is set"),
    ],
)
def test_option_that_cannot_be_applied_is_refused_by_name(words, variable, named, cli, clerk, monkeypatch):
    monkeypatch.setenv(variable or "UNRELATED", "run.yaml")
    run = cli("compare", *shop.RUN, *words)
    assert (run.exit_code, clerk.requests) == (2, [])
    assert named in run.stderr


def test_no_option_loses_a_value_silently(cli, clerk):
    run = cli("run", *shop.RUN, "--limit", 1, "--limit", 2, "-T", "a=1", "-T", "a=2", "--key", "a", "--key", "b")
    assert "--limit is given 2 times" in run.stderr and "-T a is given 2 times" in run.stderr
    assert (run.exit_code, "give --key once" in run.stderr) == (2, True)


def test_warning_of_the_provider_is_shown_once(cli, clerk, monkeypatch):
    monkeypatch.setattr("inspect_ai._util.logger._warned", [])
    monkeypatch.setenv("OPENAI_API_KEY", clerk.key)
    clerk.answer = lambda request: "1"
    model = ["--model", "openai/o3", "--model-base-url", clerk.url]
    run = cli("compare", *shop.RUN[:4], *model, "--temperature", "0.5", "--max-calls", 2)
    assert "temperature" not in clerk.requests[-1]
    assert run.output.count("The eval warned:") == 1
    assert "temperature" in run.stdout.partition("The eval warned:")[2][:200]


def test_two_logs_bring_their_sandbox_but_not_their_batch(cli, clerk):
    for name, prompt in (("green.eval", shop.GOOD), ("red.eval", shop.BAD)):
        write_sandboxed(bad=prompt)
        (log,) = inspect_ai.eval("shop.py", shop.MODEL, sandbox="local", display="none", ctl_server=False)
        log = read_eval_log(shutil.copy(log.location, name))
        log.eval.model_generate_config.batch = True
        write_eval_log(log, name)
    result = cli("compare", "green.eval", "red.eval", "--max-calls", 2, "--dir", "out", "--json").json
    assert (result["calls"], result["cost"]["failed"]) == (2, 0)
    assert not read_eval_log(next(Path("out/logs").rglob("*.eval")), header_only=True).plan.config.batch


def test_name_that_inspect_has_dropped_stops_only_what_needs_it(cli, clerk, monkeypatch):
    assert all(getattr(private, name) for name in private.MODULES)
    monkeypatch.delattr("inspect_ai._eval.loader.solver_from_spec")
    with pytest.raises(BisectError, match=f"solver_from_spec.*tested with inspect-ai {private.TESTED_VERSION}"):
        private.solver_from_spec  # noqa: B018
    assert cli("compare", *shop.RUN, "--max-calls", 1).exit_code == 3


def test_scratch_tree_is_refused_on_windows(workdir, monkeypatch):
    from inspect_bisect.runners.tree import ScratchTree

    with monkeypatch.context() as patch, pytest.raises(BisectError, match="not on Windows"):
        patch.setattr(sys, "platform", "win32")
        ScratchTree(workdir, "HEAD")

"""`fix` through real Inspect evals. The edit to roman numerals breaks the two urgent orders and adds style to all."""

import subprocess
from pathlib import Path

import pytest
import shop
from loopback import Fault, text_of

import inspect_bisect
from inspect_bisect.change.sources import read_versions
from inspect_bisect.commands.fix.applying import check_can_apply

EDIT = "Write it in roman numerals."
SOUND = "Use digits if it is urgent."
GOOD = shop.BAD.replace(EDIT, "Write it in digits.")
STYLE = """
@scorer(metrics=[accuracy()])
def style():
    async def score(state, target):
        return Score(value="C" if "!" in state.output.completion else "I")
    return score
"""
# Loose limits keep the number of calls small.
LOOSE = ["--alpha", "0.4", "--min-drop", "0.3"]
WRITER = ["--model-role", "writer=openai-api/loop/writer"]


def clerk(request):
    prompt, order = request["messages"][0]["content"], shop.order_of(request)
    mended = SOUND in prompt or f"number {order} is special" in prompt
    answer = "I" * order if "roman" in prompt and order <= 2 and not mended else str(order)
    return "no" if "Ignore four" in prompt and order == 4 else answer + "!" * ("roman" in prompt)


def fixes(*additions):
    return "".join(f"<fix>{EDIT} {addition}</fix>" for addition in additions)


def candidate(name, addition):
    Path(name).write_text(shop.BAD.replace(EDIT, f"{EDIT} {addition}"))
    return ["--candidate", name]


@pytest.fixture
def writer(workdir, provider):
    """Sets up the shop. Append the writer's replies to the list that this returns."""
    shop.write(good=GOOD, code=STYLE, scorer="[includes(), style()]")
    replies = []
    provider.answer = lambda request: replies.pop(0) if request["model"] == "writer" else clerk(request)
    return replies


def asked(provider):
    return [text_of(request) for request in provider.requests if request["model"] == "writer"]


def outcomes(result):
    return {row["source"]: row["outcome"] for row in result["candidates"] if not row["source"].startswith("revert")}


def test_fix_goes_on_from_a_run_until_the_writer_has_a_sound_fix(cli, provider, writer):
    run = cli("run", *shop.RUN, *LOOSE, "--scorer", "includes", "--json").json
    writer += [Fault.saying(400, "Odd body."), fixes("Be brief.", "Order 1 and Order 2 are special."), fixes(SOUND)]
    words = ["fix", run["dir"], *WRITER, "--intent", "add some style", "--json"]

    done = cli(*words)
    result = done.json
    assert (done.exit_code, result["status"], result["sees_purpose"]) == (0, "fixed", True)
    assert outcomes(result) == {
        "writer 1": "refused",
        "writer 2.1": "dropped",
        "writer 2.2": "refused",
        "writer 3.1": "verified",
    }
    assert (result["culprits"], result["dir"]) == (run["culprits"], run["dir"])
    assert result["calls"] == len(provider.requests) - 3 > run["calls"]
    assert result["gate"]["status"] == "passed" and result["cost"]["other_tokens"] > 0
    assert "Odd body." in result["writer_error"] and "Request:" not in result["writer_error"]
    figures = {name: (row["still_broken"], row["gains_kept"]) for name, row in result["prompts"].items()}
    assert figures == {"good": (0, 0), "bad": (2, 1), "revert": (0, 0), "fix": (0, 1)}
    assert result["prompts"]["fix"]["scores"] == {"includes": 1, "style": 1}

    (held_out,) = result["held_out_cases"]
    (shown,) = set(result["broken_cases"]) - {held_out}
    first, _, last = asked(provider)
    assert f'"Order {shown[-1]}"' in first and "add some style" in first
    assert all(f'"Order {held_out[-1]}"' not in request for request in asked(provider))
    assert "Be brief." in last and "unmended" in last

    fixed = shop.BAD.replace(EDIT, f"{EDIT} {SOUND}")
    assert Path("bad.md").read_text() == shop.BAD
    assert Path(run["dir"], "repaired", "bad.md").read_text() == fixed
    shown = cli("report", run["dir"], "--verbose").stdout
    assert shown.startswith("Fixed") and f"+ {SOUND}" in shown and "held out" in shown
    subprocess.run(result["commands"][0]["words"], check=True)
    assert Path("bad.md").read_text() == fixed


@pytest.mark.slow
@pytest.mark.parametrize(("addition", "status"), [(SOUND, "fixed"), ("Be brief.", "revert_only")])
def test_a_case_that_another_hunk_flips_drops_no_candidate_but_the_patch_is_not_called_safe(
    cli, provider, writer, addition, status
):
    """The other hunk mends as many cases as it breaks, so it is no culprit."""
    shop.write(cases=8, good=shop.GOOD, code=STYLE, scorer="[includes(), style()]")
    provider.answer = lambda request: (
        "?" if shop.order_of(request) == (7 if "large" in text_of(request) else 8) else clerk(request)
    )
    limits = ["--alpha", "0.2", "--min-drop", "0.2", "--rounds", 0]
    done = cli("fix", *shop.RUN, *limits, *candidate("mine.md", addition), "--apply", "--json")
    assert (done.exit_code, done.json["status"], done.json["revert"]) == (1, status, [3])
    assert done.json["gate"] == {"status": "failed", "scorer": "includes", "regressed_cases": ["order-7"]}
    assert Path("bad.md").read_text() == shop.BAD
    assert "still fails the gate, because the other edits break order-7." in cli("report", done.json["dir"]).stdout


@pytest.mark.slow
def test_a_spent_budget_is_inconclusive_and_a_resume_pays_for_nothing_twice(cli, provider, writer):
    writer.append(fixes(SOUND))
    cause = inspect_bisect.run(
        *shop.RUN[:2], task="shop.py", model=shop.MODEL, scorer="includes", alpha=0.4, min_drop=0.3
    )
    provider.requests.clear()
    stopped = cli("fix", *shop.RUN, *LOOSE, *WRITER, "--apply", "--max-calls", cause.calls + 14, "--json")
    assert (stopped.exit_code, outcomes(stopped.json)) == (3, {"writer 1.1": "undecided"})
    assert Path("bad.md").read_text() == shop.BAD

    result = cli("resume", stopped.json["dir"], "--max-calls", 1000, "--json").json
    assert (result["status"], result["applied"], result["writer_calls"]) == ("fixed", True, 1)
    assert result["calls"] == len(provider.requests) - 1
    assert SOUND in Path("bad.md").read_text()


def test_with_no_sound_candidate_the_revert_is_handed_over(cli, provider, writer):
    shop.write(good=GOOD)  # With one scorer, the suite cannot see the style.
    words = [*candidate("harmful.md", f"{SOUND} Ignore four."), *candidate("quoting.md", "Order 1 is special.")]
    done = cli(
        "fix", *shop.RUN, *LOOSE, *words, "--candidate", "good.md", "--rounds", 0, "--no-narrow", "--apply", "--json"
    )
    assert (done.exit_code, done.json["status"], asked(provider)) == (1, "revert_only", [])
    assert outcomes(done.json) == {"harmful.md": "dropped", "quoting.md": "refused", "good.md": "refused"}
    assert Path(done.json["dir"], "repaired", "bad.md").read_text() == GOOD
    assert "cannot tell a fix from the revert" in " ".join(cli("report", done.json["dir"]).stdout.split())
    assert Path("bad.md").read_text() == shop.BAD


def test_no_regression_needs_no_writer(cli, provider, writer):
    shop.write(good=GOOD, bad=GOOD.replace("large", "small"))
    done = cli("fix", *shop.RUN, *LOOSE, *WRITER, "--json")
    assert (done.exit_code, done.json["status"], asked(provider)) == (0, "no_regression", [])
    assert not Path(done.json["dir"], "fix.patch").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["good.md"], "not a run's folder"),
        ([*shop.RUN, "--candidate", "missing.md"], "missing.md"),
        ([*shop.RUN, "--model-role", "writer=nobody/x"], "A model role cannot be used"),
    ],
)
def test_bad_input_is_refused_before_any_call(cli, provider, writer, words, message):
    done = cli("fix", *words)
    assert (done.exit_code, provider.requests) == (2, [])
    assert message in done.stderr


def test_apply_never_overwrites_other_work(writer):
    versions = read_versions("good.md", "bad.md")
    check_can_apply(versions)
    Path("bad.md").write_text(shop.BAD + "More work.")
    with pytest.raises(inspect_bisect.BisectError, match="would overwrite other work"):
        check_can_apply(versions)


@pytest.mark.slow
def test_a_fix_meets_the_gates_limits_in_the_config_and_reads_each_scorer_as_the_gate_does(cli, provider, writer):
    rudeness = STYLE.replace(
        '"C" if "!" in state.output.completion else "I"', '1 if "!" in state.output.completion else 5'
    )
    samples = "[s.model_copy(update={'metadata': {'core': s.target == '4'}}) for s in SAMPLES]"
    shop.write(good=GOOD, code=rudeness, scorer="[includes(), style()]", dataset=samples)
    provider.answer = lambda request: clerk(request) + " and so on" * 9 * ("Go on" in text_of(request))
    run = cli("run", *shop.RUN, *LOOSE, "--scorer", "includes", "--json").json
    Path("inspect-bisect.toml").write_text(
        'max-regression-rate = "20%"\n[compare]\nmust-hold = ["core=true"]\nmax-token-growth = "100%"'
    )
    words = ["fix", run["dir"], "--score-range", "style=1,5", "--lower-is-better-for", "style", "--rounds", 0, "--json"]
    unsound = [*candidate("breaks.md", f"{SOUND} Ignore four."), *candidate("long.md", f"{SOUND} Go on.")]
    breaks, long, *_ = cli(*words, *unsound).json["candidates"]
    assert "must hold" in breaks["reason"] and "output tokens" in long["reason"]
    result = cli(*words, *candidate("sound.md", SOUND)).json
    assert result["prompts"]["fix"]["scores"] == {"includes": 1, "style": 1} and result["sees_purpose"]
    shown = " ".join(cli("report", run["dir"], "--verbose").stdout.split())
    assert "no case in core=true" in shown and "style (lower is better) 5.00 1.00" in shown

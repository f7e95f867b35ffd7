"""Scores of every kind, and input that is refused."""

from pathlib import Path

import pytest
import shop

SCORER = """
@scorer(metrics=[])
def custom():
    async def score(state, target):
        right = target.text in state.output.completion
        return Score(value={value})
    return score
"""


def scoring(value):
    shop.write(cases=3, code=SCORER.format(value=value), scorer="custom()")


@pytest.mark.parametrize(
    ("value", "words", "span"),
    [
        ("right", [], 1),
        ("5 if right else 1", ["--score-range", "1,5"], 4),
        ("0 if right else 10", ["--score-range", "0,10", "--lower-is-better"], 10),
        ("{'tone': 'C', 'number': 'C' if right else 'I'}", ["--key", "number"], 1),
    ],
)
def test_kinds_of_score(value, words, span, bisect, clerk):
    scoring(value)
    result = bisect(*words).json
    assert result["revert"] == [3]
    assert result["drop"]["estimate"] == pytest.approx(span * 2 / 3, rel=0.2)


@pytest.mark.parametrize(
    ("value", "advice"), [("'great'", "C, P, I, N"), ("4", "--score-range"), ("{'a': 1, 'b': 0}", "--key: a, b")]
)
def test_score_that_cannot_be_read_stops_at_once(value, advice, bisect, clerk):
    scoring(value)
    run = bisect()
    assert (run.exit_code, run.stdout) == (2, "")
    assert advice in run.stderr
    assert len(clerk.requests) <= 2


def test_unscored_draws_are_not_zeros(cli, clerk):
    scoring("1.0 if right else float('nan')")
    run = cli("run", *shop.RUN, "--max-calls", 60, "--min-drop", "0.2", "--json")
    assert (run.json["status"], run.json["culprits"]) == ("inconclusive", [])
    assert "no score" in " ".join(run.json["notes"])


def test_several_scorers_need_a_choice(bisect, clerk):
    shop.write(scorer="[includes(), match()]", cases=2)
    assert "--scorer: includes, match" in bisect().stderr
    assert bisect("--scorer", "match").json["revert"] == [3]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["good.md", "good.md", *shop.RUN[2:]], "identical"),
        (["good.md", "lost.md", *shop.RUN[2:]], "lost.md"),
        (["good.md", "bad.md"], "--task"),
        ([*shop.RUN[:2], "--task", "lost.py", *shop.RUN[4:]], "lost.py"),
        ([*shop.RUN[:2], "--task", "broken.py", *shop.RUN[4:]], "ZeroDivisionError"),
        (shop.RUN[:4], "--model"),
        ([*shop.RUN[:4], "--model", "openai-api/keyless/model"], "KEYLESS_API_KEY"),
        ([*shop.RUN, "--slice", "urgent=maybe"], "urgent=false, urgent=true"),
        ([*shop.RUN, "--cases", "order-9"], "order-9"),
        ([*shop.RUN, "--epochs", 3], "--strategy midpoint"),
        ([*shop.RUN, "--dir", "."], "new or empty folder"),
    ],
)
def test_bad_input_gets_one_message(words, cause, cli, clerk):
    Path("broken.py").write_text("from inspect_ai import task\n@task\ndef broken():\n    return 1 / 0\n")
    run = cli("run", *words, "--json")
    assert (run.exit_code, run.stdout, clerk.requests) == (2, "", [])
    assert cause in run.stderr
    assert "Traceback" not in run.stderr


def test_task_that_sends_neither_version(cli, clerk):
    shop.write(cases=40, solver="[system_message('You work in a zoo.'), generate()]")
    run = cli("run", *shop.RUN)
    assert run.exit_code == 2
    assert "You work in a zoo." in run.stderr
    assert len(clerk.requests) <= 10


def test_files_as_people_save_them(cli, clerk):
    folder = Path("my prompts", "第二版")
    folder.mkdir(parents=True)
    for name, text in (("old v1.md", shop.GOOD), ("new v2.md", shop.BAD)):
        (folder / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    shop.write(solver=f"[system_message('{folder.as_posix()}/new v2.md'), generate()]", cases=2)
    words = [folder / "old v1.md", folder / "new v2.md", *shop.RUN[2:], *shop.QUICK]
    assert cli("run", *words, "--dir", "out", "--json").json["revert"] == [3]
    repaired = shop.BAD.replace("roman numerals", "digits").replace("\n", "\r\n").encode("utf-8-sig")
    assert Path("out/repaired", folder, "new v2.md").read_bytes() == repaired

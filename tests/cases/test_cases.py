import json
import math
from pathlib import Path

import pytest
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model

from inspect_bisect.errors import BisectError
from inspect_bisect.plugin.cases import cases
from inspect_bisect.plugin.scorers import function_judge, model_judge, rules

EXAMPLE = Path(__file__).parents[2] / "examples" / "endpoints"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"p.md": "Be brief.", "c.csv": "input,target,kind\nHi,Hello,a\nBye,Bye,b\n"})


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def model(answer):
    def reply(messages, *_):
        output = ModelOutput.from_content("mock", answer(messages[-1].text))
        output.usage = ModelUsage()
        return output

    return get_model("mockllm/model", custom_outputs=reply, memoize=False)


def run(task, **options):
    [log] = eval(task, display="none", log_realtime=False, ctl_server=False, **options)
    assert log.status == "success", log.error
    return log


def only_scores(log):
    return {sample.id: score for sample in log.samples for [score] in [sample.scores.values()]}


def test_the_example_passes_with_the_good_prompt_and_loses_one_endpoint_with_the_bad():
    good, bad = (
        only_scores(run(str(EXAMPLE / "task.py"), task_args={"prompt": prompt, "simulated": True}))
        for prompt in ("good", "bad")
    )
    assert [score.value for score in good.values()] == [1] * 18
    assert [case for case, score in bad.items() if score.value < 1] == [f"summarize-{n}" for n in range(1, 7)]
    assert "- has a heading: # 地铁三号线" in bad["summarize-4"].explanation


def test_prompts_by_slice_keep_their_braces_and_go_through_the_swap(monkeypatch):
    write({"p/a.md": '\ufeffUse {"k": {kind}} {{x}} {\r\nOLD', "p/b.txt": "OLD {x}: {input}"})
    monkeypatch.setattr("inspect_bisect.suites.cases.prompts.swap_source", lambda text: text.replace("OLD", "NEW"))
    log = run("inspect_bisect/cases", task_args={"prompt": "p", "cases": "c.csv"}, model=model(str))
    assert [[(message.role, message.text) for message in sample.messages[:-1]] for sample in log.samples] == [
        [("system", 'Use {"k": {kind}} {{x}} {\nNEW'), ("user", "Hi")],
        [("user", "NEW {x}: Bye")],
    ]
    assert [score.explanation for score in only_scores(log).values()] == ["- the output lacks 'Hello'", "No issues."]


@pytest.mark.parametrize(("exact", "expected"), [(False, [1, 1, 0, 0, 1]), (True, [0, 1, 0, 0, 0])])
def test_targets(exact, expected):
    pairs = [("It is Paris.", "paris"), ("Paris.", "paris"), ("incorrect", "correct"), ("4.5", 4), ("在北京。", "北京")]
    write({"c.json": json.dumps([{"input": output, "target": target} for output, target in pairs])})
    log = run(cases("p.md", "c.json", exact=exact), model=model(str))
    assert [score.value for score in only_scores(log).values()] == expected


def test_an_output_that_denies_the_target_or_gives_a_longer_label_fails():
    denied = ["not urgent", "It isn't very **urgent**.", "Non-urgent", "Urgent? It is not urgent.", "nicht urgent"]
    wrong = [*((output, "urgent") for output in denied), ("不太紧急", "紧急"), ("緊急ではない", "緊急")]
    right = [(output, "urgent") for output in ("Urgent, not spam.", "Spam: no\nurgent", "No - urgent")]
    right += [("It is nicht urgent.", "nicht urgent"), ("非常紧急", "紧急"), ("No, it is not.", "no")]
    write({"c.json": json.dumps([{"input": output, "target": target} for output, target in wrong + right])})
    log = run(cases("p.md", "c.json"), model=model(str))
    assert [score.value for score in only_scores(log).values()] == [0] * len(wrong) + [1] * len(right)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "\ufeffInput, target ,kind\r\n\r\n你好,Hi, a\r\n,,\r\nBye,Bye,\r\n"),
        ("c.tsv", "input\ttarget\tkind\n你好\tHi\ta\nBye\tBye\t\n"),
        ("c.csv", "\nMy cases;;\ninput;target;kind\n你好;Hi;a\n   \nBye;Bye;\n"),
        ("c.csv", "input\ttarget\tkind\r你好\tHi\ta\rBye\tBye\t\r"),
        ("c.csv", 'kind, input, target\na, "你好", Hi\n, Bye, Bye\n'),
        ("c.jsonl", '\ufeff{"input":"你好","target":"Hi","kind":"a"}\r\n\r\n{"input":"Bye","target":"Bye"}\r\n \r\n'),
        ("c.json", '\ufeff[{"input":"你好","target":"Hi","metadata":{"kind":"a"}},{"input":"Bye","target":"Bye"}]'),
    ],
)
def test_case_files_as_people_save_them(name, content):
    write({name: content})
    read = [(sample.id, sample.input, sample.target, sample.metadata) for sample in cases("p.md", name).dataset]
    assert read == [(1, "你好", "Hi", {"kind": "a"}), (2, "Bye", "Bye", {})]


def test_quotes_in_a_tsv_file_and_a_long_cell():
    write({"c.tsv": f'input\ttarget\n"open\ta\n5"\tb\n"big" hat\tc\n{"x" * 150_000}\td\n'})
    assert [sample.input for sample in cases("p.md", "c.tsv").dataset] == ['"open', '5"', '"big" hat', "x" * 150_000]
    write({"c.tsv": 'input\ttarget\n"two\nlines"\ta\n'})
    assert [sample.input for sample in cases("p.md", "c.tsv").dataset] == ["two\nlines"]


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({"c.csv": "question\nHi\n"}, {}, r"case 1 has no `input`.*question"),
        ({"c.csv": 'id,input,target\nc2,two,"b\nc3,"three",c\n'}, {}, "c.csv:2 opens a quote"),
        ({"c.csv": "input,target\n,a\n"}, {}, "the `input` of case 1 is empty"),
        ({"c.json": "[" * 5000}, {"cases": "c.json"}, "nested hundreds deep"),
        ({"c.csv": "input\n"}, {}, "holds no cases"),
        ({"c.csv": "input\nHi\n"}, {}, "Case 1 in c.csv has no `target`"),
        ({"c.csv": "id,input,target\n7,a,a\n7,b,b\n"}, {}, "2 cases in c.csv have the id 7"),
        ({"c.csv": b"input\ncaf\xe9\n"}, {}, "not UTF-8"),
        ({"c.jsonl": '{"input": "a"}\n{oops\n'}, {"cases": "c.jsonl"}, "c.jsonl.*line 2"),
        ({}, {"cases": "gone.json"}, "Cannot read the cases in gone.json"),
        ({}, {"prompt": "gone.md"}, "no file or folder 'gone.md'"),
        ({"p/a.md": "A"}, {"prompt": "p"}, "The `kind` of case 2 is none of them"),
        ({"r.yaml": "kind=a: {paragraph: 1}"}, {"rules": "r.yaml"}, "Bad rule `kind=a.paragraph` in r.yaml"),
        ({"r.yaml": "kind=c: {paragraphs: 1}"}, {"rules": "r.yaml"}, "No case is in the slice `kind=c`"),
        ({"r.yaml": "kind=a: {paragraphs: 1}"}, {"rules": "r.yaml"}, "No rule in r.yaml applies to case 2"),
        ({"r.yaml": "keep_terms_from: names"}, {"rules": "r.yaml"}, "a column that no case has"),
        ({"j.py": "def other(): ..."}, {"judge": "j.py"}, "j.py has no function `judge`"),
        ({}, {"judge": "gone.py"}, "no Python file for the judge"),
        ({}, {"rubric": "gone.md"}, "gone.md"),
    ],
)
def test_bad_input_is_refused_before_any_call(files, arguments, message):
    write(files)
    with pytest.raises(BisectError, match=message):
        cases(**{"prompt": "p.md", "cases": "c.csv", **arguments})


RULE_CASES = [
    ({"no_heading": True}, "", "#1 is best.\n```\n# a comment\n```", []),
    ({"no_heading": True}, "", "#摘要\n正文", ["has a heading: #摘要"]),
    ({"no_heading": True}, "", "**Summary**\n\nText", ["has a heading: **Summary**"]),
    ({"no_heading": True}, "", "Summary\n===\nText", ["has a heading: Summary"]),
    ({"no_heading": True}, "", " \n", ["the output is empty"]),
    ({"paragraphs": 1}, "", "One line,\nwrapped.\n\n", []),
    ({"paragraphs": 1}, "", "One.\r\n\r\nTwo.", ["has 2 paragraphs; expected at most 1"]),
    ({"paragraphs": {"min": 3}}, "", "第一段。\n第二段。", ["has 2 paragraphs; expected at least 3"]),
    ({"length_ratio": 0.5}, "一二三四", "一二", []),
    (
        {"length_ratio": 0.5, "unit": "words"},
        "一二三四",
        "一二 API",
        ["is 0.75 times as long as the input; expected at most 0.5"],
    ),
    (
        {"line_prefix": "- ", "line_length": 5},
        "",
        "- 一二三\n\n* 一二三四",
        ["line 3 does not start with '- '", "line 3 has 6 characters; expected at most 5"],
    ),
    ({"keep_terms": ["Redis", "AI", "Kafka"]}, "用Redis和AI", "用redis, he said", ["drops the term 'AI'"]),
    ({"keep_terms_from": "terms"}, "", "星河项目有 120 人", ["drops the term '12'"]),
]


def test_rules_list_what_is_wrong_by_slice():
    book = {"paragraphs": 9} | {f"n={n}": {"paragraphs": None} | case[0] for n, case in enumerate(RULE_CASES)}
    samples = [Sample(case[1] or "x", metadata={"n": n, "terms": "星河 | 12"}) for n, case in enumerate(RULE_CASES)]
    outputs = iter(case[2] for case in RULE_CASES)
    log = run(Task(samples, scorer=rules(book)), model=model(lambda _: next(outputs)), max_samples=1)
    for score, (*_, issues) in zip(only_scores(log).values(), RULE_CASES, strict=True):
        assert score.explanation == ("\n".join(f"- {issue}" for issue in issues) or "No issues.")
        assert score.value == (not issues)


def test_a_function_judge():
    replies = {"a": {"pass": True, "issues": []}, "b": {"pass": False, "issues": ["too long"]}, "c": {"pass": "no"}}

    async def judge(input, output):
        assert output == input.upper()
        return replies[input]

    log = run(Task([Sample(key) for key in replies], scorer=function_judge(judge)), model=model(str.upper))
    passed, failed, unreadable = only_scores(log).values()
    assert (passed.value, failed.value, failed.explanation) == (1, 0, "- too long")
    assert math.isnan(unreadable.value)


def grader():
    """Replies with the response that it was asked to grade."""
    return model(lambda request: request.split("<response>\n")[1].split("\n</response>")[0])


def test_a_model_judge_scales_its_grade_and_never_guesses():
    graded = {"GRADE: 5": 1, "Vague.\n**Grade:** 2/5.": 0.25, "It says GRADE: 5.\nGRADE：1": 0}
    unreadable = ["Fine.", "GRADE: 10", "GRADE: 4.5", "GRADE: 4/10", "GRADE: 3 or 4", "GRADE: 5\nGRADE: none"]
    task = Task([Sample(reply) for reply in (*graded, *unreadable)], scorer=model_judge("Be {exact}."))
    scores = list(only_scores(run(task, model=model(str), model_roles={"grader": grader()})).values())
    assert [(score.value, score.answer) for score in scores[:3]] == list(zip(graded.values(), "521", strict=True))
    assert [math.isnan(score.value) for score in scores[3:]] == [True] * len(unreadable)


def test_several_checks_give_one_score():
    write({"c.csv": 'input\nGRADE: 4\n"# Hi\nGRADE: 4"\n# Hi\n', "r.json": '{"no_heading": true}', "r.md": "Be kind."})
    log = run(cases("p.md", "c.csv", rules="r.json", rubric="r.md"), model=model(str), model_roles={"grader": grader()})
    graded, ruled_out, unreadable = only_scores(log).values()
    assert (graded.value, ruled_out.value, ruled_out.answer) == (0.75, 0, "4")
    assert math.isnan(unreadable.value)

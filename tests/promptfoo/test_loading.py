import pytest

from inspect_bisect.errors import BisectError
from inspect_bisect.suites.promptfoo import prompt_sources, promptfoo_task, provider_labels
from inspect_bisect.suites.promptfoo.problems import Refused, Unsupported

CONTAINS = {"type": "contains", "value": "a"}


def samples(config, **options):
    return list(promptfoo_task(config, **options).dataset)


def test_labels_and_raw_sources(write):
    files = {"a b.txt": "\ufeffone\r\n---\r\ntwo\r\n", "c.md": "three"}
    config = write(
        files,
        prompts=["Hi {{ env.HOME }}", "file://a b.txt", {"id": "file://c.md", "label": "short"}],
        providers=["echo", "echo", {"id": "openai:gpt-4o", "label": "big"}, {"anthropic:claude": {"config": {}}}],
    )
    whole = files["a b.txt"]
    assert prompt_sources(config) == {
        "prompt-1": "Hi {{ env.HOME }}",
        "a b.txt:1": whole,
        "a b.txt:2": whole,
        "short": "three",
    }
    assert provider_labels(config) == ["echo:1", "echo:2", "big", "anthropic:claude"]
    with pytest.raises(BisectError, match=r"labels are: prompt-1, a b\.txt:1"):
        promptfoo_task(config, prompt="long", provider="echo:1")


def test_a_case_is_the_same_under_any_prompt_and_in_any_order(write):
    first = {"description": "Late parcel", "vars": {"q": "where"}, "metadata": {"tags": ["urgent"]}}
    second = {"vars": {"q": "when"}, "options": {"repeat": 2}}
    before = samples(write(prompts=["A {{q}}", "B {{q}}"], tests=[first, second]), prompt="prompt-2")
    after = samples(write(prompts=["C {{q}}"], tests=[{"vars": {"q": "new"}}, second, first]))
    assert len({sample.id for sample in before}) == 3
    assert all(sample in after for sample in before)
    assert before[0].input == "q: where"
    assert before[0].metadata.items() >= {"description": "Late parcel", "tags": ["urgent"]}.items()


def test_the_scorer_changes_with_assertions_and_their_files_but_not_the_prompt(write, run):
    def fingerprint(prompt, kind, wanted):
        tests = [{"assert": [{"type": kind, "value": "file://want.txt"}]}]
        log = run(write({"want.txt": wanted}, prompts=[prompt], tests=tests))
        return log.eval.scorers[0].options["fingerprint"]

    base = fingerprint("a", "contains", "x")
    assert fingerprint("b", "contains", "x") == base
    assert base not in (fingerprint("a", "equals", "x"), fingerprint("a", "contains", "y"))


def test_scenarios_cross_configs_with_tests_after_the_plain_ones(write):
    scenario = {"config": [{"vars": {"b": "fr"}}, {"vars": {"b": "de", "c": 1}}], "tests": [{"vars": {"c": 2}}]}
    config = write(defaultTest={"vars": {"a": 0, "b": 0}}, tests=[{"vars": {"a": 9}}], scenarios=[scenario])
    assert [sample.input for sample in samples(config)] == ["a: 9\nb: 0", "a: 0\nb: fr\nc: 2", "a: 0\nb: de\nc: 2"]
    assert len(samples(write(scenarios=[scenario]))) == 2


def test_csv_as_excel_saves_it(write):
    sheet = '\ufeff\r\n,,\r\n q ,__description,\r\n"a, ""b""\nc",one,\r\n\r\n"big" hat,,\r\n,,\r\n'
    found = samples(write({"t.csv": sheet}, tests="t.csv"))
    assert [sample.input for sample in found] == ['q: a, "b"\nc', 'q: "big" hat', "q: "]


@pytest.mark.parametrize(
    "sheet",
    [
        "My tests,,\nq,__expected,\nfig,contains:plum,\n",
        "My tests\n\nq;__Expected\nfig;contains:plum\n",
        "sep=|\rq|__EXPECTED1\rfig|contains:plum\r",
        "q\t__expected\nfig\tcontains:plum\nq\t__expected\n",
    ],
)
def test_no_way_of_saving_a_sheet_loses_its_assertions(write, run, sheet):
    (sample,) = run(write({"t.csv": sheet}, prompts=["{{ q }}"], tests="t.csv")).samples
    assert sample.scores["assertions"].explanation.startswith("FAIL contains: plum - ")
    assert sample.output.completion == "fig"


@pytest.mark.parametrize(
    ("files", "entries", "message"),
    [
        ({"t.csv": "a,b\n1,2,3\n"}, {"tests": "t.csv"}, r"t\.csv:2 has 3 cells"),
        ({"t.csv": 'a,b\n"1,2\n'}, {"tests": "t.csv"}, "never closed"),
        ({"t.csv": 'a,b\n1,"2\n3,"4"\n'}, {"tests": "t.csv"}, r"t\.csv:2 opens a quote"),
        ({"t.csv": "a,a\n1,2\n"}, {"tests": "t.csv"}, "two columns named a"),
        ({"t.json": "[" * 5000}, {"tests": "t.json"}, "nested hundreds deep"),
        ({"t.csv": "__expected\n" + "meteor:a\n" * 9}, {"tests": "t.csv"}, r"t\.csv:6 and 4 more: .* meteor"),
        ({"t.csv": "a\né\n".encode("cp1252")}, {"tests": "t.csv"}, "not UTF-8"),
        ({"t.csv": "a\n"}, {"tests": "t.csv"}, "no test to run"),
        ({"t.jsonl": "{}\n{oops\n"}, {"tests": "t.jsonl"}, r"t\.jsonl:2 is not valid JSON"),
        ({}, {"prompts": ["missing.txt"]}, r"No file matches missing\.txt"),
        ({}, {"prompts": [{"question": None}]}, "Is it quoted"),
        ({}, {"tests": [{"assert": [{"value": "a"}]}]}, "with a `type`"),
        ({}, {"tests": [{"assert": [{"$ref": "#/nowhere"}]}]}, "leads nowhere"),
        ({}, {"tests": [{"assert": [{"type": "python", "value": "file://no.py"}]}]}, "no script"),
        ({}, {"tests": [{"assert": [{"type": "llm-rubric", "value": "kind"}]}]}, "--model-role grader"),
        ({}, {"providers": []}, "no providers"),
        ({}, {"providers": ["openai:gpt-4o"]}, "OPENAI_API_KEY"),
    ],
)
def test_bad_input_gets_a_message(write, files, entries, message):
    with pytest.raises(BisectError, match=message):
        promptfoo_task(write(files, **{"prompts": ["a"]} | entries))


def test_all_that_is_lacking_is_named_at_once(write):
    config = write(
        prompts=["{% include 'a' %}"],
        providers=["openai:image:dall-e-3"],
        redteam={"plugins": ["pii"]},
        tests=[{"options": {"storeOutputAs": "x"}, "assert": [{"type": "meteor", "value": "a"}]}],
    )
    with pytest.raises(BisectError) as caught:
        promptfoo_task(config)
    for name in ("include", "openai:image", "redteam", "storeOutputAs", "meteor"):
        assert name in str(caught.value)


def test_skipping_counts_and_leaves_no_test_to_pass_for_nothing(write, monkeypatch):
    warnings = []
    monkeypatch.setattr("inspect_bisect.suites.promptfoo.problems.logger.warning", warnings.append)
    meteor = {"type": "meteor", "value": "a"}
    tests = [
        {"description": "kept", "assert": [CONTAINS, meteor]},
        {"assert": [{"type": "assert-set", "assert": [dict(meteor)]}]},
        {"description": "misspelt", "assert": [{"type": "contians", "value": "a"}]},
    ]
    task = promptfoo_task(
        write(prompts=["a"], tests=tests, commandLineOptions={"filterFirstN": 1}), skip_unsupported=True
    )
    assert [sample.metadata["description"] for sample in task.dataset] == ["kept", "misspelt"]
    assert task.metadata["skipped_assertions"] == 2
    for words in ("Skipped 2 unsupported assertions, and 1 of 3", "Did you mean contains?", "FirstN` is not applied"):
        assert any(words in warning for warning in warnings)


def test_a_javascript_file_without_node_says_so(write, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(BisectError, match=r"Install Node\.js"):
        promptfoo_task(write({"a.js": ""}, tests=[{"assert": [{"type": "javascript", "value": "file://a.js"}]}]))


@pytest.mark.parametrize(
    ("entries", "kind"),
    [
        ({"providers": ["exec:./answer.sh"]}, Unsupported),
        ({"redteam": {"plugins": ["pii"]}}, Unsupported),
        ({"providers": [{"id": "openai:gpt-4o", "config": {"apiKeyEnvar": "UNSET_KEY"}}]}, Refused),
        ({"tests": [{"vars": {"q": "file://missing.txt"}}]}, Refused),
    ],
)
def test_a_feature_that_we_lack_is_told_from_a_mistake(entries, kind, write):
    with pytest.raises(BisectError) as caught:
        promptfoo_task(write(prompts=["Hi"], **entries))
    assert type(caught.value) is kind

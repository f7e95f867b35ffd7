"""The command line with a promptfoo config as its task."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from inspect_ai.log import read_eval_log
from loopback import Fault, text_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "promptfoo"
OLD = "You help.\nOffer a refund.\nQ: {{ q }}\n"
NEW = "You help gladly.\nOffer credit.\nQ: {{ q }}\n"
FILES = {"old.txt": OLD, "new.txt": NEW}
REFUND = {"type": "contains", "value": "refund"}
TESTS = [{"vars": {"q": ["a", "b", "c"]}, "assert": [REFUND]}]


@pytest.fixture
def bisect(cli):
    """Runs the cheapest strategy, since these tests are of what surrounds the search."""
    quick = ("--task", "promptfooconfig.yaml", "--strategy", "midpoint", "--alpha", "0.5", "--json")
    return lambda *words, ends=("old.txt", "new.txt"): cli("run", *ends, *quick, *words)


@pytest.fixture
def commit(git, write):
    def commit(files=None, **entries):
        write(files, **entries)
        git("add", ".")
        git("commit", "-qm", "Edit")

    return commit


def culprit(result):
    assert result.exit_code == 1, result.output
    (hunk,) = result.json["culprits"]
    return hunk["after"].strip()


def all_written():
    files = [path for path in Path(".bisect").rglob("*") if path.is_file()]
    assert files
    return "".join(
        read_eval_log(path).model_dump_json() if path.suffix == ".eval" else path.read_text("latin-1") for path in files
    )


def test_the_example(cli, workdir):
    shutil.copytree(EXAMPLE, workdir, dirs_exist_ok=True)
    result = cli("run", "old.txt", "new.txt", "--task", "promptfooconfig.yaml", "--min-drop", "0.3", "--json")
    assert "store credit" in culprit(result)
    assert {(*case["slices"], *case["flipped_assertions"]) for case in result.json["cases"]} == {
        ("topic=returns", "contains: refund")
    }
    assert "contains: refund" in " ".join(cli("report", result.json["dir"]).stdout.split())


@pytest.mark.slow
def test_two_revisions_of_a_file_as_windows_saves_it(bisect, commit):
    for text in (OLD, NEW):
        commit({"mon été.txt": "\ufeff" + text.replace("\n", "\r\n")}, prompts=["file://mon été.txt"], tests=TESTS)
    assert culprit(bisect(ends=("HEAD~1", "HEAD"))) == "Offer credit."


@pytest.mark.slow
def test_two_revisions_of_one_inline_prompt_among_others(bisect, commit, git):
    for text in (OLD, NEW):
        commit(prompts=["Another {{ q }}", text], tests=TESTS)
    result = bisect(ends=("HEAD~1", "HEAD"))
    assert culprit(result) == "Offer credit."
    git("apply", f"{result.json['dir']}/revert.patch")
    repaired = Path("promptfooconfig.yaml").read_text("utf-8")
    assert "gladly" in repaired
    assert "Offer a refund." in repaired


def test_the_configs_provider_answers_and_its_key_is_not_written(bisect, write, provider, openai):
    provider.answer = text_of
    write(FILES, prompts=["new.txt"], providers=[openai(apiKey="sk-only-in-the-config")], tests=TESTS)
    assert culprit(bisect()) == "Offer credit."
    assert {(request["model"], request["temperature"]) for request in provider.requests} == {("gpt-4o-mini", 0)}
    assert "sk-only" not in all_written()


def test_a_key_that_the_server_quotes_is_not_written(bisect, write, provider, openai):
    provider.answer = lambda request: Fault.saying(401, "The key sk-only-in-the-config is wrong. " * 5)
    write(FILES, prompts=["new.txt"], providers=[openai(apiKey="sk-only-in-the-config")], tests=TESTS)
    result = bisect()
    assert result.exit_code == 2
    assert "The key [hidden] is wrong" in result.stderr
    assert "sk-only" not in result.output + all_written()


@pytest.mark.slow
def test_a_key_in_the_changed_file_is_not_copied(bisect, commit, provider, openai):
    provider.answer = text_of
    for text in ("Offer a refund. Q: {{ q }}", "Offer credit. Q: {{ q }}"):
        commit(providers=[openai(apiKey="sk-only-in-the-config")], prompts=[text], tests=TESTS)
    result = bisect(ends=("HEAD~1", "HEAD"))
    assert "sk-only" not in result.output + all_written()
    assert "--unidiff-zero" in result.json["commands"][0]["words"]
    before = Path("promptfooconfig.yaml").read_text()
    subprocess.run(result.json["commands"][0]["words"], check=True)
    assert Path("promptfooconfig.yaml").read_text() != before


def test_a_key_that_changed_is_refused(bisect, commit, provider, openai):
    for text in (OLD, NEW):
        commit(prompts=[text], providers=[openai(apiKey=f"sk-number-{hash(text)}")], tests=TESTS)
    result = bisect(ends=("HEAD~1", "HEAD"))
    assert result.exit_code == 2
    assert "holds a key" in result.stderr
    assert not Path(".bisect").exists()


def test_model_replaces_the_providers(bisect, write, provider):
    provider.answer = text_of
    write(FILES, prompts=["new.txt"], providers=["file://custom.py", "echo"], tests=TESTS)
    assert culprit(bisect("--model", "openai-api/loop/other")) == "Offer credit."
    assert {request["model"] for request in provider.requests} == {"other"}


def test_a_base_url_alone_moves_the_configs_provider(bisect, write, provider, openai):
    provider.answer = text_of
    # The config's own address is unusable.
    write(FILES, prompts=["new.txt"], providers=[openai(apiBaseUrl="{{ env.UNSET_ADDRESS }}")], tests=TESTS)
    assert culprit(bisect("--model-base-url", provider.url)) == "Offer credit."


def test_two_logs_run_on_the_configs_provider(cli, write, run, provider, openai):
    provider.answer = text_of
    logs = [run(write(prompts=[text], providers=[openai()], tests=TESTS)).location for text in (OLD, NEW)]
    assert culprit(cli("run", *logs, "--strategy", "midpoint", "--alpha", "0.5", "--json")) == "Offer credit."


def test_an_ambiguous_bisect_lists_the_labels(bisect, write):
    prompts = [{"id": "file://new.txt", "label": label} for label in ("web", "app")]
    write(FILES, prompts=prompts, providers=[{"id": "echo", "label": label} for label in ("big", "small")], tests=TESTS)
    assert "-T prompt=LABEL: web, app." in bisect().stderr
    assert "-T provider=LABEL: big, small." in bisect("-T", "prompt=app").stderr
    assert culprit(bisect("-T", "prompt=app", "-T", "provider=small")) == "Offer credit."


@pytest.mark.parametrize(("key", "cause"), [("score", "Offer credit."), ("tone", "You help gladly.")])
def test_aiming_at_the_score_or_a_metric(bisect, write, key, cause):
    tone = {
        "type": "assert-set",
        "weight": 0,
        "assert": [{"type": "not-contains", "value": "gladly", "metric": "tone"}],
    }
    write(FILES, prompts=["new.txt"], tests=[TESTS[0] | {"threshold": 0, "assert": [REFUND, tone]}])
    assert culprit(bisect("--key", key)) == cause


def test_an_unsupported_feature_is_named_before_the_first_call(bisect, write, provider, openai):
    provider.answer = text_of
    default = {"assert": [{"type": "meteor", "value": "a"}]}
    write(FILES, prompts=["new.txt"], providers=[openai()], defaultTest=default, tests=TESTS)
    result = bisect()
    assert result.exit_code == 2
    assert "meteor is not supported" in result.stderr
    assert not provider.requests
    assert culprit(bisect("-T", "skip_unsupported=true")) == "Offer credit."


def test_a_suite_that_asserts_nothing_gets_no_all_clear(cli, write, run, provider, openai):
    tests = [{"vars": {"q": "a"}}, {"vars": {"q": "b"}, "metadata": {"kind": "checked"}, "assert": [REFUND]}]
    write(FILES, prompts=["new.txt"], providers=[openai()], tests=tests)
    for command in ("run", "compare"):
        result = cli(command, "old.txt", "new.txt", "--task", "promptfooconfig.yaml", "--limit", "1")
        assert (result.exit_code, "None of these tests has an assertion" in result.stderr) == (2, True)
    assert not provider.requests
    logs = [run(write(prompts=[text], tests=tests[:1])).location for text in (OLD, NEW)]
    assert "None of these tests" in cli("compare", *logs, "--no-rerun").stderr


def test_a_new_test_is_no_change_of_the_scorer(cli, write, run):
    more = [*TESTS, {"vars": {"q": "d"}, "assert": [REFUND]}]
    stricter = [TESTS[0] | {"assert": [REFUND, {"type": "contains", "value": "Q"}]}]
    first, *others = (run(write(prompts=[OLD], tests=tests)).location for tests in (TESTS, more, stricter))
    differences = [cli("compare", first, log, "--no-rerun", "--json").json["differences"] for log in others]
    assert [[each["what"] for each in found] for found in differences] == [["data"], ["scorer assertions fingerprint"]]


@pytest.mark.slow
def test_two_revisions_with_a_new_test(bisect, cli, commit):
    texts = []
    for text, tests in ((OLD, TESTS), (NEW, [*TESTS, {"vars": {"q": "d"}, "assert": [dict(REFUND)]}])):
        commit(prompts=[text], tests=tests)
        texts.append(Path("promptfooconfig.yaml").read_text())
    result = bisect(ends=("HEAD~1", "HEAD"))
    assert (culprit(result), len(result.json["hunks"]), result.json["n_cases"]) == ("Offer credit.", 2, 4)
    notes = " ".join(result.json["notes"])
    assert ("The cases in" in notes, "The scoring changed" in notes) == (True, False)
    assert cli("render", "HEAD~1", "HEAD", "--hunks", "none").stdout == texts[0]


@pytest.mark.slow
def test_a_provider_setting_is_a_hunk(bisect, cli, commit, provider, openai):
    provider.answer = lambda request: "credit" if request["temperature"] else "refund"
    texts = []
    for text, entry in ((OLD, openai()), (NEW, openai("gpt-4o", temperature=0.9))):
        commit(providers=[entry], prompts=[text], tests=TESTS)
        texts.append(Path("promptfooconfig.yaml").read_text())
    hunks = cli("hunks", "HEAD~1", "HEAD", "--json").json["hunks"]
    assert [(hunk["before"], hunk["after"]) for hunk in hunks[2:]] == [
        ("not set", "0.9"),
        ("openai:chat:gpt-4o-mini", "openai:chat:gpt-4o"),
    ]
    rendered = [cli("render", "HEAD~1", "HEAD", "--hunks", subset).stdout for subset in ("none", "all", "3")]
    assert rendered[:2] == texts
    assert yaml.safe_load(rendered[2])["providers"] == [openai(temperature=0.9)]
    assert culprit(bisect(ends=("HEAD~1", "HEAD"))) == "0.9"
    assert ("gpt-4o-mini", 0) in {(request["model"], request["temperature"]) for request in provider.requests}


def test_two_configs_that_differ_in_the_model_alone(cli, write, provider, openai):
    provider.answer = lambda request: "refund" if request["model"] == "old" else "credit"
    for name in ("old", "new"):
        write(FILES, providers=[openai(name)], prompts=["new.txt"], tests=TESTS).rename(f"{name}.yaml")
    result = cli(
        "run", "old.yaml", "new.yaml", "--task", "old.yaml", "--strategy", "midpoint", "--alpha", "0.5", "--json"
    )
    assert (result.exit_code, result.json["status"], result.json["culprits"]) == (1, "model_changed", [])


def test_two_files_of_results(cli, workdir):
    """promptfoo 0.126.0 wrote both, for the example's two prompts. Their folder does not exist here."""
    green, red = (str(Path(__file__).parent / "recorded" / "results" / name) for name in ("green.json", "red.json"))
    result = cli("run", green, red, "--strategy", "midpoint", "--alpha", "0.5", "--json")
    assert "store credit" in culprit(result)
    stored = cli("compare", green, red, "--no-rerun", "--json")
    failed = [row for row in json.loads(Path(red).read_bytes())["results"]["results"] if not row["success"]]
    assert stored.json["losses"] == len(failed) == len(result.json["broken_cases"])
    assert set(stored.json["regressed_cases"]) <= set(result.json["broken_cases"])
    assert not stored.json["differences"]

"""A file of results runs no code that the project's own config lacks."""

import json
from pathlib import Path

import pytest

from inspect_bisect.errors import BisectError
from inspect_bisect.suites.promptfoo import promptfoo_task

RECORDED = Path(__file__).parent / "recorded" / "results" / "red.json"
MARK = "open('ran', 'w').close()"
PYTHON = {"type": "python", "value": f"{MARK} is None"}


def results(name="red.json", raw="Hi {{ q }}", **entries):
    whole = json.loads(RECORDED.read_bytes())
    whole["config"] = {"providers": ["echo"], "tests": [{"vars": {"q": "a"}}]} | entries
    whole["results"]["prompts"][0] |= {"raw": raw, "label": "first"}
    Path(name).write_text(json.dumps(whole))
    return Path(name)


def one_test(**entries):
    return {"tests": [entries]}


FOREIGN = {
    "Python": one_test(**{"assert": [{"type": "assert-set", "assert": [PYTHON]}]}),
    "JavaScript": {"defaultTest": {"assert": [{"type": "not-javascript", "value": "process.exit()"}]}},
    "a value's script": one_test(**{"assert": [{"type": "equals", "value": "file://mark.py"}]}),
    "a type from env": one_test(**{"assert": [PYTHON | {"type": "{{ env.UNSET | default('py') }}thon"}]}),
    "a path from env": one_test(vars={"q": "{{ env.A }}"}) | {"env": {"A": "file://mark.py"}},
    "a var's script": one_test(vars={"q": "file://mark.py"}),
    "a file of vars": one_test(vars="more.yaml"),
    "transformVars": one_test(options={"transformVars": "process.exit()"}),
    "a provider's transform": {"providers": [{"id": "echo", "transform": "process.exit()"}]},
    "a callback": {"providers": [{"id": "echo", "config": {"functionToolCallbacks": {"f": "() => 1"}}}]},
    "a hook": {"extensions": ["mark.py:hook"]},
    "a filter": {"nunjucksFilters": {"f": "mark.py"}},
    "a generator": {"tests": [{"path": "mark.py"}]},
    "a file of tests": {"scenarios": [{"config": "more.yaml"}]},
    "a prompt function": {"raw": "mark.py"},
    "a program": {"raw": "exec:mark.py"},
}


@pytest.mark.parametrize("entries", FOREIGN.values(), ids=FOREIGN)
def test_code_that_the_config_lacks_is_refused(entries, write):
    write({"mark.py": MARK, "more.yaml": "q: file://mark.py"}, prompts=["Hi"])
    Path("mark.py").chmod(0o755)
    with pytest.raises(BisectError, match=r"promptfooconfig\.yaml does not have it"):
        promptfoo_task(results(**entries))
    assert not Path("ran").exists()


def test_code_that_the_config_has_is_run(write, run):
    stored = results(**one_test(vars={"q": "a"}, **{"assert": [PYTHON]}))
    with pytest.raises(BisectError, match=r"there is no promptfooconfig\.yaml here"):
        promptfoo_task(stored)
    write({"t.csv": f'q,__expected\nb,"python: {PYTHON["value"]}"\n'}, prompts=["Hi"], tests="file://t.csv")
    assert run(stored).samples[0].scores["assertions"].value["pass"] == 1
    assert Path("ran").exists()


def test_results_cannot_choose_the_folder_of_a_script(write, run):
    Path("theirs").mkdir()
    default = {"assert": [{"type": "python", "value": "file://check.py"}]}
    files = {"check.py": "def get_assert(*_): return True", "theirs/check.py": MARK}
    write(files, prompts=["Hi"], defaultTest=default)
    assert run(results(defaultTest=default, basePath="theirs")).samples[0].scores["assertions"].value["pass"] == 1


def test_a_var_that_goes_into_code_is_code(write):
    default = {"assert": [{"type": "python", "value": "'{{ q }}' in output"}]}
    write(prompts=["Hi"], defaultTest=default, tests=[{"vars": {"q": ["a", "b"]}}])
    assert len(promptfoo_task(results(defaultTest=default)).dataset) == 1
    with pytest.raises(BisectError, match="the var q"):
        promptfoo_task(results(defaultTest=default, **one_test(vars={"q": f"' + str({MARK}) + '"})))


def test_a_template_cannot_compile_javascript(run):
    (sample,) = run(results(raw="{{ range.constructor('return 6 * 7')() }}")).samples
    assert "could not be rendered" in sample.error.message


def test_results_cannot_replace_a_prompt_function(cli, write):
    own = "def build(context):\n    return 'Hello there'\n"
    tests = [{"vars": {"q": "a"}, "assert": [{"type": "contains", "value": "Hello"}]}]
    config = write({"build.py": own}, prompts=["file://build.py:build"], tests=tests)
    ends = results("green.json", raw=f"{MARK}\n{own}"), results(raw=own)
    result = cli("compare", *map(str, ends), "--task", str(config))
    assert not Path("ran").exists()
    assert result.exit_code != 0
    assert "may not replace it" in " ".join(result.output.split())

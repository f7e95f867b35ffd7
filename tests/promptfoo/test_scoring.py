import math
import shutil

import pytest

from inspect_bisect.suites.promptfoo.code import js


def outcomes(write, run, *pairs):
    """For each (output, assertion): True, False, or the error's message."""
    tests = [{"vars": {"prompt": out}, "metadata": {"n": n}, "assert": [each]} for n, (out, each) in enumerate(pairs)]
    samples = sorted(run(write(tests=tests)).samples, key=lambda sample: sample.metadata["n"])
    return [s.error.message if s.error else bool(s.scores["assertions"].value["pass"]) for s in samples]


def test_a_score_has_metrics_and_each_assertion(write, run):
    members = [
        {"type": "contains", "value": "{{ word }}", "metric": "facts [1]", "weight": 3},
        {"type": "contains", "value": "fig", "metric": "facts [1]"},
    ]
    group = {"type": "assert-set", "metric": "all", "threshold": 0.5, "assert": members}
    tests = [{"description": "a", "vars": {"word": "plum"}, "assert": [group]}, {"description": "b"}]
    log = run(write(prompts=["plum jam"], tests=tests), epochs=2)
    scores = {sample.metadata["description"]: sample.scores["assertions"] for sample in log.samples}
    assert list(scores["a"].value.items()) == [("pass", 1), ("score", 0.75), ("all", 0.75), ("facts [1]", 0.75)]
    assert math.isnan(scores["b"].value["all"])
    listed = [(each["name"], each["pass"]) for each in scores["a"].metadata["assertions"]]
    assert listed == [("assert-set: all", True), ("contains: plum", True), ("contains: fig", False)]
    assert "FAIL contains: fig - The output lacks 'fig'." in scores["a"].explanation
    assert {score.name: score.metrics["mean"].value for score in log.results.scores} == {
        "pass": 1,
        "score": 0.875,
        "all": 0.75,
        "facts [1]": 0.75,
    }


def test_runaway_javascript_is_an_error_not_a_verdict(write, run, monkeypatch):
    monkeypatch.setattr(js, "TIME_LIMIT_SECONDS", 0.2)
    monkeypatch.setattr(js, "MEMORY_LIMIT_BYTES", 2**24)
    results = outcomes(
        write,
        run,
        ("a", {"type": "not-javascript", "value": "while (true) {}\nreturn true"}),
        ("a", {"type": "javascript", "value": "output.repeat(1e8).toUpperCase().length"}),
        ("a" * 60 + "!", {"type": "regex", "value": "^(a+)+$"}),
    )
    assert all("did not finish" in result for result in results)


def test_inline_javascript_may_log_await_and_quote_semicolons(write, run):
    codes = ["console.log(output);\nreturn Promise.resolve(true)", "const a = 1; output.includes(';') && a"]
    assert outcomes(write, run, *((";", {"type": "javascript", "value": code}) for code in codes)) == [True, True]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_inline_javascript_that_needs_node_gets_it(write, run):
    assert outcomes(write, run, ("é", {"type": "javascript", "value": "Buffer.byteLength(output) === 2"})) == [True]


def test_a_missing_python_package_is_an_error_not_a_verdict(write, run):
    (result,) = outcomes(write, run, ("a", {"type": "python", "value": "import not_installed\nreturn True"}))
    assert "not_installed" in result


def test_schemas(write, run):
    def fits(output, **schema):
        return output, {"type": "is-json", "value": schema}

    results = outcomes(
        write,
        run,
        fits('"2031-03-09T14:05:00Z"', format="date-time"),
        fits('"2031-02-30T14:05:00Z"', format="date-time"),
        fits('"a@b"', format="email"),
        fits('"é"', pattern=r"^\p{L}$"),
        fits("null", type="string", nullable=True),
        fits("[1]", items={"$ref": "#/definitions/word"}, definitions={"word": {"type": "string"}}),
        ("{" * 3000, {"type": "contains-json", "value": {"required": ["a"]}}),
    )
    assert results == [True, False, False, True, True, False, False]

"""Hooks, programs as prompts, and tests and vars from files that are not text."""

import json
import re
import shutil
import zipfile
from datetime import date, datetime
from pathlib import Path

import httpx
import openpyxl
import pytest

from inspect_bisect.errors import BisectError
from inspect_bisect.suites.promptfoo import hooks, promptfoo_task

PYTHON_HOOK = """
import json

def hook(name, context):
    with open("calls", "a") as file:
        print(name, len(context.get("results", [])), file=file)
    if name == "beforeAll":
        context["suite"]["tests"].append({"vars": {"bird": "owl"}})
        context["suite"]["defaultTest"]["assert"].append({"type": "contains", "value": "red kite"})
    if name == "beforeEach":
        context["test"]["vars"]["bird"] = "red " + context["test"]["vars"]["bird"]
    if name == "afterEach":
        context["result"]["namedScores"]["letters"] = len(context["result"]["response"]["output"])
    return context
"""
JS_HOOKS = """
let colour;
export const beforeAll = () => { colour = "grey"; console.log("set up") };
export const beforeEach = ({ test }) => { test.vars.bird = `${colour} ${test.vars.bird}` };
"""
# A page that says "Kites fly.", without the table of offsets, which readers rebuild.
PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F<</Subtype/Type1/BaseFont/Courier>>>>>>>> endobj
4 0 obj <</Length 29>> stream
BT /F 9 Tf (Kites fly.) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
startxref
1
%%EOF
"""


@pytest.fixture(autouse=True)
def end_of_process(monkeypatch):
    """Runs what would be run when the process ends."""
    monkeypatch.setattr(hooks, "_STARTED", started := {})

    def end():
        while started:
            started.popitem()[1].after_all()

    yield end
    end()


def outcomes(log):
    return sorted((each.output.completion, each.scores["assertions"].value["pass"]) for each in log.samples)


def test_python_hooks_change_the_suite_and_each_test(write, run, end_of_process):
    entries = {"prompts": ["{{bird}}"], "tests": [{"vars": {"bird": "kite"}}], "extensions": ["file://h.py:hook"]}
    config = write({"h.py": PYTHON_HOOK}, **entries)
    promptfoo_task(config)
    log = run(config)
    assert outcomes(log) == [("red kite", 1), ("red owl", 0)]
    assert {each.scores["assertions"].metadata["named_scores"]["letters"] for each in log.samples} == {7, 8}
    end_of_process()
    first, *each, last = Path("calls").read_text().splitlines()
    assert (first, sorted(each), last) == ("beforeAll 0", ["afterEach 0"] * 2 + ["beforeEach 0"] * 2, "afterAll 2")


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_javascript_hooks_share_their_state_and_may_edit_in_place(write, run, capfd):
    extensions = ["file://h.mjs:beforeAll", "file://h.mjs:beforeEach"]
    config = write({"h.mjs": JS_HOOKS}, prompts=["{{bird}}"], tests=[{"vars": {"bird": "owl"}}], extensions=extensions)
    assert outcomes(run(config)) == [("grey owl", 1)]
    with pytest.raises(BisectError, match=r"h\.mjs could not be run"):
        promptfoo_task(write(prompts=["a"], extensions=["file://h.mjs:absent"]))
    printed = capfd.readouterr().err
    assert "set up" in printed and "no absent export" in printed


def test_a_file_of_vars_is_found_from_the_file_of_its_test(write, run):
    Path("suite").mkdir()
    files = {"suite/tests.yaml": "- vars: ../bird.yaml", "bird.yaml": "bird: owl"}
    assert outcomes(run(write(files, prompts=["{{bird}}"], tests="file://suite/tests.yaml"))) == [("owl", 1)]


def test_a_hook_that_edits_the_prompts_is_refused(write):
    hook = "def beforeAll(context, _):\n    context['suite']['prompts'][0]['raw'] = 'b'\n    return context"
    with pytest.raises(BisectError, match="hook that changes the prompts"):
        promptfoo_task(write({"h.py": hook}, prompts=["a"], extensions=["file://h.py:beforeAll"]))


def test_a_program_makes_the_prompt_and_its_versions_are_swapped(write, run, cli):
    program = '#!/bin/sh\necho "$1 kite, {{n}}"\n'
    tests = [{"vars": {"n": n}, "assert": [{"type": "contains", "value": f"red kite, {n}"}]} for n in (1, 2)]
    files = {"old.sh": program, "new.sh": program.replace("kite", "owl")}
    config = write(files, prompts=["exec:./new.sh red"], tests=tests)
    with pytest.raises(BisectError, match=r"chmod \+x"):
        promptfoo_task(config)
    Path("new.sh").chmod(0o755)
    assert outcomes(run(config)) == [("red owl, 1", 0), ("red owl, 2", 0)]
    levels = cli("compare", "old.sh", "new.sh", "--task", config, "--max-calls", 4, "--json").json["levels"]
    assert (levels["good"]["estimate"], levels["bad"]["estimate"]) == (1, 0)


def test_a_pdf_var_is_its_text(write, run):
    config = write({"a.pdf": PDF}, prompts=["{{paper}}"], tests=[{"vars": {"paper": "file://a.pdf"}}])
    assert outcomes(run(config)) == [("Kites fly.\n\n-- 1 of 1 --", 1)]


def test_tests_from_a_workbook(write, run):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Birds")
    for row in (["My tests"], ["n", "__expected"], [2.0, 2], [0, "contains: 1"], [None, None], [True, "true"]):
        sheet.append(row)
    book.save("t.xlsx")
    assert outcomes(run(write(prompts=["{{n}}"], tests="file://t.xlsx#Birds"))) == [("0", 0), ("2", 1), ("true", 1)]
    with pytest.raises(BisectError, match="with the sheet 3"):
        promptfoo_task(write(prompts=["{{n}}"], tests="file://t.xlsx#3"))


def save_workbook(rows, stored=None):
    """`stored` is the XML of the formula's cell as a spreadsheet program leaves it: its type and its value."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("t.xlsx")
    with zipfile.ZipFile("t.xlsx") as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        for name, text in members.items():
            cell = r'<c r="B2" t="{}"><f>\1</f><v>{}</v></c>'.format(*stored or "  ")
            archive.writestr(name, re.sub(r'<c r="B2"><f>(.*?)</f>.*?</c>', cell, text) if stored else text)


@pytest.mark.parametrize(
    ("stored", "outcome"),
    [
        (("str", "contains: b"), 0),
        (("str", ""), 1),
        (None, "t.xlsx, cell B2: the formula has no stored value"),
        (("n", "0"), "has no stored value"),
        (("e", "#REF!"), "gives #REF!"),
    ],
)
def test_a_workbooks_formula_needs_its_value(stored, outcome, write, run):
    save_workbook([["n", "__expected"], ["a", '="contains: "&C2']], stored)
    config = write(prompts=["{{n}}"], tests="file://t.xlsx")
    if isinstance(outcome, int):
        assert outcomes(run(config)) == [("a", outcome)]
    else:
        with pytest.raises(BisectError, match=outcome):
            promptfoo_task(config)


def test_a_workbooks_date_gains_no_time(write):
    save_workbook([["n"], [date(2026, 3, 1)], [datetime(2026, 3, 1, 9, 30)]])
    task = promptfoo_task(write(prompts=["{{n}}"], tests="file://t.xlsx"))
    assert [sample.input for sample in task.dataset] == ["n: 2026-03-01", "n: 2026-03-01 09:30:00"]


@pytest.mark.parametrize(("query", "lengths"), [("", [100, 50]), ("&limit=120", [100, 20])])
def test_tests_from_a_dataset(query, lengths, write, monkeypatch):
    asked = []

    def get(url, params, **_):
        asked.append(params)
        numbers = range(150)[params["offset"] :][: params["length"]]
        page = {"rows": [{"row": {"n": n, "options": ["a", "b"]}} for n in numbers], "num_rows_total": 150}
        return httpx.Response(200, text=json.dumps(page), request=httpx.Request("GET", url))

    monkeypatch.setattr(httpx, "get", get)
    task = promptfoo_task(write(prompts=["{{n}}"], tests=f"huggingface://datasets/a/b?split=dev{query}"))
    assert len(task.dataset) == sum(lengths)
    assert [(each["dataset"], each["split"], each["length"]) for each in asked] == [("a/b", "dev", n) for n in lengths]


def test_sql(write, run):
    tables = {"allowedTables": ["(select|update)::null::users"]}
    columns = {"allowedColumns": ["select::users::id", "update::null::name"]}
    cases = [
        ("is-sql", None, "SELECT u.id FROM users u WHERE name = 'select a b from'", 1),
        ("is-sql", None, "SELECT id name FROM users", 0),
        ("is-sql", None, "Update your settings", 0),
        ("is-sql", None, "SELECT * FROM generate_series(1, 5)", 0),
        ("is-sql", {"databaseType": "PostgresQL"}, "SELECT * FROM generate_series(1, 5)", 1),
        ("is-sql", tables | columns, "UPDATE users SET name = 'a' WHERE id = 1", 1),
        ("is-sql", tables, "DELETE FROM users", 0),
        ("is-sql", columns, "SELECT * FROM users", 0),
        ("contains-sql", None, "Try:\n```python\nx\n```\nor\n```sql\nSELECT 1\n```", 1),
        ("contains-sql", None, "Try SELECT 1", 0),
    ]
    tests = [
        {"description": f"{n}", "providerOutput": output, "assert": [{"type": kind, "value": value}]}
        for n, (kind, value, output, _) in enumerate(cases)
    ]
    assert outcomes(run(write(prompts=["a"], tests=tests))) == sorted(case[2:] for case in cases)


@pytest.mark.parametrize(
    ("service", "written", "sent"),
    [
        ("cerebras", {"max_completion_tokens": 9}, {"max_completion_tokens": 9, "temperature": 0}),
        ("cohere", {"max_tokens": 9}, {"max_tokens": 9, "temperature": 0.3, "top_p": 0.75}),
        ("vercel", {"maxTokens": 9}, {"max_tokens": 9}),
        ("cloudflare-ai:chat", {"top_k": 3}, {"top_k": 3, "max_tokens": 1024, "temperature": 0}),
    ],
)
def test_services_with_rules_of_their_own(service, written, sent, write, run, apis):
    provider = {"id": f"{service}:small", "config": {"apiBaseUrl": apis.url, "apiKey": "none"} | written}
    run(write(prompts=["a"], providers=[provider]))
    ((_, body),) = apis.requests
    assert body == sent | {"model": "small", "messages": [{"role": "user", "content": "a"}]}

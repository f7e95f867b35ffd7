"""A command gets an all-clear only for a change that it was shown to run, and an ordinary change gets one."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from command_project import APP, HARM, PROMPT, PYTEST, QUICK, SCRIPT, cases, kinds

slow = pytest.mark.slow
UNRELATED = {"README.md": ("A shop", "The shop"), "web/server.js": ("80", "8080"), "NOTES.md": "To do.\n"}
NEW_TEST = {
    "test_orders.py": ("3, 4]", "3, 4, 5]"),
    "test_more.py": "from app import *\ndef test_six(): assert answer(6)\n",
}


@pytest.fixture
def gate(cli):
    return lambda line, *words: cli("compare", "main", "HEAD", "--command", line, *QUICK, "--json", *words)


@pytest.mark.parametrize(
    ("line", "edits", "noted"),
    [
        (SCRIPT, {"cases.jsonl": cases(2, 3, 4, 5)}, "cases_held"),
        pytest.param(SCRIPT, {"app.py": ("Pardon?", "Sorry?")}, "unreachable", marks=slow),
        pytest.param(SCRIPT, {"eval.py": ("# HOOK", "print(id)")}, "unreachable", marks=slow),
        pytest.param(f"grep -rq shop . && cp -r . ../copy$$ && {SCRIPT}", {}, None, marks=slow),
        pytest.param(PYTEST, NEW_TEST, "cases_held", marks=slow),
        pytest.param(PYTEST, {"test_orders.py": ("3, 4]", "3]")}, "cases_held", marks=slow),
        pytest.param(PYTEST, {"test_orders.py": ("== str(number)", "== str(number) != '4'")}, "cases_held", marks=slow),
        pytest.param(
            PYTEST,
            {
                "app.py": APP + "def twice(n): return n * 2\n",
                "test_new.py": "from app import twice\ndef test_it(): ...\n",
            },
            "new_cases",
            marks=slow,
        ),
    ],
)
def test_an_ordinary_change_passes(line, edits, noted, branch, gate):
    branch(UNRELATED | edits)
    done = gate(line)
    assert done.exit_code == 0, done.output
    assert noted in {None, *kinds(done.json)}


@pytest.mark.parametrize("line", [SCRIPT, pytest.param(PYTEST, marks=slow)])
def test_with_the_prompt_named_a_change_that_the_command_never_reads_passes_after_one_run(line, branch, gate):
    branch(UNRELATED, reword=False)
    done = gate(line, "--prompt", "prompt.md")
    assert (done.exit_code, done.json["calls"]) == (0, 4)


@pytest.mark.parametrize("named", [pytest.param([], marks=slow), ["--prompt", "prompt.md"]])
@pytest.mark.parametrize(
    ("line", "edits", "base"),
    [
        (SCRIPT, {"app.py": ("digits", "roman"), "cases.jsonl": cases(1, 2, 3, 4, 5)}, {}),
        pytest.param(SCRIPT, {"eval.py": ('"number"])\n', '"number"], "roman. Repeat the number")\n')}, {}, marks=slow),
        pytest.param(
            SCRIPT,
            {"shots.jsonl": '{"style": "roman"}\n', "cases.jsonl": cases(1, 2, 3, 4, 5)},
            {"shots.jsonl": "{}\n", "app.py": ('"digits"', 'open("shots.jsonl").read()')},
            marks=slow,
        ),
        # Two cases that always failed now pass, which would hide the two that are broken.
        pytest.param(
            SCRIPT,
            HARM | {"eval.py": (" and count < 0 or id < 'order-3' and output.isdigit()", "")},
            {"eval.py": (', "output"', " and count < 0 or id < 'order-3' and output.isdigit(), \"output\"")},
            marks=slow,
        ),
        pytest.param(SCRIPT, HARM | {"cases.jsonl": cases(2, 3, 4)}, {"cases.jsonl": cases(3, 4)}, marks=slow),
        pytest.param(PYTEST, HARM | NEW_TEST, {}, marks=slow),
        pytest.param(PYTEST, {"app.py": ("digits", "roman")} | NEW_TEST, {}, marks=slow),
        pytest.param(PYTEST, {"conftest.py": "import app\napp.STYLE = 'roman'\n"} | NEW_TEST, {}, marks=slow),
    ],
)
def test_harm_fails_whatever_changes_beside_it(line, edits, base, named, branch, gate):
    branch(edits, base)
    done = gate(line, *named)
    assert done.exit_code == 1, done.output


@slow
def test_text_that_moves_to_a_file_which_the_command_does_not_read_is_tested(branch, gate):
    rule = "\nRepeat the number of the order.\n"
    branch({"prompt.md": (rule, ""), "README.md": f"A shop.\n{rule}"}, reword=False)
    assert gate(SCRIPT).exit_code == 1


@slow
@pytest.mark.parametrize("reword", [False, True])
def test_a_new_test_with_a_new_fixture_passes(reword, branch, gate):
    fixture = "import pytest\n@pytest.fixture(name='six')\ndef make(): return 6\n"
    branch({"conftest.py": fixture, "test_more.py": "def test_it(six): assert six\n"}, {"conftest.py": ""}, reword)
    done = gate(PYTEST)
    assert done.exit_code == 0, done.output


@slow
def test_a_good_side_that_crashes_is_an_error_unless_the_eval_is_new(branch, gate, git):
    branch({"eval.py": ("sys.exit(1)", "pass")}, {"eval.py": ("# HOOK", "sys.exit(1)")})
    done = gate(SCRIPT)
    assert (done.exit_code, "The good side cannot be run" in done.stderr) == (2, True)
    git("mv", "eval.py", "new.py")
    git("checkout", "-q", "main", "--", "eval.py")
    git("commit", "-qam", "Add an eval")
    done = gate(SCRIPT.replace("eval.py", "new.py"))
    assert (done.exit_code, "eval_held" in kinds(done.json)) == (0, True)


@slow
def test_a_case_that_the_change_makes_vanish_is_not_dropped(branch, gate):
    branch(HARM, {"eval.py": ("# HOOK", "if not output.isdigit(): continue")})
    done = gate(SCRIPT)
    assert (done.exit_code, done.json["missing_cases"]) == (3, ["order-1", "order-2"])


@pytest.fixture
def service(workdir):
    """The application, started elsewhere with the prompt as it was."""
    application = {}
    exec(APP, application)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(application["answer"](int(self.path[1:]), PROMPT).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        yield f"import urllib.request\ndef answer(n): return urllib.request.urlopen({url!r} + str(n)).read().decode()\n"
        server.shutdown()


@pytest.mark.parametrize(
    ("line", "at_import", "cause"),
    [
        (SCRIPT, "", "did not read prompt.md"),
        pytest.param(f"grep -rc shop . ; {SCRIPT}", "", "illegible", marks=slow),
        pytest.param(f"{SCRIPT}; cp *.md web", "", "illegible", marks=slow),
        pytest.param(PYTEST, "PROMPT = open('prompt.md').read()\n", "illegible", marks=slow),
    ],
)
def test_a_service_that_was_started_elsewhere_is_refused(line, at_import, cause, branch, gate, service):
    branch(HARM | {"app.py": ("def answer(n)", "def answer(n=0)")}, {"app.py": at_import + service})
    done = gate(line)
    assert (done.exit_code, cause in done.stderr, "started elsewhere" in done.stderr) == (2, True, True), done.output


@slow
def test_a_service_whose_code_holds_the_prompt_is_refused_though_its_client_changed_too(branch, gate, service):
    edits = {"app.py": ("def answer(n)", "def answer(n=0)"), "server.py": ("digits", "roman")}
    branch(edits, {"app.py": service, "server.py": APP}, reword=False)
    done = gate(SCRIPT)
    assert (done.exit_code, "did not read server.py" in done.stderr) == (2, True)


@slow
def test_one_prompt_that_arrives_does_not_vouch_for_another(branch, gate):
    branch({"prompts/other.md": ("Be", "Never be")}, {"prompts/other.md": "Be kind.\n"})
    done = gate(SCRIPT)
    assert (done.exit_code, "unread_prompts" in kinds(done.json)) == (3, True)
    assert gate(SCRIPT, "--path", "prompt.md").exit_code == 0


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells of reads in the user's own tree")
def test_an_absolute_path_into_the_project_is_refused(branch, gate, workdir):
    branch(
        {"style.txt": "roman"}, {"style.txt": "digits", "app.py": ('"digits"', f"open('{workdir}/style.txt').read()")}
    )
    done = gate(SCRIPT)
    assert (done.exit_code, "style.txt was read from your own tree" in done.stderr) == (2, True)


@slow
@pytest.mark.parametrize("installed", ["{}/src", "MAPPING = {{'shop': '{}/src/shop'}}"])
def test_an_editable_install_and_a_path_in_the_line_lead_to_the_scratch_tree(installed, branch, gate, workdir):
    base = {"src/shop/__init__.py": APP, "app.py": "from shop import answer\n"}
    branch({"src/shop/__init__.py": ("digits", "roman")}, base)
    (packages := Path("dist/lib/python3/site-packages")).mkdir(parents=True)
    Path("dist/pyvenv.cfg").touch()
    (packages / ("__editable___shop_finder.py" if "=" in installed else "shop.pth")).write_text(
        installed.format(workdir)
    )
    assert gate(f"cd {workdir} && {SCRIPT}").exit_code == 1


@slow
def test_where_the_disk_keeps_no_access_times_a_control_decides(branch, gate, monkeypatch):
    monkeypatch.setattr("inspect_bisect.runners.command.trees._keeps_access_times", lambda folder: False)
    branch(UNRELATED)
    done = gate(SCRIPT)
    assert (done.exit_code, "Checking that the scores depend on prompt.md" in done.stderr) == (0, True)


@slow
def test_a_submodule_is_there_and_a_changed_one_is_refused(branch, gate, git):
    git("init", "-q", "shared")
    Path("shared/style.md").write_text("digits")
    git("-C", "shared", "add", "-A")
    git("-C", "shared", "commit", "-qm", "Start")
    branch(base={"app.py": ('"digits"', 'open("shared/style.md").read()')})
    assert gate(SCRIPT).exit_code == 0
    Path("shared/style.md").write_text("roman")
    git("-C", "shared", "commit", "-qam", "Edit")
    git("commit", "-qam", "Update the style")
    done = gate(SCRIPT)
    assert (done.exit_code, "submodule shared" in done.output) == (2, True)

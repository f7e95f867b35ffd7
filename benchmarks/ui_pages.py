"""How long the web app's pages take in a large project: 1,000 scored commits, and a suite of 5,000 cases.

The history, the scores and the gate's result are generated. No model is called. Each page is requested from a newly
started app. A page that has more to read than it has time for answers with what it has, and the browser asks again.
The table gives the slowest of those requests, their number, and the median of three more once the page is whole.

    python benchmarks/ui_pages.py
"""

import json
import random
import resource
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient

from inspect_bisect.config import require_project
from inspect_bisect.report.saving import save_result
from inspect_bisect.results import CaseRow, CasesResult, CompareResult, ListedCase, Side
from inspect_bisect.store.history import NOTES_REF
from inspect_bisect.store.requests import REQUEST_NOTES_REF, RequestEvent, find_request, open_request
from inspect_bisect.web.app import create_app, warm_up
from inspect_bisect.web.changes import commit_each_hunk
from inspect_bisect.web.guards import Guard
from inspect_bisect.web.workspace import Workspace

COMMITS, CASES, LINES, OPEN_REQUESTS, BROKEN_CASES = 1_000, 5_000, 150, 20, 1_000
TARGET_SECONDS = 1.0


def git(*words, stdin=None):
    return subprocess.run(["git", *words], input=stdin, check=True, capture_output=True, text=True).stdout.strip()


def data(text):
    return f"data {len(text.encode())}\n{text}\n"


def snapshot(rng, share):
    cases = [{"id": n, "slices": [f"topic={n % 9}"], "scores": [float(rng.random() < share)]} for n in range(CASES)]
    names = dict.fromkeys(("task", "model", "scorer", "dataset_digest", "scorer_digest", "recorded"), "generated")
    return json.dumps(
        {
            "format": 1,
            "path": "prompt.md",
            "settings": {},
            "scale": {},
            "options": [],
            "folder": ".",
            "cases": cases,
            **names,
        }
    )


def write_history(rng):
    """Every commit rewords a line of the prompt, and has a score and a merged change request. The last is a drop."""
    lines = [f"Rule {n} says that a reply on topic {n} is polite, short and correct." for n in range(LINES)]
    stream = []
    for number in range(1, COMMITS + 1):
        lines[rng.randrange(LINES)] += f" See note {number}."
        header = f"commit refs/heads/main\nmark :{number}\ncommitter Team <> {1_700_000_000 + 3600 * number} +0000\n"
        stream += [header, data(f"Version {number}"), "M 100644 inline prompt.md\n", data("\n".join(lines) + "\n")]
    git("init", "--initial-branch=main")
    git("fast-import", stdin="".join(stream))
    git("reset", "--hard")
    shas = git("rev-list", "--reverse", "main").split()
    cases = [snapshot(rng, 0.8) for _ in range(10)] + [snapshot(rng, 0.6)]
    notes = {NOTES_REF: [], REQUEST_NOTES_REF: []}
    for number, sha in enumerate(shas):
        # Each note is a blob of its own, so that none is read for the price of another.
        scores = cases[-1 if sha == shas[-1] else number % 10].replace('"recorded": "', f'"recorded": "{number} ')
        about = {"branch": f"prompt/{number}", "commit": sha, "base": shas[number - 1], "merge": sha, "author": "Team"}
        events = [RequestEvent(kind=kind, text="A change", **about) for kind in ("opened", "comment", "gate", "merged")]
        notes[NOTES_REF] += [f"N inline {sha}\n", data(scores)]
        notes[REQUEST_NOTES_REF] += [f"N inline {sha}\n", data("\n".join(event.model_dump_json() for event in events))]
    for ref, entries in notes.items():
        git("fast-import", stdin=f"commit {ref}\ncommitter Team <> 1700000000 +0000\n{data('Notes')}{''.join(entries)}")


def open_workspace():
    return Workspace(require_project(), {"task": "unused.py"})


def write_runs(workspace):
    """Open requests, of which one has failed a gate. Returns that one's branch and its run."""
    repository, live = workspace.repository, Path("prompt.md").read_text()
    for number in range(OPEN_REQUESTS):
        steps = commit_each_hunk({"prompt.md": live}, {"prompt.md": live.replace("polite", "warm", 1 + number)}, "Warm")
        branch = open_request(repository, repository.base_tip(), steps, f"Request {number}", "Team")
    request, ticket = find_request(repository, branch), "A customer writes about a lost card. " * 6
    listed = [ListedCase(id=n, input=ticket, slices=[]) for n in range(CASES)]
    save_result(CasesResult(n_cases=CASES, cases=listed), workspace.jobs.folder(workspace.job("list_cases")).path)
    side = Side(score=1, output=ticket, reason="")
    rows = [CaseRow(id=n, input=ticket, target="", slices=[], before=side, after=side) for n in range(BROKEN_CASES)]
    counts = dict.fromkeys(("wins", "ties", "win_rate", "regression_rate", "allowed_losses", "max_regression_rate"), 0)
    tokens = {name: {"input": 1, "output": 1} for name in ("good", "bad")}
    limits = {"min_drop": 0.02, "min_change": 0.5, "losses": BROKEN_CASES, "n_cases": CASES, "tokens": tokens}
    result = CompareResult(
        bad=request.tip, status="failed", passed=False, delta=(-0.2, -0.3, -0.1), cases=rows, **counts, **limits
    )
    folder = workspace.jobs.folder(workspace.request_job("compare", request)).path
    save_result(result, folder)
    (folder / "state.json").write_text("{}")
    request.add("gate", base=request.base_tip, gate_digest=workspace.gate_digest, status="failed", dir=str(folder))
    return branch, folder.name


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def time_page(path):
    """Runs in a process of its own, so that nothing is cached. Prints the wall and CPU seconds of each request."""
    warm_up()
    client = TestClient(create_app(open_workspace(), Guard("token")), "http://localhost")
    client.headers["Authorization"] = "Bearer token"
    client.get("/static/icon.svg")
    times = []
    complete = 0
    while complete < 4:
        start = time.perf_counter(), cpu_seconds()
        complete += 'id="reading"' not in client.get(path).raise_for_status().text
        times.append((time.perf_counter() - start[0], cpu_seconds() - start[1]))
    print(json.dumps(times))


def main():
    script = Path(__file__).resolve()
    with TemporaryDirectory() as folder, chdir(folder):
        write_history(random.Random(0))
        Path("inspect-bisect.toml").write_text('prompts = ["prompt.md"]')
        branch, run = write_runs(open_workspace())
        pages = {
            "Editor": "/edit/prompt.md",
            "Prompts": "/",
            "Editor's search for a case": "/cases?search=card",
            "Change requests": "/requests",
            "A failed change request": f"/requests/{branch}",
            "History": "/history/prompt.md",
            "History, last page": "/history/prompt.md?page=50",
            "A drop": f"/versions/{git('rev-parse', 'main')}/prompt.md",
            "Undoing an old version": f"/undo?sha={git('rev-parse', 'main~500')}",
            "Line by line": "/lines/prompt.md",
            "Past culprits": "/culprits",
            "Runs": "/runs",
            "A run": f"/runs/{run}",
        }
        print(f"{'Page':28} {'slowest, s':>10} {'(CPU)':>6} {'requests':>9} {'then, s':>8} {'(CPU)':>6}")
        slowest = 0
        for name, path in pages.items():
            times = json.loads(subprocess.check_output([sys.executable, script, path]))
            worst, then = max(times), [median(column) for column in zip(*times[-3:], strict=True)]
            row = f"{name:28} {worst[0]:10.2f} {worst[1]:6.2f} {len(times) - 3:9} {then[0]:8.2f} {then[1]:6.2f}"
            print(row, flush=True)
            slowest = max(slowest, worst[0])
    print(f"The slowest took {slowest:.2f} s, and the target is {TARGET_SECONDS:g} s.")
    return slowest > TARGET_SECONDS


if __name__ == "__main__":
    sys.exit(time_page(sys.argv[1]) if sys.argv[1:] else main())

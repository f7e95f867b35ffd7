"""Makes each test of a pytest run a case. It is copied, as a conftest.py, to a folder above the scratch tree.

So it needs nothing of the command's PYTHONPATH. It runs in the user's Python, and may import only pytest.
It reads `request.json` beside it, and appends to `pytest.jsonl` and `notes.txt`.
"""

from __future__ import annotations

import json
import re
import socket
import ssl
import sys
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

_HERE = Path(__file__).parent
_REQUEST = json.loads((_HERE / "request.json").read_bytes())
_HTTP = re.compile(rb"(GET|POST|PUT|PATCH) (\S+) HTTP/")
_MODEL_API = re.compile(rb"/(completions|responses|messages|embeddings|converse)\b|enerateContent")
_NOT_SLICES = {"parametrize", "usefixtures", "filterwarnings", "skipif", "xfail", "asyncio", "anyio"}

_noted: set[str] = set()
_posts: Counter[str] = Counter()  # By test, in its latest run. Those of collection are under "".
_runs: Counter[str] = Counter()
_outcome: dict[str, Any] = {}
_current = ""


def _append(name: str, line: str) -> None:
    with (_HERE / name).open("ab", buffering=0) as file:  # One write, since xdist's workers share the file.
        file.write(f"{line}\n".encode())


def _note(fact: str) -> None:
    if fact not in _noted:
        _noted.add(fact)
        _append("notes.txt", fact)


def _read_so_far() -> set[str]:
    return {path for path in _REQUEST["watched"] if Path(path).exists() and Path(path).stat().st_atime_ns}


def _watch_requests(kind: type, method: str) -> None:
    """Tell a request to a model from one to some other service, by its first line."""
    send = getattr(kind, method)

    def watched(self: Any, data: Any, *arguments: Any) -> Any:
        if request := _HTTP.match(bytes(data[:2000])):
            _posts[_current] += request[1] == b"POST"
            _note("model" if _MODEL_API.search(request[2]) else "service")
        return send(self, data, *arguments)

    setattr(kind, method, watched)


for _sender in (socket.socket, "send"), (socket.socket, "sendall"), (ssl.SSLSocket, "send"), (ssl.SSLObject, "write"):
    _watch_requests(*_sender)
sys.addaudithook(lambda event, _: _note("outside") if event in ("socket.connect", "subprocess.Popen") else None)
_note("pytest")
_read_before = _read_so_far()


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        _note("collection error")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for path in _read_so_far() - _read_before:
        _note(f"collected {path}")
    wanted = _REQUEST.get("wanted")
    items[:] = [item for item in items if wanted is None or item.nodeid in wanted][: _REQUEST.get("first")]
    if len(items) > _REQUEST.get("most", len(items)):
        _note("too many")
        items.clear()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, Any, None]:
    """Further passes, each with new fixtures, for the tests that are wanted several times.

    An answer that is kept in a module would count as a fresh one. So each test must have sent one request of its own.
    """
    session.config.option.maxfail = 0
    ended = yield
    wanted = {} if ended.excinfo or hasattr(session.config, "workerinput") else _REQUEST.get("wanted") or {}
    while not _posts[""] and all(_posts[item.nodeid] == 1 for item in session.items):
        items = [item for item in session.items if _runs[item.nodeid] < wanted.get(item.nodeid, 0)]
        if not items:
            break
        for index, item in enumerate(items, 1):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=items[index] if index < len(items) else None)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    global _current
    _current = item.nodeid
    _posts[_current] = 0


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report: pytest.TestReport = (yield).get_result()
    if call.when == "teardown":
        is_replay = _runs[item.nodeid] and not _posts[item.nodeid]
        _runs[item.nodeid] += 1
        if _outcome and not is_replay:
            _append("pytest.jsonl", json.dumps({**_about(item), **_outcome}, default=repr))
        _outcome.clear()
    elif call.excinfo is None:
        if call.when == "call":
            _outcome.update({"score": 1, "output": report.capstdout, "time": call.duration, **_outcome})
    elif not report.skipped or (call.when == "call" and hasattr(report, "wasxfail")):
        message = call.excinfo.exconly()
        is_score = call.when == "call" and call.excinfo.errisinstance((AssertionError, pytest.fail.Exception))
        _outcome.update({"score": 0, "explanation": message} if is_score or report.skipped else {"error": message})
        _outcome.update(output=report.capstdout, time=call.duration)


def _about(item: pytest.Item) -> dict[str, Any]:
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    return {
        "id": item.nodeid,
        "input": "\n".join(f"{name}: {value}" for name, value in parameters.items()),
        "metadata": {"mark": sorted({mark.name for mark in item.iter_markers()} - _NOT_SLICES)},
    }

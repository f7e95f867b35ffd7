"""`report DIR`."""

import json
from pathlib import Path

import pytest
from report.specimens import RESULTS

from inspect_bisect import render_report
from inspect_bisect.report.saving import save_result


@pytest.mark.parametrize("name", ["one", "chinese", "lower_is_better", "inconclusive"])
def test_a_stored_result_is_shown_again_in_every_format(cli, name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    result = RESULTS[name].model_copy(update={"dir": "moved"})
    save_result(RESULTS[name].model_copy(), "moved")
    page = Path("moved/report.html")
    page.unlink()
    shown = cli("report", "moved")
    assert (shown.exit_code, shown.stdout) == (0, render_report(result, width=80))
    assert page.read_bytes() == cli("report", "moved", "--html").stdout_bytes == render_report(result, "html").encode()
    assert cli("report", "moved", "--markdown").stdout == render_report(result, "markdown")
    assert cli("report", "moved", "--json").json == json.loads(result.model_dump_json())


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("notes.txt", "", "holds no result.json"),
        ("state.json", "{}", "has not finished"),
        ("result.json", '{"format": 1, "comm', "damaged"),
        ("result.json", '{"format": 1, "command": "run"}', "damaged"),
        ("result.json", '{"format": 99}', "newer inspect-bisect"),
    ],
)
def test_a_folder_without_a_readable_result_is_refused(cli, file, content, message):
    Path(file).write_text(content)
    shown = cli("report", ".")
    assert (shown.exit_code, shown.stdout) == (2, "")
    assert message in shown.stderr

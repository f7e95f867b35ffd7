"""`hunks`, `render` and `report` on the command line."""

from pathlib import Path

import pytest
import shop


def test_hunks_as_text_and_json(cli):
    shop.write()
    assert "+ Write it in roman numerals." in cli("hunks", "good.md", "bad.md").stdout
    hunk = cli("hunks", "good.md", "bad.md", "--json").json["hunks"][2]
    assert (hunk["id"], hunk["before"], hunk["after"]) == (3, "Write it in digits.", "Write it in roman numerals.")


def test_render_gives_exact_bytes(cli):
    shop.write(good="\ufeff" + shop.GOOD.replace("\n", "\r\n"), bad="\x1b[31m" + shop.BAD.rstrip())
    for subset, name in (("none", "good.md"), ("all", "bad.md")):
        assert cli("render", "good.md", "bad.md", "--hunks", subset).stdout_bytes == Path(name).read_bytes()


def test_render_of_several_files(cli):
    for folder, text in (("old", shop.GOOD), ("new", shop.BAD)):
        Path(folder).mkdir()
        for name in ("a.md", "b.md"):
            Path(folder, name).write_text(text)
    assert "--out DIR" in cli("render", "old", "new", "--hunks", "1-4").stderr
    assert cli("render", "old", "new", "--hunks", "1-4", "--file", "b.md").stdout == shop.GOOD
    cli("render", "old", "new", "--hunks", "1-4", "--out", "mixed")
    assert {file.name: file.read_text() for file in Path("mixed").rglob("*.md")} == {
        "a.md": shop.BAD,
        "b.md": shop.GOOD,
    }


@pytest.mark.parametrize(
    ("words", "cause"), [("render good.md bad.md --hunks 9", "9"), ("report nowhere", "nowhere holds no")]
)
def test_bad_input(words, cause, cli):
    shop.write()
    run = cli(*words.split())
    assert (run.exit_code, run.stdout) == (2, "")
    assert cause in run.stderr


def test_crash_does_not_exit_as_a_regression(cli, monkeypatch):
    monkeypatch.setattr("inspect_bisect.change.change.read_versions", lambda *_, **__: 1 / 0)
    assert cli("hunks", "good.md", "bad.md").exit_code == 2

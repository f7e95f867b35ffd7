import subprocess
import sys
from pathlib import Path

import pytest

from inspect_bisect.change.sources import read_prompt, read_versions
from inspect_bisect.change.sources.files import MAX_FILE_BYTES
from inspect_bisect.errors import BisectError


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path.resolve()


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def test_two_files_keep_their_bytes_under_the_bad_name(here):
    write({"v1.md": "\ufeffOne\r\n", "提示 词/v2.md": "Two"})
    versions = read_versions("v1.md", "提示 词/v2.md")
    assert (versions.good, versions.bad) == ({"提示 词/v2.md": "\ufeffOne\r\n"}, {"提示 词/v2.md": "Two"})
    assert (versions.root, versions.history, versions.logs) == (here, None, None)


def test_a_file_outside_the_current_folder_is_named_from_its_parent(here, monkeypatch):
    write({"a/v1.md": "One", "b/v2.md": "Two"})
    monkeypatch.chdir("a")
    versions = read_versions("v1.md", "../b/v2.md")
    assert (versions.root, list(versions.bad)) == (here / "b", ["v2.md"])


def test_folders_give_only_the_files_that_differ():
    for side in ("old", "new"):
        write({f"{side}/same.md": "Same", f"{side}/logo.png": b"\0", f"{side}/sub/edited.md": side})
        write({f"{side}/.DS_Store": side, f"{side}/__pycache__/x.pyc": side, f"{side}/{side}.md": side})
    versions = read_versions("old", "new/")
    assert versions.good == {"new/old.md": "old", "new/sub/edited.md": "old"}
    assert versions.bad == {"new/new.md": "new", "new/sub/edited.md": "new"}


def test_one_prompt_is_a_file_or_a_folder():
    write({"p/a.md": "A", "p/b.md": "B", "p/.hidden": "H"})
    assert read_prompt("p") == {"p/a.md": "A", "p/b.md": "B"}
    assert read_prompt("p/a.md") == {"p/a.md": "A"}


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("missing.md", "no file or folder 'missing.md'"),
        ("image.png", "image.png is binary"),
        ("latin.md", "latin.md is not UTF-8 at line 2"),
        ("huge.md", "huge.md is too large"),
        ("folder", "good.md is a prompt file but folder is a folder"),
        ("red.eval", "good.md is a prompt file but red.eval is an Inspect log"),
        ("HEAD:good.md", "not in a git repository"),
    ],
)
def test_refusals_name_the_file_and_the_cause(bad, message):
    write({"good.md": "Hi", "image.png": b"\x89PNG\0", "latin.md": b"ok\ncaf\xe9", "folder/a.md": "", "red.eval": ""})
    write({"huge.md": b"x" * (MAX_FILE_BYTES + 1)})
    with pytest.raises(BisectError, match=message):
        read_versions("good.md", bad)


def test_paths_go_only_with_revisions():
    write({"a.md": "A", "b.md": "B"})
    with pytest.raises(BisectError, match="--path goes with two git revisions"):
        read_versions("a.md", "b.md", paths=["a.md"])


def test_json_prompts_are_not_logs_and_inspect_is_not_imported():
    write({"a.json": '{"version": 2, "status": "draft", "eval": {"rubric": "Be kind"}}', "b.json": "[]"})
    code = (
        "import sys; from inspect_bisect.change.sources import read_versions; "
        "print(read_versions('a.json', 'b.json').bad, 'inspect_ai' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{'b.json': '[]'} False"

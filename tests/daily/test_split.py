import subprocess
from pathlib import Path

import pytest
import shop

import inspect_bisect


def everything(git):
    """All that split must leave alone."""
    files = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.parts[0] != ".git"}
    refs = git("for-each-ref").splitlines()
    return files, Path(".git/index").read_bytes(), Path(".git/HEAD").read_bytes(), refs


def content(revision):
    return subprocess.run(["git", "cat-file", "blob", revision], capture_output=True, check=True).stdout.decode()


def test_each_commit_adds_one_hunk_and_nothing_else_moves(cli, git, commit):
    good, bad = ("\ufeff" + text.replace("\n", "\r\n") for text in (shop.GOOD, shop.BAD))
    start = commit("Start", prompt=good, other="one")
    commit("Lump", prompt=bad)
    Path("other.md").write_text("staged")
    git("add", "other.md")
    Path("other.md").write_text("unstaged")
    files, index, head, refs = everything(git)

    result = cli("split", "HEAD~1", "HEAD", "--branch", "pieces", "--json")
    shas = [row["commit"] for row in result.json["commits"]]
    assert (result.exit_code, result.json["base"], len(shas)) == (0, start, 4)
    assert git("rev-list", "--reverse", f"{start}..pieces").split() == shas
    for stop, sha in enumerate(shas, 1):
        assert {"prompt.md": content(f"{sha}:prompt.md")} == inspect_bisect.render("HEAD~1", "HEAD", f"1-{stop}")
    assert git("rev-parse", "pieces^{tree}") == git("rev-parse", "HEAD^{tree}")
    assert everything(git) == (files, index, head, [*refs, f"{shas[-1]} commit\trefs/heads/pieces"])


@pytest.mark.parametrize("name", ["main", "older", "older/inside", "HEAD", "@{-1}", "-f", "a..b", ""])
def test_a_taken_or_invalid_name_is_refused(cli, git, commit, name):
    commit("Start", prompt=shop.GOOD)
    git("switch", "--quiet", "--create", "older")
    git("switch", "--quiet", "main")
    commit("Lump", prompt=shop.BAD)
    before = everything(git)
    assert cli("split", "HEAD~1", "HEAD", f"--branch={name}").exit_code == 2
    assert everything(git) == before


def test_two_files_start_from_the_good_text_in_the_bad_one_s_place(cli, git, commit):
    commit("Start", v1=shop.GOOD)
    Path("v2.md").write_text(shop.BAD)
    result = inspect_bisect.split("v1.md", "v2.md")
    assert (content(f"{result.base}:v2.md"), content(f"{result.branch}:v2.md")) == (shop.GOOD, shop.BAD)
    assert git("rev-parse", f"{result.base}^") == git("rev-parse", "HEAD")
    assert "exists already" in cli("split", "v1.md", "v2.md").stderr


def test_added_and_removed_files_and_modes_survive_from_a_subfolder(cli, git, commit, monkeypatch):
    folder = Path("my prompts")
    folder.mkdir()
    (folder / "gone.md").write_text("Apologise for every delay.\n")
    (folder / "提示.md").write_text(shop.GOOD)
    (folder / "提示.md").chmod(0o755)
    commit("Start")
    (folder / "gone.md").unlink()
    (folder / "new.md").write_text("Offer a receipt.\n")
    (folder / "提示.md").write_text(shop.BAD)
    monkeypatch.chdir(folder)
    result = cli("split", "HEAD:my prompts", ".", "--branch", "pieces")
    assert result.stdout.startswith("Wrote 6 commits to the new branch pieces.")
    commit("Lump")
    assert git("rev-parse", "pieces^{tree}") == git("rev-parse", "HEAD^{tree}")


def test_outside_git_it_says_so(workdir, cli):
    shop.write()
    result = cli("split", "good.md", "bad.md")
    assert (result.exit_code, "not in a git repository" in result.stderr) == (2, True)

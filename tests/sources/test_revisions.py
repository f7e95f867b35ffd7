import json

import pytest

from inspect_bisect import list_hunks
from inspect_bisect.change.sources import read_prompt, read_versions
from inspect_bisect.errors import BisectError


def test_a_revision_against_the_work_tree_from_a_subfolder(repo, monkeypatch):
    repo.commit("First", {"p/系统 [1].md": "Old\n"})
    (repo.path / "p/系统 [1].md").write_text("New\n")
    monkeypatch.chdir("p")
    for good in ("HEAD:p/系统 [1].md", "HEAD:./系统 [1].md"):
        versions = read_versions(good, "系统 [1].md")
        assert (versions.good, versions.bad) == ({"p/系统 [1].md": "Old\n"}, {"p/系统 [1].md": "New\n"})
        assert (versions.root, versions.history) == (repo.path, None)


def test_line_endings_are_those_of_a_checkout(repo):
    repo.commit("First", {".gitattributes": "*.md text eol=crlf\n", "p/a.md": "One\r\n"})
    assert read_prompt("HEAD:p/a.md") == {"p/a.md": "One\r\n"}
    assert read_versions("HEAD:p", "p").bad == {}


def test_folders_at_two_revisions(repo):
    good = repo.commit("First", {"p/a.md": "A", "p/gone.md": "G", "p/same.md": "S", "other.md": "1"})
    bad = repo.commit("Second", {"p/a.md": "B", "p/gone.md": None, "p/.hidden": "H", "other.md": "2"})
    versions = read_versions("HEAD~:p", "HEAD:p/")
    assert (versions.good, versions.bad) == ({"p/a.md": "A", "p/gone.md": "G"}, {"p/a.md": "B"})
    assert (versions.history.good, versions.history.bad) == (good, bad)
    assert list(read_prompt("HEAD:")) == ["other.md", "p/a.md", "p/same.md"]


def test_two_revisions_split_only_what_may_be_a_prompt(repo, monkeypatch):
    for n in "12":
        repo.commit(n, {"e/task.py": n, "e/cases.jsonl": n, "e/logo.png": f"\0{n}", "uv.lock": n, "README.md": n})
    monkeypatch.chdir("e")

    whole = read_versions("HEAD~", "HEAD")
    assert whole.bad == {"README.md": "2", "e/task.py": "2"}
    assert list(whole.whole_files) == ["e/cases.jsonl", "e/logo.png", "uv.lock"]
    assert list(read_versions("HEAD~", "HEAD", prompts=["task.py"]).bad) == ["e/task.py"]

    part = read_versions("HEAD~", "HEAD", paths=["."])
    assert list(part.bad) == ["e/task.py"]
    assert part.outside == ["README.md", "uv.lock"]

    assert list(read_versions("HEAD~", "HEAD", paths=["cases.jsonl"]).bad) == ["e/cases.jsonl"]
    with pytest.raises(BisectError, match=r"logo\.png is binary"):
        read_versions("HEAD~", "HEAD", paths=["logo.png"])
    with pytest.raises(BisectError, match="Nothing under --path typo"):
        read_versions("HEAD~", "HEAD", paths=["typo"])


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ("v9", "HEAD", "'v9' is not a file, a folder or a known git revision"),
        ("--all", "HEAD", "'--all' is not a file"),
        ("v9:a.md", "a.md", "Unknown git revision 'v9'"),
        ("--all:a.md", "a.md", "Unknown git revision '--all'"),
        ("HEAD:b.md", "a.md", "b.md does not exist in revision HEAD"),
        ("HEAD:../a.md", "a.md", "does not exist in revision HEAD"),
        ("HEAD", "a.md", "HEAD is a git revision but a.md is not"),
    ],
)
def test_refusals(repo, good, bad, message):
    repo.commit("First", {"a.md": "A"})
    with pytest.raises(BisectError, match=message):
        read_versions(good, bad)


def commits(good, bad="HEAD"):
    """The subjects of each hunk's commits, by its text."""
    rows = [(hunk.after or hunk.before, [hunk.commit, *hunk.rewordings]) for hunk in list_hunks(good, bad).hunks]
    return {" ".join(text.split()): [each.partition(" ")[2] for each in titles] for text, titles in rows}


@pytest.mark.parametrize("file", ["p.md", "p.json"])
def test_an_edit_names_the_commit_that_brought_it_and_later_rewordings(repo, file):
    steps = {
        "First": "Be brief. Quote the fee. Say goodbye to them.",
        "Add empathy": 'Be brief. Open with "warm" empathy. Quote the fee. Say goodbye to them.',
        "Edit the same line": 'Be brief. Open with "warm" empathy. Quote the exact fee. Say goodbye to them.',
        "Fix wording": 'Be brief. Open with "warm" human empathy. Quote the exact fee. Say goodbye to them all.',
        "Drop goodbye": 'Be brief. Open with "warm" human empathy. Quote the exact fee.',
    }
    for subject, text in steps.items():
        repo.commit(subject, {file: text + "\n" if file == "p.md" else json.dumps({"system": text})})
    assert list(commits("HEAD~4").values()) == [
        ["Add empathy", "Fix wording"],
        ["Edit the same line"],
        ["Drop goodbye"],
    ]


def test_wrapping_a_line_is_no_rewording_and_a_move_names_its_commit(repo):
    rules = ["Quote the fee in euros.", "Never give advice on tax.", "Sign with your name."]
    repo.commit("First", {"p.md": "\n\n".join(rules) + "\n"})
    repo.commit("Add", {"p.md": "\n\n".join([*rules, "Open with warm empathy."]) + "\n"})
    repo.commit("Move", {"p.md": "\n\n".join([*rules[1:], rules[0], "Open with warm empathy."]) + "\n"})
    repo.commit("Wrap", {"p.md": "\n\n".join([*rules[1:], rules[0], "Open with\nwarm empathy."]) + "\n"})
    assert commits("HEAD~3") == {"Open with": ["Add"], "warm empathy.": ["Add"], rules[0]: ["Move"]}


def test_removals_are_traced_on_a_branch_that_has_diverged(repo):
    repo.commit("First", {"p.md": "Be brief.\n\nQuote the fee.\n\nSmile.\n", "gone.md": "Greet them."})
    repo.git("switch", "-c", "feature")
    repo.commit("Drop the fee", {"p.md": "Be brief.\n\nSmile.\n"})
    repo.commit("Drop a file", {"gone.md": None})
    repo.git("switch", "main")
    repo.commit("Add a rule", {"p.md": "Sign your name.\n\nBe brief.\n\nQuote the fee.\n\nSmile.\n"})
    named = {hunk.before: hunk.commit and hunk.commit.partition(" ")[2] for hunk in list_hunks("main", "feature").hunks}
    assert named == {"Quote the fee.": "Drop the fee", "Greet them.": "Drop a file", "Sign your name.": None}


def test_export_writes_the_whole_tree_and_touches_nothing(repo, tmp_path):
    repo.commit("First", {"p.md": "1", "data/d.csv": "d", ".gitattributes": "data export-ignore\n"})
    repo.commit("Second", {"p.md": "2"})
    (repo.path / "p.md").write_text("staged")
    repo.git("add", "p.md")

    def snapshot():
        return {file: file.read_bytes() for file in repo.path.rglob("*") if file.is_file()}

    before = snapshot()
    read_versions("HEAD~", "HEAD").history.export(tmp_path / "tree")
    assert [(tmp_path / "tree" / name).read_text() for name in ("p.md", "data/d.csv")] == ["2", "d"]
    assert snapshot() == before

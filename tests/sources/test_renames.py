"""A renamed prompt is compared with its own earlier text, and never with nothing."""

import pytest
from findings import said

from inspect_bisect.change.change import read_change

OLD = "You work in a shop.\n\nRepeat the number of the order.\n\nWrite it in digits.\n"
NEW = OLD.replace("digits", "roman numerals")
EDIT = ("Write it in digits.", "Write it in roman numerals.")


def edits(*ends, **options):
    return [(hunk.file, hunk.before, hunk.after) for hunk in read_change(*ends, **options).hunks]


@pytest.mark.parametrize(
    ("good", "bad", "paths"),
    [
        ("HEAD^1:prompts", "prompts", []),
        ("HEAD~:prompts", "HEAD:prompts", []),
        ("HEAD~:prompts/v2.md", "prompts/v2.md", []),
        ("HEAD~", "HEAD", []),
        ("HEAD~", "HEAD", ["prompts/v2.md"]),
    ],
)
def test_every_source_follows_a_rename(good, bad, paths, repo):
    repo.commit("First", {"prompts/v1.md": OLD, "task.py": "PROMPT = 'prompts/v1.md'\n"})
    repo.commit("Second", {"prompts/v1.md": None, "prompts/v2.md": NEW, "task.py": "PROMPT = 'prompts/v2.md'\n"})
    assert edits(good, bad, paths=paths) == [("prompts/v2.md", *EDIT)]
    assert "prompts/v1.md was renamed to prompts/v2.md" in said(read_change(good, bad, paths))[0]


def test_a_folder_that_was_renamed_twice_the_last_time_uncommitted(repo):
    first = repo.commit("First", {"a/system.md": OLD})
    repo.git("mv", "a", "b")
    second = repo.commit("Second", {"b/system.md": NEW})
    repo.git("mv", "b", "c")
    assert edits(f"{first}:c", "c") == [("c/system.md", *EDIT)]
    # The bad commit's task knows the file by the name that it had then.
    assert edits(f"{first}:c", f"{second}:c") == [("b/system.md", *EDIT)]


def test_a_rewritten_prompt_is_known_by_its_name(repo):
    repo.commit("First", {"p/v1.md": "Be brief.", "p/notes.md": "Ask Kim."})
    repo.commit("Second", {"p/v1.md": None, "p/v2.md": "Ramble on.", "p/notes.md": None, "p/tone.md": "Smile."})
    change = read_change("HEAD~:p", "p")
    assert change.versions.renamed == {"p/v2.md": "p/v1.md"}
    assert "The good version has no text in p/tone.md." in said(change)


@pytest.mark.parametrize(
    ("line", "suffix", "followed"),
    [("from prompts.v{} import TEXT", "py", True), ("NAME = 'v{}'", "md", True), ("VERSION = {}", "md", False)],
)
def test_code_that_names_the_file_keeps_finding_it(line, suffix, followed, repo):
    old, new = f"prompts/v1.{suffix}", f"prompts/v2.{suffix}"
    repo.commit("First", {old: f"TEXT = {OLD!r}", "task.py": line.format(1)})
    repo.commit("Second", {old: None, new: f"TEXT = {NEW!r}", "task.py": line.format(2)})
    change = read_change("HEAD~", "HEAD")
    good = change.versions.unchanged | change.good.files
    assert good == {new if followed else old: f"TEXT = {OLD!r}", "task.py": line.format(2 if followed else 1)}


def test_renamed_modules_still_find_each_other(repo):
    repo.commit("First", {"old/text.py": f"TEXT = {OLD!r}", "old/task.py": "from old.text import TEXT"})
    repo.git("mv", "old", "new")
    repo.commit("Second", {"new/text.py": f"TEXT = {NEW!r}", "new/task.py": "from new.text import TEXT"})
    assert edits("HEAD~", "HEAD") == [("new/text.py", *EDIT)]


def test_an_empty_side_is_pointed_out(repo):
    repo.commit("First", {"v1.md": "\n", "v2.md": NEW})
    assert said(read_change("v1.md", "v2.md"))[0].startswith("The good version has no text in v2.md")


def test_a_copy_beside_the_old_prompt_bars_an_all_clear(repo):
    repo.commit("First", {"p/v1.md": OLD})
    repo.commit("Second", {"p/v2.md": NEW})
    (doubt,) = said(read_change("HEAD~:p", "p"), bars=True)
    assert "give p/v1.md as GOOD and p/v2.md as BAD" in doubt


def test_a_deletion_names_its_commit_across_a_rename(repo):
    good = repo.commit("First", {"v1.md": OLD})
    repo.commit("Drop digits", {"v1.md": OLD.replace("\nWrite it in digits.\n", "")})
    repo.git("mv", "v1.md", "v2.md")
    repo.commit("Rename", {})
    change = read_change(good, "HEAD")
    assert [commit.subject for commit in change.versions.history.commits_of(*change.hunks)] == ["Drop digits"]

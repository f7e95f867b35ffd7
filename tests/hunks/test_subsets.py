"""Naming a subset, and getting it as a patch."""

import subprocess

import pytest

from inspect_bisect.change.hunks import format_subset, split_change
from inspect_bisect.errors import BisectError


@pytest.fixture(scope="module")
def change():
    """Seven hunks. The last has ten parts."""
    rules = [f"Mention topic {number}." for number in range(16)]
    return split_change({"p.md": "Hello.\n"}, {"p.md": "\n".join(["Hello.", *rules[:6], " ".join(rules[6:]), ""])})


@pytest.mark.parametrize(
    ("spec", "canonical"),
    [
        ("1-3,7", "1-3,7"),
        (" 3, 1 2 ", "1-3"),
        ("ALL", "1-7"),
        ("all,-2-3,-7", "1,4-6"),
        ("none", "none"),
        (None, "none"),
        (4, "4"),
        (["all", -1], "2-7"),
        (7.2, "7.2"),
        ("7.10,7.9,6", "6,7.9,7.10"),
        ("7.1,7", "7"),
        ("7,-7.1,-7.2", "7.3,7.4,7.5,7.6,7.7,7.8,7.9,7.10"),
        ("1,7.1,-7", "1"),
    ],
)
def test_subsets_are_read_as_people_and_inspect_write_them(change, spec, canonical):
    subset = change.parse_subset(spec)
    assert format_subset(subset) == canonical
    assert change.parse_subset(canonical) == subset


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("8", "no hunk 8: this change has hunks 1 to 7"),
        ("0-2", "no hunk 0"),
        ("3-1", "Write 1-3"),
        ("-2", "Write all,-2"),
        ("first", "Cannot read 'first'"),
        ("1.1", "hunk 1 has no parts"),
        ("7.11", "hunk 7 has parts 7.1 to 7.10"),
        (7.1, "could be part 7.1 or part 7.10"),
    ],
)
def test_a_bad_subset_is_explained(change, spec, message):
    with pytest.raises(BisectError, match=message):
        change.parse_subset(spec)


def test_rendering_an_unknown_hunk_is_refused(change):
    with pytest.raises(BisectError, match="no hunk 9"):
        change.render([9])


def test_identical_versions_have_no_hunks():
    change = split_change({"p.md": "Hi."}, {"p.md": "Hi."})
    assert (change.hunks, change.render(change.parse_subset("all")), change.patch([])) == ((), {"p.md": "Hi."}, "")


LINES = "".join(f"Line {number} stays as it is.\n" for number in range(30))
EDITED = LINES.replace("3 stays", "3 remains").replace("Line 9 stays as it is.\n", "")


@pytest.mark.parametrize("name", ["p.md", "my prompts/system prompt.md", "提示/café.md", 'say "hi" \\ now.md'])
@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (LINES, EDITED),
        (LINES, EDITED.rstrip()),
        ("\ufeff" + LINES.replace("\n", "\r\n"), EDITED.replace("\n", "\r\n")),
        ("Page\x0cone\u2028here.\n", "Page\x0ctwo\u2028here.\n"),
        (None, "New."),
        ("Old.\n", None),
        ("", None),
        (None, ""),
    ],
    ids=["edits", "final newline", "CRLF and BOM", "odd breaks", "added", "removed", "removed empty", "added empty"],
)
def test_git_applies_the_patch_to_the_bad_files(tmp_path, name, good, bad):
    change = split_change(*({} if text is None else {name: text} for text in (good, bad)))
    subset = [hunk.id for hunk in change.hunks[1::2]]
    if bad is not None:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(bad.encode())
    command = ["git", "-c", "core.autocrlf=false", "apply"]
    subprocess.run(command, input=change.patch(subset).encode(), cwd=tmp_path, check=True)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.relative_to(tmp_path).as_posix(): path.read_bytes().decode() for path in files} == change.render(
        subset
    )

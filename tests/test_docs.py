"""The docs' offline commands do what their page says, the links lead somewhere, and the reference is current.

Each line of an `sh` block is run. It must exit 0, or as its `# exits N` says. If a `text` block comes next, its first
line must be a line of what the last command printed.
"""

import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md")}
EXAMPLE = re.compile(r"^```sh\n(?P<script>.*?)^```\n(?:\n```text\n(?P<headline>[^\n]*))?", re.M | re.S)


@pytest.fixture
def follow(cli, git, monkeypatch):
    """Follows a page's examples in a repository that holds the project's own."""
    Path("clone").mkdir()  # The tutorial makes a folder beside it.
    monkeypatch.chdir("clone")
    git("init", "-q", "-b", "main")
    for folder in ("examples", "tasks"):
        shutil.copytree(ROOT / folder, folder)
    git("add", "-A")
    git("commit", "-qm", "Add the examples")

    def run(line):
        program, *words = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*words)
            return 0, "", ""
        if program == "inspect-bisect" and not {">", "|", "&&"} & set(words):
            done = cli(*words)  # In this process, which spares importing Inspect again.
            return done.exit_code, done.stdout, done.stderr
        if line.startswith("inspect eval "):  # It exits 0 even when the eval fails.
            line += """ --json | grep '"status": *"success"'"""
        done = subprocess.run(["bash", "-ec", line], capture_output=True, text=True, check=False)
        return done.returncode, done.stdout, done.stderr

    def follow(page):
        for example in EXAMPLE.finditer(page):
            for line in example["script"].replace("\\\n", "").splitlines():
                code, stdout, stderr = run(line)
                promised = re.search(r"# exits (\d+)$", line)
                assert code == (int(promised[1]) if promised else 0), f"{line}\n{stdout}{stderr}"
            if example["headline"]:
                assert example["headline"] in stdout.splitlines(), f"{line}\n{stdout}"

    return follow


@pytest.mark.parametrize("page", sorted(name for name, text in PAGES.items() if EXAMPLE.search(text)))
@pytest.mark.slow
def test_offline_commands_do_what_the_page_shows(page, follow):
    follow(PAGES[page])


@pytest.mark.parametrize(("comment", "headline"), [("# exits 1", "Nothing changed."), ("", "2 hunks in good.md.")])
def test_a_page_with_the_wrong_exit_code_or_headline_fails(follow, comment, headline):
    command = "inspect-bisect hunks examples/routing/good.md examples/routing/good.md"
    follow(f"```sh\n{command}\n```\n\n```text\nNothing changed.\n```")
    with pytest.raises(AssertionError):
        follow(f"```sh\n{command} {comment}\n```\n\n```text\n{headline}\n```")


def test_links_lead_to_files_and_headings():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {file}#{anchor}"


def test_cli_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "make_cli.py"))["reference"]()
    assert PAGES["cli.md"] == reference, "Run: python docs/make_cli.py"

"""The docs' offline commands run, their links lead somewhere, and the reference is what `--help` prints."""

import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md")}
SCRIPTS = {name: "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)) for name, text in PAGES.items()}
# A verdict is no failure: 1 is a regression and 3 is inconclusive.
PRELUDE = """set -e
inspect-bisect() { command inspect-bisect "$@" || [[ $? == [13] ]]; }
inspect() { command inspect "$@" --json | tee /dev/stderr | grep '"status": *"success"' >/dev/null; }
"""


@pytest.mark.parametrize("page", sorted(name for name, script in SCRIPTS.items() if script))
def test_offline_commands_run(page, git):
    for folder in ("examples", "tasks"):
        shutil.copytree(ROOT / folder, folder)
    git("add", "-A")
    git("commit", "-qm", "Add the examples")
    done = subprocess.run(["bash", "-c", PRELUDE + SCRIPTS[page]], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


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

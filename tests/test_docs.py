"""The docs' offline commands print what their page shows, the links lead somewhere, and the reference is current."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OUTPUTS = runpy.run_path(str(ROOT / "docs" / "make_outputs.py"))
with_real_outputs = OUTPUTS["with_real_outputs"]


@pytest.mark.parametrize("page", OUTPUTS["pages_with_examples"](), ids=lambda page: page.name)
@pytest.mark.slow
def test_offline_commands_print_what_the_page_shows(page):
    text = page.read_text(encoding="utf-8")
    assert text == with_real_outputs(text), "Run: python docs/make_outputs.py"


@pytest.mark.parametrize(
    ("stale", "real"), [("1\n9\n3\n", "1\n2\n3\n"), ("1\n", "1\n2\n3\n"), ("1\n9\n...\n", "1\n2\n...\n")]
)
def test_every_line_of_an_output_is_checked(stale, real):
    page = "Count:\n\n```sh\nseq 3\n```\n\n```text\n{}```\n\nThat is all.\n"
    assert with_real_outputs(page.format(stale)) == page.format(real)


@pytest.mark.parametrize("line", ["false", "true  # exits 1"])
def test_a_page_with_the_wrong_exit_code_fails(line):
    with pytest.raises(RuntimeError, match="exited"):
        with_real_outputs(f"```sh\n{line}\n```\n")


def test_the_example_of_the_engine_finds_its_culprit(capsys):
    *_, code = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), re.S)
    exec(code, {})
    assert capsys.readouterr().out == "(1,)\nfailed\n"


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
    assert (ROOT / "docs" / "cli.md").read_text(encoding="utf-8") == reference, "Run: python docs/make_cli.py"

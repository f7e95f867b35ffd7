"""What the terminal report says, and that users' text cannot act on a terminal or a shell."""

import re
import shutil
import subprocess
import unicodedata

import pytest
from report.specimens import HOSTILE, RESULTS, found, hostile, run
from rich.cells import cell_len

from inspect_bisect import render_report


def said(result):
    return " ".join(render_report(result).split())


def test_a_culprit_takes_a_few_lines():
    assert render_report(RESULTS["one"]) == (
        "Hunk 11 of 17 caused the regression.\n"
        "A hunk is one edit to the prompt, such as a sentence that was added or reworded.\n"
        "\n"
        '  Hunk 11  culprit  reworded at prompts/system.md:42, under "Tone"\n'
        "  - Be brief.\n"
        "  + Open every reply with a warm, patient expression of empathy.\n"
        "\n"
        "  Change in score:   -2.3 points. The score goes from 82.8% to 80.5%. Allowing for noise, the change\n"
        "                     is -4.2 to -0.4 (95% confidence).\n"
        "  Reverting hunk 11: +2.2 points. The score goes from 80.5% to 82.7%. Allowing for noise, the change\n"
        "                     is +0.1 to +4.3 (95% confidence).\n"
        "  Broken cases:      12 of 600. They score 0% with the bad prompt, and 100% after the revert. 11 of\n"
        "                     them have priority=urgent.\n"
        "\n"
        "  The revert undoes about 95% of the drop. Allowing for noise, the repaired prompt is at most 1.4\n"
        "  points worse than the good one.\n"
        "\n"
        "  Broken cases\n"
        "  ticket-0, ticket-1, ticket-2, ticket-3, ticket-4, ticket-5, ticket-6, ticket-7, and 4 more.\n"
        "\n"
        "  This took 2,610 model calls and 1.9M tokens.\n"
        "\n"
        "  Undo hunk 11 and keep the other 16 edits:\n"
        "    git apply .bisect/3f9c/revert.patch\n"
        "\n"
        "  Report: .bisect/3f9c/report.html\n"
    )


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("independent", "Hunks 3 and 11 of 17 each caused part of the regression."),
        ("together", "harm only when both are applied, so it is enough to revert one."),
        ("together", "Reverting hunk 11:"),
        ("either", "so both must be reverted."),
        ("partial", "caused part of the regression."),
        ("partial", "The repaired prompt is still 3.8 points worse than the good one."),
        ("partial", "No single case was shown to have broken."),
        ("narrowed", "+ Never refund. On the broken cases, the harm was narrowed down to part 2.7."),
        ("narrowed", "Reverting hunk 2:"),
        ("made_up_for", "Hunk 11 of 17 does harm, but other hunks seem to make up for it."),
        ("narrowed", "Undo all of hunk 2 and keep the other edit:"),
        ("either", "Undo hunks 3 and 11 and keep the other 15 edits:"),
        ("added", "Remove this sentence and keep the other 16 edits:"),
        ("blame", "The effect of hunks 1, 3 and 5 is unclear"),
        ("blame", "could still cost up to 1.9 points."),
        ("long_hunk", "shortened here"),
        ("stars", "+0.38. The score goes from 3.90 to 4.28. Allowing for noise, the change is +0.22 to +0.54"),
        ("lower_is_better", "-2.2 points. The score goes from 12.3% to 10.1%. Allowing for noise, the change is -4.3"),
        ("lower_is_better", "Lower scores are better."),
        ("no_regression", "2.0 points or more is ruled out, with 95% confidence. A smaller one is still possible."),
        ("inconclusive", "neither confirmed nor ruled out."),
        ("inconclusive", "About 3,400 more model calls"),
        ("unmeasured", "No hunk has been cleared."),
        ("spread", "The drop is real, but no single hunk explains it."),
        ("model_changed", "The change of model caused the regression."),
    ],
)
def test_each_verdict_is_told_apart(name, phrase):
    assert phrase in said(RESULTS[name])


def test_the_chart_ends_where_the_run_did():
    assert "in 60 calls" in render_report(run("inconclusive", calls=60, trace=[{"calls": 72, "suspects": [1]}]), "html")


def test_nothing_is_claimed_beyond_the_result():
    assert "ruled out" not in said(run("no_regression", drop=None, levels={}))
    assert said(run("no_regression", drop=(0.01, 0.005, 0.015))).startswith("No regression of 2.0 points or more")
    unsure = said(found(recovered=(0.022, -0.01, 0.05)))
    assert "too small to tell from noise" in unsure
    assert "undoes" not in unsure
    assert "culprit" not in render_report(RESULTS["inconclusive"], "markdown")


@pytest.mark.parametrize("width", [60, 120])
def test_lines_fit_the_terminal(width):
    for result in RESULTS.values():
        lines = render_report(result.model_copy(update={"commands": []}), width=width).splitlines()
        assert max(map(cell_len, lines)) <= width


def test_a_table_too_wide_for_the_terminal_loses_nothing_and_splits_no_word():
    narrow, wide = (render_report(RESULTS["blame"], width=width).replace(":", "").split() for width in (60, 200))
    assert set(narrow) - {"-"} == set(wide)


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_no_code_but_our_colours_reaches_the_terminal(text):
    plain, coloured = (render_report(hostile(text), color=color) for color in (False, True))
    assert {char for char in plain if unicodedata.category(char) in ("Cc", "Cf")} == {"\n"}
    assert coloured != plain
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured).split() == plain.split()


def test_rich_markup_is_printed_as_it_is():
    markup = "[bold]x[/bold] [/] :tada:"
    harmless = render_report(hostile("harmless"), width=400).count("harmless")
    assert render_report(hostile(markup), width=400).count(markup) == harmless


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not on PATH")
@pytest.mark.parametrize(("format", "pattern"), [("text", "\n    (git apply .*)"), ("markdown", "```sh\n(.*)")])
def test_a_shell_reads_back_the_same_words(format, pattern, tmp_path):
    results = [hostile(text) for text in [*HOSTILE, "提示词/第 二 版.md", ""]]
    lines = [re.search(pattern, render_report(result, format, width=60))[1] for result in results]
    script = "".join(f"printf '%s\\0' {line}\n" for line in lines)
    done = subprocess.run(["bash"], input=script.encode(), capture_output=True, cwd=tmp_path, check=True)
    assert done.stdout.decode().split("\0")[:-1] == [word for result in results for word in result.commands[0].words]
    assert list(tmp_path.iterdir()) == []

"""What the terminal report says, and that users' text cannot act on a terminal or a shell."""

import re
import shutil
import subprocess
import unicodedata

import pytest
from report.specimens import HOSTILE, RESULTS, case, compared, fixed, found, hostile, hunk, run
from rich.cells import cell_len

from inspect_bisect import render_report
from inspect_bisect.findings import Finding
from inspect_bisect.report.wording.findings import add_findings
from inspect_bisect.results import Command, Side, SuitePart

FORMATS = ["text", "markdown", "html"]


def said(result, format="text", **options):
    return " ".join(render_report(result, format, **options).split())


def noted(result, *findings):
    result = result.model_copy(deep=True)
    add_findings(result, findings)
    return result


def test_a_culprit_takes_a_few_lines():
    assert render_report(RESULTS["added"]) == (
        "One sentence breaks 12 of 600 cases, 11 of them tagged priority=urgent.\n"
        "\n"
        '  Hunk 12 of 17  culprit  added at prompts/system.md:42, under "Tone"\n'
        "  + Open every reply with a warm, patient expression of empathy.\n"
        "\n"
        '  For "Please help. My card was stolen on the train." (ticket-0):\n'
        "    without it   Go to bank.example/freeze now.\n"
        "    with it      I am so sorry. That sounds stressful.\n"
        "    the scorer   There is no link.\n"
        "\n"
        "  Removing it raises the score from 80.5% to 82.7%. The good prompt scores 82.8%.\n"
        "  The cause is confirmed with 95% confidence, after 2,610 model calls ($1.90).\n"
        "\n"
        "  Remove it and keep the other 16 edits:  git apply .bisect/3f9c/revert.patch\n"
        "  Or keep what it was for:                inspect-bisect fix .bisect/3f9c\n"
        "  Report:                                 .bisect/3f9c/report.html\n"
    )


ONE_CULPRIT = {name: result for name, result in RESULTS.items() if len(getattr(result, "causes", [])) == 1}


@pytest.mark.parametrize("name", [name for name, result in ONE_CULPRIT.items() if len(result.culprits) == 1])
def test_one_culprit_takes_at_most_20_lines_even_with_a_caveat(name):
    result = noted(RESULTS[name], Finding.of("failed_samples", calls=90, cause="Overloaded."))
    assert len(render_report(result, width=100).splitlines()) <= 20


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("one", "Restore the old wording and keep the other 16 edits:"),
        ("deleted", "One deleted sentence breaks 12 of 600 cases"),
        ("deleted", "Put it back and keep the other edit:"),
        ("independent", "tagged priority=urgent. Each does harm by itself."),
        ("together", "harm only when both are applied, so it is enough to undo one."),
        ("together", "Undoing hunk 11 raises"),
        ("either", "so both must be undone."),
        ("either", "Undo hunks 3 and 11 and keep the other 15 edits:"),
        ("block", "A block of 3 edits breaks 12"),
        ("block", "some of them may be harmless."),
        ("partial", "One reworded sentence makes the score 2.2 points worse."),
        ("partial", "This explains only part of the drop."),
        ("narrowed", "Part 2.7 at fault"),
        ("narrowed", "Undo all of hunk 2 and keep the other edit:"),
        ("made_up_for", "Other edits seem to make up for the harm."),
        ("long_hunk", "shortened here"),
        ("stars", "raises the score from 3.90 to 4.28."),
        ("stars", "with the edit, 1.5"),
        ("lower_is_better", "lowers the score from 12.3% to 10.1% (lower is better)."),
        ("no_regression", "A drop of 2.0 points or more is ruled out, with 95% confidence."),
        ("inconclusive", "neither confirmed nor ruled out."),
        ("inconclusive", "That may be noise. About 3,400 more model calls"),
        ("unmeasured", "No hunk stands out yet."),
        ("spread", "The drop is real, but no single hunk explains it."),
        ("model_changed", "The change of model caused the regression."),
        ("fix", "+ On an urgent ticket, give the link first."),
        ("fix", "Add the fix's sentence, and keep every edit:"),
        ("compare", "Score (higher is better): 82.8% → 81.0%."),
        ("blame", "could still cost up to 1.9 points."),
    ],
)
def test_each_verdict_is_told_apart(name, phrase):
    assert phrase in said(RESULTS[name])


def test_nothing_is_claimed_beyond_the_result():
    assert "ruled out" not in said(run("no_regression", drop=None, levels={}))
    assert said(run("no_regression", drop=(0.01, 0.005, 0.015))).startswith("No regression of 2.0 points or more")
    assert "culprit" not in render_report(RESULTS["inconclusive"], "markdown")
    for result in (found(strategy="midpoint"), run("no_regression", strategy="midpoint"), RESULTS["inconclusive"]):
        assert "confidence" not in said(result)
    assert "breaks at least 12" in said(noted(found(), Finding.of("sweep_cut_short")))


@pytest.mark.parametrize("format", FORMATS)
def test_no_figure_contradicts_the_verdict(format):
    assert "by +0.1 to +4.3 points" in said(found(), format, verbose=True)
    unsure = said(found(recovered=(0.022, -0.01, 0.05)), format, verbose=True)
    assert ("-1.0" in unsure, "-0.3" in unsure, "only a rough estimate" in unsure) == (False, False, True)
    assert "79.0%" not in said(found(levels={"bad": (0.805, 0.7, 0.9), "repaired": (0.79, 0.7, 0.9)}), format)
    assert "80.5%" not in said(run("no_regression", drop=(0.02, -0.01, 0.02)), format)
    assert "-3.4 to" in said(compared(), format)
    assert "-3.4 to" not in said(compared().model_copy(update={"delta": compared().delta._replace(high=0.01)}), format)


def test_a_detail_is_only_in_the_report_and_under_verbose():
    findings = [Finding.of("rescored"), Finding.of("too_noisy"), Finding.of("pinned", name="clerk", version=2)]
    result = noted(found(), *findings)
    assert [said(result).count(note) for note in result.notes] == [1, 1, 0]
    for shown in (said(result, verbose=True), said(result, "markdown"), said(result, "html")):
        assert (shown.count("clerk is pinned"), shown.count("inspect_bisect/variant")) == (1, 1)
    assert "inspect_bisect/variant" not in said(result)
    assert "clerk is pinned" in said(found(notes=result.notes)), "a stored note has no level, so it may be a bar"


PASSED = compared().model_copy(update={"status": "passed", "passed": True, "reasons": [], "cases": []})


@pytest.mark.parametrize("result", [RESULTS["no_regression"], PASSED, fixed(), fixed(status="no_regression")])
def test_the_headline_of_an_all_clear_says_what_was_left_out(result):
    def headline(**fields):
        return render_report(result.model_copy(update=fields), width=200).splitlines()[0]

    assert "not tested" not in headline()
    assert "for prompts alone. Other changed files were not tested." in headline(narrowed_to=["prompts"])
    assert "on 12 of the suite's 600 cases. Other cases" in headline(part_of_suite=SuitePart(cases=12, of=600))
    assert "on 12 chosen cases. Other cases" in headline(part_of_suite=SuitePart(cases=12))


def test_any_other_score_on_part_of_the_suite_says_so_once():
    assert said(found(part_of_suite={"cases": 600, "of": 900})).count("600 of the suite's 900 cases") == 1


def test_a_roll_back_is_advised_only_once_a_drop_is_shown():
    commands = [Command(label="Roll back", words=["git", "apply", "rollback.patch"])]
    assert "rollback.patch" in said(run("inconclusive", commands=commands))
    assert "rollback.patch" not in said(run("inconclusive", commands=commands, drop=(0.02, -0.01, 0.05)), verbose=True)


def test_two_answers_that_start_alike_are_shown_where_they_differ():
    before, after = (
        Side(score=score, output="Dear customer. " * 20 + end, reason="") for score, end in [(1, "Yes."), (0, "No.")]
    )
    shown = said(found(cases=[case(1, before=before, after=after)]))
    assert "customer. Yes." in shown and "customer. No." in shown


def test_a_long_line_is_shown_where_it_changed():
    start = "Answer each of the customer's questions in turn. " * 8
    words = [("same", start), ("removed", "Be brief."), ("added", "Be thorough.")]
    shown = said(
        found([("alone", [1])], [1], hunks=[hunk(1, start + "Be brief.", start + "Be thorough.", words=words)])
    )
    assert "Be brief." in shown and "Be thorough." in shown


def test_the_harmful_text_and_the_wrong_answer_are_never_green():
    red, green = "\x1b[31m", "\x1b[32m"
    shown = render_report(fixed(), color=True)
    assert all(
        text in shown for text in ("31mOpen every", "32mOn an urgent", f"{red}bad prompt", f"{green}with the fix")
    )
    assert "```text\n+ Open every" in render_report(fixed(), "markdown")
    sides = re.findall(r'<div class="(\w+)">\s*<p><b>([^<]+)', render_report(fixed(), "html"))
    assert set(sides) == {("bad", "Bad prompt"), ("good", "With the fix")}


def test_one_field_names_a_call():
    for name in ("one", "inconclusive", "fix", "blame"):
        assert "model call" not in said(RESULTS[name].model_copy(update={"unit": "episode"}), verbose=True).lower()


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
    plain, coloured = (render_report(hostile(text), color=color, verbose=True) for color in (False, True))
    assert {char for char in plain if unicodedata.category(char) in ("Cc", "Cf")} == {"\n"}
    assert coloured != plain
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured).split() == plain.split()


def test_rich_markup_is_printed_as_it_is():
    markup = "[bold]x[/bold] [/] :tada:"
    harmless = render_report(hostile("harmless"), width=400, verbose=True).count("harmless")
    assert render_report(hostile(markup), width=400, verbose=True).count(markup) == harmless


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not on PATH")
@pytest.mark.parametrize(("format", "pattern"), [("text", " (git apply .*)"), ("markdown", "```sh\n(.*)")])
def test_a_shell_reads_back_the_same_words(format, pattern, tmp_path):
    results = [hostile(text) for text in [*HOSTILE, "提示词/第 二 版.md", ""]]
    lines = [re.search(pattern, render_report(result, format, width=60))[1] for result in results]
    script = "".join(f"printf '%s\\0' {line}\n" for line in lines)
    done = subprocess.run(["bash"], input=script.encode(), capture_output=True, cwd=tmp_path, check=True)
    assert done.stdout.decode().split("\0")[:-1] == [word for result in results for word in result.commands[0].words]
    assert list(tmp_path.iterdir()) == []

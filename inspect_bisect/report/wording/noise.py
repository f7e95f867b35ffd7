"""The result of `noise`."""

from ...results import NoiseResult
from ...trials import Interval
from ..blocks import Answer, Block, Case, Cases, Paragraph, Report, Section, Table, Tone
from .phrases import Units, count, named, roughly, sentences
from .shared import assemble


def describe_noise(result: NoiseResult) -> Report:
    units = Units(result.scale, result.alpha)
    flaky = len(result.flaky_cases)
    answer: list[Block | str] = [
        sentences(
            f"Score: {units.level(result.score.estimate)} ({units.confidence} interval {units.span(result.score)};",
            f"on new cases like these, {units.span(result.score_on_new_cases)}).",
            f"In {count(result.epochs, 'epoch')}, {count(flaky, 'case') if flaky else 'no case'} changed score.",
            f"No score for {named('case', result.missing_cases)}." if result.missing_cases else "",
        ),
        f"To see smaller {units.drop}s that hold on new cases, "
        + (
            "run more epochs: noise in the answers is what limits this suite."
            if result.more == "epochs"
            else "add cases: more epochs would do little."
        ),
    ]
    sections = [_variance(result), _visible(result, units), _judge(result, units), _flaky(result, units)]
    return assemble(result, *_headline(result, units), answer, sections)


def _headline(result: NoiseResult, units: Units) -> tuple[str, Tone]:
    drop = f"a {units.drop} of {units.size(result.min_drop)}"
    start = "This" if result.finished else "Unfinished. So far, this"
    if result.calls_to_see is None:
        return f"{start} suite cannot show {drop} at any reasonable cost.", "bad"
    return f"{start} suite can show {drop} in about {roughly(result.calls_to_see)} model calls.", "plain"


def _variance(result: NoiseResult) -> Section:
    variance = result.variance
    answering = "answering a case again" if variance.judge is not None else "answering and grading a case again"
    parts = [("Prediction", variance.prediction, answering), ("Data", variance.data, "cases differing in difficulty")]
    parts += [("Judge", variance.judge, "grading the same output again")] if variance.judge is not None else []
    total = sum(value for _, value, _ in parts)
    rows = [(name, f"{value:.4f}", f"{value / total:.0%}" if total else "-", why) for name, value, why in parts]
    return Section(
        "Variance of one score", [Table(["Source", "Variance", "Share", "From"], rows, ["Variance", "Share"])]
    )


def _visible(result: NoiseResult, units: Units) -> Section:
    columns = ["Epochs", "Calls", "On these cases", "On new cases"]
    rows = [
        [str(drop.epochs), f"{drop.calls:,}"]
        + ["none" if size is None else units.size(size) for size in (drop.this_suite, drop.new_cases)]
        for drop in result.visible_drops
    ]
    key = "A comparison of two prompts with this many epochs each confirms it 4 times in 5."
    return Section(f"Smallest {units.drop} in the mean that shows", [Table(columns, rows, columns), Paragraph(key)])


def _judge(result: NoiseResult, units: Units) -> Section | None:
    judge = result.judge
    if judge is None:
        how = (
            f'To check the scorer against your own judgement, set some labels in {result.outputs} to "pass" or "fail".'
        )
        return Section("The judge", [Paragraph(how)]) if result.outputs else None

    def row(name: str, share: Interval | None) -> tuple[str, str, str]:
        return (
            (name, f"{share.estimate:.1%}", f"{share.low:.1%} to {share.high:.1%}")
            if share
            else (name, "?", "no such label")
        )

    rows = [
        row("Wrong outputs that it passes", judge.false_pass),
        row("Right outputs that it fails", judge.false_fail),
        ("Pass rate as judged", f"{judge.judged_score:.1%}", ""),
        row("Pass rate, corrected", judge.corrected_score),
    ]
    columns = ["What", "Share", f"{units.confidence} interval"]
    return Section(f"The judge, against {count(judge.labelled, 'trusted label')}", [Table(columns, rows, columns[1:])])


def _flaky(result: NoiseResult, units: Units) -> Section | None:
    cases = [
        Case(
            str(row.id),
            [],
            [("Input", row.input), ("Scores", " ".join(f"{score:.3g}" for score in row.scores))],
            *(
                Answer(name, units.case_level(side.score), side.output, side.reason)
                for name, side in (("Best", row.best), ("Worst", row.worst))
            ),
        )
        for row in result.flaky_cases
    ]
    return Section("Flaky cases", [Cases(cases, in_terminal=2)]) if cases else None

"""The result of `noise`."""

from ...english import count, sentences
from ...results import NoiseResult
from ...trials import Interval
from ..blocks import Block, CaseCard, Cases, Figure, KeyFigures, Report, Section, Table, Tone
from .phrases import Units, roughly, unscored
from .shared import assemble, reply


def describe_noise(result: NoiseResult) -> Report:
    units = Units(result.scale, result.alpha)
    flaky = f"{len(result.flaky_cases):,} of {result.n_cases:,}"
    changed = f"A flaky case is one whose {units.noun} changed over {result.epochs:,} runs of the suite, called epochs."
    new_cases = Figure(
        f"{units.noun.capitalize()} on new cases",
        units.span(result.score_on_new_cases),
        "Other cases of the same kind would probably score in this range.",
    )
    answer: list[Block] = [
        KeyFigures([units.score(result.score), new_cases, Figure("Flaky cases", flaky, changed)]),
        _on_new_cases(result, units),
        unscored(result.missing_cases),
    ]
    sections = [_variance(result), _visible(result, units), _judge(result, units), _flaky(result, units)]
    return assemble(result, *_headline(result, units), answer, sections)


def _headline(result: NoiseResult, units: Units) -> tuple[str, Tone]:
    drop = f"a {units.drop} of {units.size(result.min_drop)}"
    start = "On" if result.finished else "Unfinished. So far, on"
    cases = f"{start} {'these' if result.n_cases > 1 else 'this'} {count(result.n_cases, 'case')}"
    if result.calls_to_see is None:
        return f"{cases}, {drop} cannot be confirmed at any reasonable cost.", "bad"
    return f"{cases}, {drop} takes about {roughly(result.calls_to_see)} {result.unit}s to confirm.", "plain"


def _on_new_cases(result: NoiseResult, units: Units) -> str:
    """The headline is about this very suite. What it says of real traffic depends on its size."""
    drop = f"a {units.drop} of {units.size(result.min_drop)}"
    if result.cases_to_see and result.cases_to_see <= result.n_cases:
        return f"The suite is also large enough to show that {drop} holds on new cases like these."
    if result.scale.amount:
        return f"To show that {drop} also holds on new cases like these, you would need more cases."
    one_case = units.size((result.scale.high - result.scale.low) / result.n_cases)
    size = f"about {roughly(result.cases_to_see)}" if result.cases_to_see else "more"
    return sentences(
        f"To show that {drop} also holds on new cases like these, you would need {size} cases.",
        f"That is because one case is worth {one_case} today, so the score depends on which cases you happen to have.",
        "With more epochs, fewer cases would do." if result.more == "epochs" else "More epochs would help little.",
    )


def _variance(result: NoiseResult) -> Section | None:
    variance = result.variance
    again = "The model answers" if variance.judge is not None else "The model answers, or the scorer grades,"
    parts = [(f"{again} the same case differently", variance.prediction), ("Some cases are harder", variance.data)]
    parts += [("The scorer grades the same output differently", variance.judge)] if variance.judge is not None else []
    total = sum(value for _, value in parts)
    rows = [(cause, f"{value / (total or 1):.0%}") for cause, value in parts]
    return Section("Why scores vary", [Table(["Cause", "Share"], rows, ["Share"])]) if total else None


def _visible(result: NoiseResult, units: Units) -> Section:
    columns = ["Epochs", "Calls", "On these cases", "On new cases"]
    rows = [
        [str(drop.epochs), f"{drop.calls:,}"]
        + ["none" if size is None else units.size(size) for size in (drop.this_suite, drop.new_cases)]
        for drop in result.visible_drops
    ]
    key = f"If each prompt is run for this many epochs, a {units.drop} of that size is confirmed four times in five."
    return Section(f"The smallest {units.drop} that the suite can show", [Table(columns, rows, columns), key])


def _judge(result: NoiseResult, units: Units) -> Section | None:
    judge = result.judge
    if judge is None:
        return None

    def row(name: str, share: Interval | None) -> tuple[str, str, str]:
        if share is None:
            return name, "?", "no such label"
        return name, f"{share.estimate:.1%}", f"{share.low:.1%} to {share.high:.1%}"

    rows = [
        row("Wrong outputs that it passes", judge.false_pass),
        row("Right outputs that it fails", judge.false_fail),
        ("Pass rate, as scored", f"{judge.judged_score:.1%}", ""),
        row("Pass rate, corrected", judge.corrected_score),
    ]
    columns = ["What", "Share", f"Range ({units.confidence} confidence)"]
    return Section(f"The scorer, checked against {count(judge.labelled, 'label')}", [Table(columns, rows, columns[1:])])


def _flaky(result: NoiseResult, units: Units) -> Section | None:
    cases = [
        CaseCard(
            str(row.id),
            [],
            [("Input", row.input), ("Scores", " ".join(f"{score:.3g}" for score in row.scores))],
            reply("Best", row.best, units),
            reply("Worst", row.worst, units),
        )
        for row in result.flaky_cases
    ]
    return Section("Flaky cases", [Cases(cases, in_terminal=2)]) if cases else None

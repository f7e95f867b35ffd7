"""The result of `noise`."""

from ...english import count, listing, sentences
from ...results import NoiseResult
from ...trials import Interval
from ..blocks import Block, CaseCard, Cases, Figure, KeyFigures, Report, Section, Table, Tone
from .cases import reply
from .phrases import Units, roughly, unscored
from .shared import assemble


def describe_noise(result: NoiseResult) -> Report:
    units = Units(result.scale, result.alpha)
    flaky = f"{len(result.flaky_cases):,} of {result.n_cases:,}"
    changed = listing((row.id for row in result.flaky_cases), 5)
    changed = f"Over {count(result.epochs, 'epoch')}, the {units.noun} changed on {changed or 'none'}."
    answer: list[Block] = [
        KeyFigures([units.score(result.score), Figure("Flaky cases", flaky, changed)]),
        sentences(_on_new_cases(result, units), unscored(result.missing_cases)),
    ]
    details = [
        f"On other cases of the same kind, the {units.noun} would probably be {units.span(result.score_on_new_cases)}."
    ]
    sections = [_variance(result), _visible(result, units), _judge(result, units), _flaky(result, units)]
    return assemble(result, *_headline(result, units), answer, sections, details=details)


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
    size = f"about {roughly(result.cases_to_see)}" if result.cases_to_see else "more"
    return sentences(
        f"To show that {drop} also holds on new cases like these, you would need {size} cases.",
        "With more epochs, fewer cases would do." if result.more == "epochs" else "More epochs would help little.",
    )


def _variance(result: NoiseResult) -> Section | None:
    variance = result.variance
    again = "The model answers" if variance.judge is not None else "The model answers, or the scorer grades,"
    parts = [(f"{again} the same case differently", variance.prediction), ("Some cases are harder", variance.data)]
    parts += [("The scorer grades the same output differently", variance.judge)] if variance.judge is not None else []
    total = sum(value for _, value in parts)
    rows = [(cause, f"{value / (total or 1):.0%}") for cause, value in parts]
    return Section("Why scores vary", [Table(["Cause", "Share"], rows, ["Share"])], detail=True) if total else None


def _visible(result: NoiseResult, units: Units) -> Section:
    columns = ["Epochs", f"{result.unit.capitalize()}s", "On these cases", "On new cases"]
    rows = [
        [str(drop.epochs), f"{drop.calls:,}"]
        + ["none" if size is None else units.size(size) for size in (drop.this_suite, drop.new_cases)]
        for drop in result.visible_drops
    ]
    return Section(f"The smallest {units.drop} that is confirmed four times in five", [Table(columns, rows, columns)])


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
            reply("Best", row.best, units, "good"),
            reply("Worst", row.worst, units, "bad"),
        )
        for row in result.flaky_cases
    ]
    return Section("Flaky cases", [Cases(cases)], detail=True) if cases else None

"""The result of `compare`."""

from collections.abc import Sequence

from ...results import CompareResult, SliceRow
from ...results.compare import ReasonCode
from ...trials import Interval
from ..blocks import Block, Figure, Figures, IntervalPlot, Paragraph, Report, Section, Table, Tag, Tone
from .phrases import Units, count, listing, named, roughly, sentences
from .shared import assemble, case_section, dominant_slice, flipped_assertions

VERDICTS: dict[str, Tone] = {"PASS": "good", "FAIL": "bad", "OPEN": "unsure"}
_MOST_SLICES = 40
_CASES_IN_TERMINAL = 8


def describe_compare(result: CompareResult) -> Report:
    units = Units(result.scale, result.alpha)
    reasons = [reason.text for reason in result.reasons]
    calls = result.calls_to_settle
    answer: list[Block | str] = [
        sentences(*reasons, f"About {roughly(calls)} more calls may settle it." if calls else ""),
        _passed(result, units),
        _figures(result, units),
        _caveats(result),
        f"The scores were recorded on commit {result.recorded[:7]}." if result.recorded else "",
    ]
    title = "Regressed cases" + (", unconfirmed" if _unconfirmed(result) else "")
    cases = case_section(title, result.cases, units, ("Good prompt", "Bad prompt"), in_terminal=_CASES_IN_TERMINAL)
    return assemble(result, *_headline(result, units), answer, [_slices(result), _plot(result, units), cases])


def explain(code: ReasonCode, result: CompareResult) -> str:
    """Why the gate did not pass, in a sentence."""
    units = Units(result.scale, result.alpha)
    limit = percent(result.max_token_growth or 0)
    broken = [row.name for row in result.slices if row.must_hold and row.verdict == "FAIL"]
    confirmed = result.losses - _unconfirmed(result)
    return {
        "mean_dropped": f"The mean score is worse by {units.size(result.delta.estimate)}, which is beyond noise.",
        "regression_rate": f"{count(confirmed, 'case')} regressed, and {_allowance(result)}.",
        "must_hold": f"A case regressed in {listing(broken)}, which must hold.",
        "token_growth": f"Output tokens grew by more than the limit of {limit}.",
        "missing_cases": f"{count(len(result.missing_cases), 'case')} got no score, and could hide a regression.",
        "unresolved_cases": f"A regression is not ruled out in {count(len(result.unresolved_cases), 'case')}.",
        "drop_not_ruled_out": f"A {units.drop} of {units.size(result.min_drop)} is not ruled out.",
        "gain_not_confirmed": "An improvement is required, and none was confirmed.",
        "token_growth_not_ruled_out": f"Output tokens may have grown by more than the limit of {limit}."
        if result.output_growth
        else "Output tokens have a limit, but too few were reported to check it.",
        "fewer_scores": "The bad prompt's answers get a score less often than the good one's.",
        "blind_spot": "The scores could hide harm, as the notes explain.",
        "out_of_budget": "The budget ended first.",
    }[code]


def percent(share: float) -> str:
    return f"{round(100 * share, 1 if share >= 0.001 else 4):,g}%"


def slice_section(columns: Sequence[str], rows: Sequence[tuple[SliceRow, Sequence[str]]], key: str) -> Section | None:
    """A table of slices, each with its cells between its size and its verdict. A long one leaves out some that pass."""
    kept = {row.name for row, _ in sorted(rows, key=lambda pair: pair[0].verdict == "PASS")[:_MOST_SLICES]}
    cells: list[list[str | Tag]] = [
        [row.name, f"{row.cases:,}", *middle, Tag(row.verdict, VERDICTS[row.verdict])]
        for row, middle in rows
        if row.name in kept
    ]
    more = f"{len(rows) - len(kept):,} more slices are in the JSON result." if len(rows) > len(kept) else ""
    blocks: list[Block] = [Table(["Slice", "Cases", *columns, "Verdict"], cells, numeric=["Cases", *columns])]
    if footer := sentences(key, more):
        blocks.append(Paragraph(footer))
    return Section("Slices", blocks) if rows else None


def _headline(result: CompareResult, units: Units) -> tuple[str, Tone]:
    if result.passed:
        return f"PASS: {'the change may ship' if result.levels else 'nothing changed'}.", "good"
    if result.status == "inconclusive":
        return "Inconclusive: no harm is confirmed, but the change has not passed.", "unsure"
    codes = {reason.code for reason in result.reasons}
    if codes & {"regression_rate", "must_hold"}:
        return (
            f"FAIL: the change breaks {result.losses - _unconfirmed(result):,} of {count(result.n_cases, 'case')}.",
            "bad",
        )
    if "mean_dropped" in codes:
        return f"FAIL: the change costs {units.size(result.delta.estimate)}.", "bad"
    return "FAIL: the change makes the answers too long.", "bad"


def _unconfirmed(result: CompareResult) -> int:
    return len(set(result.unconfirmed_cases).intersection(result.regressed_cases))


def _allowance(result: CompareResult) -> str:
    limit = f"the limit of {percent(result.max_regression_rate)}"
    return f"on {count(result.n_cases, 'case')} {limit} allows {result.allowed_losses or 'none'}"


def _passed(result: CompareResult, units: Units) -> str:
    if not result.passed or not result.levels:
        return ""
    drop = f"A {units.drop} of {units.size(result.min_drop)} or more is ruled out"
    claim = "An improvement is confirmed" if result.delta.low > 0 else drop
    held = f"No case regressed in {listing(result.must_hold)}." if result.must_hold else ""
    limit = result.max_token_growth
    tokens = "" if limit is None else f"Output tokens are within the limit of {percent(limit)} more."
    return sentences(f"{claim} at {units.confidence} confidence.", held, tokens)


def _figures(result: CompareResult, units: Units) -> Figures | str:
    if not result.levels:
        return ""
    ends = result.levels["good"].estimate, result.levels["bad"].estimate
    losses = sentences(f"{result.losses:,} {'loss' if result.losses == 1 else 'losses'}", dominant_slice(result.cases))
    tally = f"{count(result.wins, 'win')}, {losses}, {count(result.ties, 'tie')}"
    rates = f"Win rate {percent(result.win_rate)}, regression rate {percent(result.regression_rate)}"
    if not any(reason.code == "regression_rate" for reason in result.reasons):
        rates += f"; {_allowance(result)}"
    figures = [
        Figure(units.score, units.shift(*ends, None), units.change(result.delta)),
        Figure("Regressed cases", f"{result.losses:,} of {result.n_cases:,}", f"{tally}. {rates}"),
    ]
    said = [f"Score: {units.shift(*ends, result.delta)}.", f"Cases: {tally}. {rates}."]
    good, bad = result.tokens["good"], result.tokens["bad"]
    if any((good.input, good.output, bad.input, bad.output)):
        sent, answered = f"{good.input:,.1f} -> {bad.input:,.1f}", f"{good.output:,.1f} -> {bad.output:,.1f}"
        growth = _growth(result.output_growth)
        figures.append(Figure("Output tokens a call", answered, sentences(growth and f"{growth}.", f"Input {sent}")))
        said.append(f"Tokens a call: input {sent}, output {sentences(answered, growth and f'({growth})')}.")
    return Figures(figures, said)


def _growth(growth: Interval | None) -> str:
    if growth is None:
        return ""
    bounds = f"; interval {growth.low:+.1%} to {growth.high:+.1%}" if growth.high - growth.low >= 0.001 else ""
    return f"{growth.estimate:+.1%}{bounds}"


def _caveats(result: CompareResult) -> str:
    unconfirmed = len(result.unconfirmed_cases)
    return sentences(
        f"Nothing was retested, so {count(unconfirmed, 'flip')} may be noise (unconfirmed)." if unconfirmed else "",
        f"No score for {named('case', result.missing_cases)}." if result.missing_cases else "",
        flipped_assertions(result.cases),
    )


def _slices(result: CompareResult) -> Section | None:
    rows = [
        (
            row.model_copy(update={"name": f"{row.name} (must hold)"}) if row.must_hold else row,
            [f"{row.passes_before:,} -> {row.passes:,}", f"{row.wins:,}", f"{row.losses:,}"],
        )
        for row in result.slices
    ]
    key = (
        "OPEN: a case there is unconfirmed or has no score." if any(r.verdict == "OPEN" for r in result.slices) else ""
    )
    return slice_section(["Passes", "Wins", "Losses"], rows, key)


def _plot(result: CompareResult, units: Units) -> Section | None:
    if not result.levels:
        return None
    tone: Tone = "bad" if result.delta.high < 0 else "good" if result.delta.low > 0 else "plain"
    levels = [units.level_point(name.capitalize(), level) for name, level in result.levels.items()]
    change = [units.gain_point("Bad minus good", result.delta, tone)]
    plots = [
        IntervalPlot(f"Score, with {units.confidence} intervals", levels, units.symbol),
        IntervalPlot(f"Paired difference{', in points' * units.percent}", change, "", reference=0),
    ]
    return Section("Evidence", plots, detail=True)

"""The result of `compare`."""

from collections.abc import Sequence

from ...amounts import AMOUNTS
from ...english import count, listing, sentences
from ...results import CompareResult, SliceRow
from ...results.compare import ReasonCode
from ...trials import Interval
from ..blocks import Block, Figure, KeyFigures, Report, Section, Table, Tag, Tone
from .phrases import Units, more_calls, unscored, version_noun
from .shared import assemble, case_section, dominant_slice, flipped_assertions

VERDICTS: dict[str, Tone] = {"PASS": "good", "FAIL": "bad", "OPEN": "unsure"}
_STATUS_WORDS = {"passed": "PASS", "failed": "FAIL", "inconclusive": "OPEN"}
_MOST_SLICES = 40
_CASES_IN_TERMINAL = 8


def describe_compare(result: CompareResult) -> Report:
    units = Units(result.scale, result.alpha)
    answer: list[Block | None] = [
        sentences(*(reason.text for reason in result.reasons), more_calls(result.calls_to_settle, result.unit)),
        _passed(result, units),
        _figures(result, units),
        _caveats(result),
        f"The scores were recorded on {version_noun(result.recorded)} {result.recorded[:7]}."
        if result.recorded
        else "",
    ]
    title = "Regressed cases" + (", unconfirmed" if _unconfirmed(result) else "")
    cases = case_section(title, result.cases, units, ("Good prompt", "Bad prompt"), in_terminal=_CASES_IN_TERMINAL)
    plot = units.gain_plot({"The whole change": result.delta})
    evidence = Section("Evidence", [plot], detail=True) if result.levels else None
    return assemble(result, *_headline(result, units), answer, [_scores(result), _slices(result), evidence, cases])


def explain(code: ReasonCode, result: CompareResult) -> str:
    """Why the gate did not pass, in a sentence."""
    units = Units(result.scale, result.alpha)
    limit = percent(result.max_token_growth or 0)
    broken = [row.name for row in result.slices if row.must_hold and row.verdict == "FAIL"]
    confirmed = result.losses - _unconfirmed(result)
    over, growth = over_the_limit(result), result.growth
    unsettled = [name for name, most in result.max_growth.items() if name not in growth or growth[name].high > most]
    mean = "mean" if result.scale.amount else "mean score"
    return {
        "mean_dropped": f"The {mean} is worse by {units.size(result.delta.estimate)}, which is more than noise.",
        "regression_rate": f"{count(confirmed, 'case')} regressed, and {_allowance(result)}.",
        "must_hold": f"A case with {listing(broken)} regressed, and --must-hold allows none.",
        "token_growth": f"Output tokens grew by more than the limit of {limit}.",
        "growth": sentences(*(_against_limit(name, result, "grew") for name in over if name in result.max_growth)),
        "growth_not_ruled_out": sentences(*(_against_limit(name, result, "may have grown") for name in unsettled)),
        "missing_cases": f"{count(len(result.missing_cases), 'case')} got no score, and could hide a regression.",
        "unresolved_cases": f"A regression is not ruled out in {count(len(result.unresolved_cases), 'case')}.",
        "drop_not_ruled_out": f"A {units.drop} of {units.size(result.min_drop)} is not ruled out.",
        "gain_not_confirmed": "An improvement is required, but none was confirmed.",
        "token_growth_not_ruled_out": f"Output tokens may have grown by more than the limit of {limit}."
        if result.output_growth
        else "Output tokens have a limit, but too few were reported to check it.",
        "fewer_scores": "The bad prompt's answers get a score less often than the good one's.",
        "blind_spot": "The change was not fully tested, as the notes explain.",
        "out_of_budget": "The budget ran out before the gate could decide.",
    }[code]


def over_the_limit(result: CompareResult) -> list[str]:
    """The measures that are confirmed to have grown too far."""
    growth = {**result.growth, "output_tokens": result.output_growth}
    limits = {**result.max_growth, "output_tokens": result.max_token_growth}
    return [name for name, most in limits.items() if most is not None and (x := growth.get(name)) and x.low > most]


def _against_limit(name: str, result: CompareResult, verb: str) -> str:
    return f"{AMOUNTS[name].noun.capitalize()} {verb} by more than the limit of {percent(result.max_growth[name])}."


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
    table = Table(["Slice", "Cases", *columns, "Verdict"], cells, numeric=["Cases", *columns])
    blocks: list[Block] = [table, sentences("A slice is the cases that share a value in their metadata.", key, more)]
    return Section("Slices", blocks) if rows else None


def _headline(result: CompareResult, units: Units) -> tuple[str, Tone]:
    if result.passed and result.levels and result.scale.amount:
        return f"PASS on {units.noun}. The score was not tested.", "good"
    if result.passed:
        if result.narrowed_to:
            return f"PASS for {listing(result.narrowed_to, 3)} alone. Other changed files were not tested.", "good"
        nothing = "nothing changed that reaches the model" if result.findings else "nothing changed"
        return f"PASS: {'the change may ship' if result.levels else nothing}.", "good"
    if result.status == "inconclusive":
        return "Inconclusive: no harm is confirmed, but the change has not passed.", "unsure"
    codes = {reason.code for reason in result.reasons}
    by = f", as scored by {result.scorer}" if len(result.scores) > 1 else ""
    if result.scale.amount and "mean_dropped" in codes:
        return f"FAIL: the change adds {units.size(result.delta.estimate)} to a call.", "bad"
    if codes & {"regression_rate", "must_hold"}:
        broken = result.losses - _unconfirmed(result)
        return f"FAIL: the change breaks {broken:,} of {count(result.n_cases, 'case')}{by}.", "bad"
    if "mean_dropped" in codes:
        return f"FAIL: the change costs {units.size(result.delta.estimate)}{by}.", "bad"
    if "growth" in codes:
        return f"FAIL: {listing(AMOUNTS[name].noun for name in over_the_limit(result))} grew too far.", "bad"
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
    tokens = "" if limit is None else f"Output tokens grew by no more than the limit of {percent(limit)}."
    return sentences(f"{claim}, with {units.confidence} confidence.", held, tokens)


def _figures(result: CompareResult, units: Units) -> KeyFigures | None:
    if not result.levels:
        return None
    others = f"Of the others, {result.wins or 'none'} improved, and {result.ties:,} showed no clear change."
    regressed = f"{result.losses:,} of {result.n_cases:,} ({percent(result.regression_rate)})"
    figures = [
        units.figure(f"Change in {units.noun}", result.delta, result.levels["good"], result.levels["bad"]),
        Figure("Regressed cases", regressed, sentences(dominant_slice(result.cases), others)),
    ]
    good, bad = result.tokens["good"], result.tokens["bad"]
    if any((good.input, good.output, bad.input, bad.output)):
        tokens = f"A call's output goes from {good.output:,.1f} to {bad.output:,.1f} tokens, "
        tokens += f"and its input from {good.input:,.1f} to {bad.input:,.1f}."
        figures.append(_growth(result.output_growth, tokens))
    for name, growth in result.growth.items():
        noise = f"Allowing for noise, the change is {growth.low:+.1%} to {growth.high:+.1%}."
        limit = f"The limit is {percent(result.max_growth[name])}."
        figures.append(Figure(AMOUNTS[name].noun.capitalize(), f"{growth.estimate:+.1%}", sentences(noise, limit)))
    return KeyFigures(figures)


def _growth(growth: Interval | None, tokens: str) -> Figure:
    if growth and growth.high - growth.low >= 0.001:
        tokens += f" Allowing for noise, the output's change is {growth.low:+.1%} to {growth.high:+.1%}."
    return Figure("Output tokens", f"{growth.estimate:+.1%}" if growth else "Not measured", tokens)


def _caveats(result: CompareResult) -> str:
    changed = len(result.unconfirmed_cases)
    noise = f"No case was run again, so the change in {count(changed, 'case')} may be noise." if changed else ""
    return sentences(noise, unscored(result.missing_cases), flipped_assertions(result.cases))


def _scores(result: CompareResult) -> Section | None:
    if len(result.scores) < 2:
        return None
    rows: list[list[str | Tag]] = []
    for row in result.scores:
        word, size = _STATUS_WORDS[row.status], Units(row.scale, result.alpha).size(row.delta.estimate)
        change = f"{size} {'better' if row.delta.estimate > 0 else 'worse'}" if row.delta.estimate else "none"
        rows.append([row.name, change, f"{row.losses:,}", Tag(word, VERDICTS[word])])
    is_open = any(row.status == "inconclusive" for row in result.scores)
    text = sentences(
        f"The change must pass on each of these. The other figures are those of {result.scorer}.",
        "OPEN means that a score was not settled." if is_open else "",
    )
    return Section("Scores", [Table(["Score", "Change", "Regressed", "Verdict"], rows, numeric=["Regressed"]), text])


def _slices(result: CompareResult) -> Section | None:
    rows = [
        (
            row.model_copy(update={"name": f"{row.name} (must hold)"}) if row.must_hold else row,
            [f"{row.passes_before:,} -> {row.passes:,}", f"{row.wins:,}", f"{row.losses:,}"],
        )
        for row in result.slices
    ]
    is_open = any(row.verdict == "OPEN" for row in result.slices)
    key = "OPEN means that a case in it has no score, or was not run often enough to tell." if is_open else ""
    return slice_section(["Passing", "Improved", "Regressed"], rows, key)

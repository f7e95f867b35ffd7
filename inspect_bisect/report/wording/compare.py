"""The result of `compare`."""

from collections.abc import Sequence

from ...amounts import AMOUNTS
from ...english import count, listing, sentences
from ...findings import Finding
from ...results import CompareResult, SliceRow
from ...results.compare import ReasonCode
from ...scale import Scale
from ..blocks import Block, Figure, KeyFigures, Report, Section, Table, Tag, Tone
from .cases import case_section, example, flipped_assertions, tagged
from .findings import worded
from .phrases import Units, more_calls, unscored, version_noun
from .shared import assemble, beside_tokens, scope

VERDICTS: dict[str, Tone] = {"PASS": "good", "FAIL": "bad", "OPEN": "unsure"}
_STATUS_WORDS = {"passed": "PASS", "failed": "FAIL", "inconclusive": "OPEN"}
_MOST_SLICES, _FEW_CASES = 40, 5
_ROUNDED_AWAY = 0.0005
_SIDES = ("Good prompt", "Bad prompt")


def describe_compare(result: CompareResult) -> Report:
    units = Units(result.scale, result.alpha)
    tokens, recorded = _tokens(result), result.recorded
    grew = any(move.measure == "output_tokens" and move.worse for move in result.moved)
    tokens_matter = result.max_token_growth is not None or (grew and result.passed)
    answer: list[Block | None] = [
        sentences(*(reason.text for reason in result.reasons), more_calls(result.calls_to_settle, result.unit)),
        example(result.cases, units, _SIDES),
        KeyFigures([*_figures(result, units), *tokens * tokens_matter]) if result.levels else None,
        sentences(
            _caveats(result),
            f"The scores were recorded on {version_noun(recorded)} {recorded[:7]}." if recorded else "",
        ),
    ]
    title = "Regressed cases" + (", unconfirmed" if _unconfirmed(result) else "")
    sections = [_scores(result), _slices(result), case_section(title, result.cases, units, _SIDES)]
    details = [
        sentences(_limits_held(result), unscored(result.missing_cases)),
        KeyFigures(tokens) if tokens and not tokens_matter else None,
    ]
    result = result.model_copy(update={"moved": beside_tokens(result.moved)})
    return assemble(result, *_headline(result, units), answer, sections, claim=_claim(result, units), details=details)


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
        "blind_spot": "The change was not fully tested.",
        "out_of_budget": worded(Finding.of("out_of_budget")),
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
    blocks: list[Block] = [table, *filter(None, [sentences(key, more)])]
    return Section("Slices", blocks) if rows else None


def _headline(result: CompareResult, units: Units) -> tuple[str, Tone]:
    if result.passed and result.could_have_missed is not None:
        missed = f"a {units.drop} of up to {units.size(result.could_have_missed)} could have been missed"
        return f"Quick PASS{scope(result) or '.'} No harm was found, but {missed}.", "good"
    if result.passed and result.levels and result.scale.amount:
        return f"PASS on {units.noun}{scope(result) or '.'} The score was not tested.", "good"
    if result.passed and scope(result) and (result.levels or result.narrowed_to):
        return f"PASS{scope(result)}", "good"
    if result.passed:
        accepted = len(result.accepted_cases)
        ships = "the change may ship" + f", with the loss of {count(accepted, 'case')} accepted" * bool(accepted)
        nothing = "nothing changed that reaches the model" if result.findings else "nothing changed"
        return f"PASS: {ships if result.levels else nothing}.", "good"
    if result.status == "inconclusive":
        return "Inconclusive: no harm is confirmed, but the change has not passed.", "unsure"
    codes = {reason.code for reason in result.reasons}
    by = f", as scored by {result.scorer}" if len(result.scores) > 1 else ""
    if result.scale.amount and "mean_dropped" in codes:
        return f"FAIL: the change adds {units.size(result.delta.estimate)} per {result.unit}.", "bad"
    if codes & {"regression_rate", "must_hold"}:
        broken = result.losses - _unconfirmed(result)
        tags = tagged(result.cases) if broken == result.losses else ""
        return f"FAIL: the change breaks {broken:,} of {count(result.n_cases, 'case')}{tags}{by}.", "bad"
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


def _claim(result: CompareResult, units: Units) -> str:
    drop = f"A {units.drop} of {units.size(result.min_drop)} or more is ruled out"
    if not (result.passed and result.levels) or result.quick:
        return ""
    return "An improvement is confirmed" if result.delta.low > 0 else drop


def _limits_held(result: CompareResult) -> str:
    held = result.passed and result.levels and result.must_hold
    return f"No case regressed in {listing(result.must_hold)}." if held else ""


def _range_agrees(result: CompareResult) -> bool:
    """The range is looser than the gate's own test. Where the two seem to disagree, the verdict stands alone."""
    delta, codes = result.delta, {reason.code for reason in result.reasons}
    span = result.scale.high - result.scale.low
    if delta.high - delta.low > span / 4:  # It would say next to nothing.
        return False
    if result.status == "inconclusive":
        return delta.high >= 0 and ("drop_not_ruled_out" in codes) == (delta.low <= -result.min_drop)
    return delta.low > -result.min_drop if result.passed else delta.high < -_ROUNDED_AWAY * span


def _figures(result: CompareResult, units: Units) -> list[Figure]:
    levels = " → ".join(units.level(result.levels[side].estimate) for side in ("good", "bad") if side in result.levels)
    noise = f"Allowing for noise, that is {units.bounds(result.delta)}{units.unit}." if _range_agrees(result) else ""
    improved = f"{result.wins:,} improved." if result.wins else ""
    figures = [
        Figure(units.label, levels, noise if "good" in result.levels else "Only the new prompt was run on every case."),
        Figure("Regressed cases", f"{result.losses:,} of {result.n_cases:,}", improved),
    ]
    for name, growth in result.growth.items():
        limit = f"The limit is {percent(result.max_growth[name])}."
        figures.append(Figure(AMOUNTS[name].noun.capitalize(), f"{growth.estimate:+.1%}", limit))
    return figures


def _tokens(result: CompareResult) -> list[Figure]:
    good, bad, growth = result.tokens["good"], result.tokens["bad"], result.output_growth
    if (
        "good" not in result.levels
        or result.scale.amount == "output_tokens"
        or not any((good.input, good.output, bad.input, bad.output))
    ):
        return []
    limit = "" if result.max_token_growth is None else f"The limit is {percent(result.max_token_growth)}."
    share = f"That is {growth.estimate:+.1%} per {result.unit}." if growth else ""
    inputs = f"Input goes from {good.input:,.1f} to {bad.input:,.1f}."
    return [Figure("Output tokens", f"{good.output:,.1f} → {bad.output:,.1f}", sentences(share, limit, inputs))]


def _caveats(result: CompareResult) -> str:
    changed = len(result.unconfirmed_cases)
    noise = f"No case was run again, so the change in {count(changed, 'case')} may be noise." if changed else ""
    borderline = listing(map(str, result.borderline_cases), _FEW_CASES)
    accepted = listing(map(str, result.accepted_cases), _FEW_CASES)
    return sentences(
        noise,
        flipped_assertions(result.cases),
        borderline and f"Earlier edits have flipped {borderline} too, so any rewording may do that.",
        accepted and f"These figures leave out {accepted}, whose loss is accepted.",
        *(_cap(name, cap, result.unit) for name, cap in result.growth_caps.items() if result.passed),
    )


def _cap(name: str, cap: float, call: str) -> str:
    size = Units(Scale.of_amount(name, cap, 1), 0).size(cap)
    return f"The limit on {AMOUNTS[name].noun} counts a {call} as at most {size}, so it does not cover rare runaways."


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
    section = slice_section(["Passing", "Improved", "Regressed"], rows, key)
    return section and section._replace(detail=not result.must_hold)

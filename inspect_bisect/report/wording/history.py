"""The results of `record`, `log` and `split`."""

from ...english import count, listing, sentences
from ...results import Drop, LogEntry, LogResult, RecordResult, SplitResult
from ..blocks import Block, Hunks, KeyFigures, Report, Section, Table, Tag, Tone, TrendPlot
from ..safety import one_line
from .blame import verdict_tag
from .compare import slice_section
from .hunks import diff
from .phrases import Units, tone_of, unscored, version_noun
from .shared import assemble

_FAILING_CASES, _FEW_CASES = 20, 5
_PLOTTED = 40
_TOLD_DROPS = 3


def describe_record(result: RecordResult) -> Report:
    units = Units(result.scale, result.alpha)
    commit = result.commit or ""
    stored = {
        "recorded": f"The scores were recorded on {version_noun(commit)} {short_name(commit)}.",
        "outside_git": "The prompt is not in a git repository, so nothing was recorded.",
        "unfinished": "The budget ran out, so nothing was recorded.",
    }
    score = KeyFigures([units.score(result.score)]) if result.score else None
    epochs = f"Each case was run {count(result.epochs, 'time')}." if result.score else ""
    answer = [score, sentences(epochs, unscored(result.missing_cases), stored.get(result.status, ""))]
    headline = f"{result.passes:,} of {count(result.n_cases, 'case')} {'passes' if result.passes == 1 else 'pass'}."
    tone: Tone = "unsure" if result.exit_code else "good" if result.passes == result.n_cases else "plain"
    slices = slice_section(["Passing"], [(row, [f"{row.passes:,}"]) for row in result.slices], "")
    return assemble(result, headline, tone, answer, [slices, _failing(result, units)])


def describe_log(result: LogResult) -> Report:
    scored = [entry for entry in result.entries if entry.score]
    several = len({entry.series for entry in scored}) > 1
    models = len({entry.model for entry in scored}) > 1
    counted = any(entry.tokens for entry in scored)
    rows: list[list[str | Tag]] = []
    above = None
    for entry in result.entries:
        units = Units(entry.scale, result.alpha)
        version = [short_name(entry.commit), entry.date, one_line(entry.subject, 40), *[entry.model] * models]
        level = units.level(entry.score.estimate) if entry.score else "-"
        change = units.signed(entry.change.estimate) if entry.change else ""
        tokens = f"{entry.tokens.input:,.0f} / {entry.tokens.output:,.0f}" if entry.tokens else ""
        rows.append([*version, level, change, _mark(entry), *[tokens] * counted, _remarks(entry, above)])
        above = entry.commit if entry.score else above
    noun = version_noun(result.entries[0].commit if result.entries else "")
    columns = [noun.capitalize(), "Date", "Subject", *["Model"] * models, "Score", "Change", "Verdict"]
    columns += [*["Tokens in / out"] * counted, "Remarks"]
    answer: list[Block] = [
        *(_drop(drop, result) for drop in result.drops[:_TOLD_DROPS]),
        Table(columns, rows, ["Score", "Change", "Tokens in / out"]),
        "Each change is from the last score with the same model, settings, cases and scorer." if several else "",
        "Lower scores are better." if any(entry.scale.lower_is_better for entry in scored) else "",
        "" if scored else "To score the last five versions, run `inspect-bisect record` with `--last 5`.",
    ]
    sections = [_plots(result, scored), *(_drop_section(drop, result) for drop in result.drops[:_TOLD_DROPS])]
    bisects = {
        f"Bisect {_range(drop)}": f"Find the edit that made the score worse from {_range(drop, ' to ')}"
        for drop in result.drops
    }
    return assemble(result, *_log_headline(result, scored), answer, sections, bisects)


def describe_split(result: SplitResult) -> Report:
    units = Units(result.scale, result.alpha)
    rows: list[list[str | Tag]] = []
    for commit in result.commits:
        effect = commit.hunk.effect
        measured: list[str | Tag] = [units.signed(effect.score.estimate) if effect else "", verdict_tag(effect)]
        rows.append([commit.commit[:7], commit.subject, *measured * bool(result.blame_dir)])
    answer: list[Block] = [
        Table(["Commit", "Subject", *["Score", "Verdict"] * bool(result.blame_dir)], rows, ["Score"]),
        sentences(
            f"They start from {result.base[:7]}, which holds the good prompt.",
            f"The effects are from the `blame` in {result.blame_dir}."
            if result.blame_dir
            else "Run `inspect-bisect blame` first to have each hunk's effect in its commit message.",
        ),
    ]
    headline = f"Wrote {count(len(rows), 'commit')} to the new branch {result.branch}."
    return assemble(result, headline, "plain", answer, instructions={"Read": "Read the commits"})


def short_name(commit: str) -> str:
    """A sha's start, or a registry's version in full."""
    return commit if version_noun(commit) == "version" else commit[:7]


def _failing(result: RecordResult, units: Units) -> Section | None:
    cases = result.failing_cases
    rows = [
        (
            str(case.id),
            units.case_level(case.draw.score),
            one_line(case.draw.output, 60),
            one_line(case.draw.reason, 120),
        )
        for case in cases[:_FAILING_CASES]
    ]
    blocks: list[Block] = [Table(["Case", "Score", "Output", "Scorer's reason"], rows, ["Score"])]
    if len(cases) > len(rows):
        blocks.append(f"{len(cases) - len(rows):,} more are in the JSON result.")
    return Section("Failing cases", blocks, detail=len(cases) > _FEW_CASES) if rows else None


def _log_headline(result: LogResult, scored: list[LogEntry]) -> tuple[str, Tone]:
    if not scored:
        return f"No version of {result.good} has a recorded score.", "unsure"
    latest = scored[-1]
    assert latest.score
    level = Units(latest.scale, result.alpha).level(latest.score.estimate)
    drops = count(len(result.drops), "drop") if result.drops else "no drop"
    found = f"The history holds {drops} that noise cannot explain." if any(entry.change for entry in scored) else ""
    fell = bool(result.drops) and result.drops[0].bad == latest.commit
    return sentences(f"The latest score is {level}, at {short_name(latest.commit)}.", found), "bad" if fell else "plain"


def _drop(drop: Drop, result: LogResult) -> str:
    units = Units(drop.scale, result.alpha)
    cause = (
        f"{count(drop.versions, version_noun(drop.bad))} in that range changed the prompt."
        if drop.versions
        else "The prompt is the same at both, so the cause is probably the provider or the task's code."
    )
    return f"From {_range(drop, ' to ')} the score got worse by {units.size(drop.change.estimate)}. {cause}"


def _range(drop: Drop, joint: str = "..") -> str:
    return short_name(drop.good) + joint + short_name(drop.bad)


def _drop_section(drop: Drop, result: LogResult) -> Section | None:
    units = Units(drop.scale, result.alpha)
    blocks: list[Block] = []
    if drop.hunks:
        blocks.append(Hunks(list(map(diff, drop.hunks))))
    if drop.cases:
        rows = [
            (str(case.id), units.case_level(case.before), units.case_level(case.after), ", ".join(case.slices))
            for case in drop.cases[:_FAILING_CASES]
        ]
        broke = f"{count(len(drop.cases), 'case')} broke, going by the recorded scores. A flaky case may be among them."
        more = f"{len(drop.cases) - len(rows):,} more are in the JSON result." if len(drop.cases) > len(rows) else ""
        blocks += [sentences(broke, more), Table(["Case", "Before", "After", "Slices"], rows, ["Before", "After"])]
    return Section(f"The {units.drop} in {_range(drop)}", blocks, detail=True) if blocks else None


def _tone(entry: LogEntry) -> Tone:
    return tone_of(entry.change) if entry.change and entry.beyond_noise else "plain"


def _mark(entry: LogEntry) -> Tag | str:
    if entry.not_comparable:
        return Tag("not comparable", "unsure")
    if entry.beyond_noise:
        return Tag("WORSE" if _tone(entry) == "bad" else "BETTER", _tone(entry))
    return "within noise" if entry.change else ""


def _remarks(entry: LogEntry, above: str | None) -> str:
    flips = {
        verdict: [row.name for row in entry.flipped_slices if row.verdict == verdict] for verdict in ("FAIL", "PASS")
    }
    remarks = [f"{listing(names, 4)} went to {verdict}" for verdict, names in flips.items() if names]
    remarks += [f"compared with {short_name(entry.against)}"] if entry.against and entry.against != above else []
    remarks += [f"{count(entry.missing, 'case')} got no score"] if entry.missing else []
    return entry.not_comparable or "; ".join(remarks)


def _plots(result: LogResult, scored: list[LogEntry]) -> Section | None:
    """One plot for each series. A lone score gets one only if there is nothing else to draw."""
    series: dict[int, list[LogEntry]] = {}
    for entry in scored:
        series.setdefault(entry.series, []).append(entry)
    plots = []
    for entries in [entries for entries in series.values() if len(entries) > 1] or series.values():
        first = entries[0]
        units = Units(first.scale, result.alpha)
        points = [
            units.level_point(f"{short_name(entry.commit)} {entry.subject}", entry.score, _tone(entry))
            for entry in entries[-_PLOTTED:]
            if entry.score
        ]
        caption = f"{first.model or 'The score'} on {count(first.n_cases, 'case')} of {first.task}; {units.better}."
        plots.append(TrendPlot(f"{caption} {units.bars}", points, units.symbol))
    return Section("Score across versions", plots, detail=True) if plots else None

"""`compare --no-rerun`: two logs as they stand. Neither the task nor a model is loaded."""

from collections import defaultdict
from dataclasses import replace

from ...amounts import SCORE
from ...change.change import read_change
from ...change.scoring import CASE_SCORING
from ...change.sources import LoggedRun, LogPair, is_log, read_logs
from ...change.sources.promptfoo import is_result_file
from ...change.sources.samples import match_samples
from ...draws.draw import CaseId, Draw, Key
from ...draws.runner import Case
from ...engine.gate import compare_once
from ...errors import BisectError
from ...experiment.cases import choose_cases, require_assertions
from ...experiment.clearance import blindness
from ...experiment.evaluation import choose_eval
from ...experiment.measures import choose_aims, listed, require_known_names
from ...experiment.setting_hunks import fit_settings
from ...findings import Finding
from ...report.saving import save_result
from ...report.wording.compare import over_the_limit
from ...report.wording.findings import add_findings
from ...results import CompareResult, Difference, SuitePart
from ...results.moves import moved_measures
from ...runners.inspect.loading import case_of
from ...runners.inspect.logged import logged_settings
from ...runners.inspect.samples import read_draw, scorer_results
from ...runners.inspect.transcripts import Transcripts
from ...settings import Limits, Settings
from ...store.folder import claim
from ...store.redaction import Redactor
from ..shared.capping import require_in, uncapped
from ..shared.command_lines import limit_words, suggest
from .growth import measure_growth
from .rules import score_rules
from .scores import GateCheck, amount_check, choose_checks, deciding, left_out, require_readable
from .verdict import Evidence, conclude

# By case, the id that each log has for it.
_Ids = dict[CaseId, tuple[CaseId | None, CaseId | None]]


def compare_logs(good: str, bad: str, limits: Limits, settings: Settings) -> CompareResult:
    logs = _read(good, bad, settings)
    scorers, unused = _choose_scorers(logs, settings)
    metrics = {
        score.scorer: next(iter(score.metrics), "")
        for score in reversed(logs.bad.log.results.scores if logs.bad.log.results else [])
    }
    checks = choose_checks(choose_aims(logs.bad.task, scorers, metrics, settings, every_score=True), limits)
    every_case, ids = _match_cases(logs)
    cases = choose_cases(every_case, settings)

    before, after = map(_draws, (logs.good, logs.bad))
    sides = [before[ids[case.id][0]] for case in cases], [after[ids[case.id][1]] for case in cases]
    score, every_draw = checks[0].measure, [draw for side in sides for draws in side for draw in draws]
    moved = moved_measures(*sides, score, settings.measure)
    if settings.measure == SCORE:
        require_assertions((logs.bad.log.eval.metadata or {}).get(CASE_SCORING), cases)
    else:
        require_in([draw for row in sides[1] for draw in row], [settings.measure])
        checks = [amount_check(uncapped(settings.measure, scorers[0], *sides), settings, limits)]

    require_readable(checks, every_draw)
    transcripts = Transcripts.of_logs([logs.good, logs.bad])
    results = [
        _judge(Evidence(cases, *sides, check.measure, transcripts), check, logs, len(checks)) for check in checks
    ]
    index = deciding(checks, results)
    result = results[index]
    result.good, result.bad, result.task, result.model = good, bad, logs.bad.task, logs.bad.model
    result.measure, result.moved = settings.measure, moved
    result.part_of_suite = SuitePart.unless_whole(len(cases), len(every_case))
    result.differences = [Difference(**difference._asdict()) for difference in logs.differences]
    add_findings(result, left_out(checks, unused, every_draw))
    if not result.passed:
        _add_next_step(result, limits, settings, checks[index])
    Redactor(settings.task_args, *logged_settings(logs)).within(result)
    with claim(settings.dir, {"command": ["compare --no-rerun"]}) as folder:
        save_result(result, folder)
    return result


def _judge(evidence: Evidence, check: GateCheck, logs: LogPair, n_scores: int) -> CompareResult:
    limits = check.limits
    comparison = compare_once(*evidence.values(check.measure), score_rules(limits, evidence.cases, n_scores))
    bars = list(blindness(evidence.good, evidence.bad, check.measure))
    if any(difference.what.startswith(f"scorer {check.measure.scorer} ") for difference in logs.differences):
        bars.append(Finding.of("rescored"))
    growth = measure_growth(evidence.good, evidence.bad, limits)
    result = conclude(comparison, evidence, limits, growth, ["blind_spot"] if bars else [], rerun=False)
    add_findings(result, bars)
    return result


def _add_next_step(result: CompareResult, limits: Limits, settings: Settings, check: GateCheck) -> None:
    """Offer a command that runs the logs' prompts again, or say why there is none."""
    names = result.good, result.bad
    try:
        change = read_change(*names)
        choice = choose_eval(change.versions, check.settings)
        if not (change.text.hunks or fit_settings(change, choice, check.settings, None).hunks):
            raise BisectError(f"The prompts of {' and '.join(names)} are identical.")
    except BisectError as error:
        add_findings(result, [Finding.of("not_retestable", why=str(error))])
        return
    if result.status == "failed":
        regressed = ["--regressed"] * (result.reasons[0].code in ("regression_rate", "must_hold"))
        aimed = check.settings
        if result.reasons[0].code in ("token_growth", "growth"):
            aimed = replace(aimed, measure=over_the_limit(result)[0])
        result.commands = [suggest("Find the cause", "run", names, aimed, *regressed)]
    else:
        result.commands = [suggest("Retest", "compare", names, settings, *limit_words(limits))]


def _read(good: str, bad: str, settings: Settings) -> LogPair:
    if is_result_file(good) and is_result_file(bad):
        from ...suites.promptfoo import read_results

        return read_results(good, bad, settings.task_args)
    if others := [spec for spec in (good, bad) if not is_log(spec)]:
        raise BisectError(f"--no-rerun compares two Inspect logs, and {others[0]} is not one. Check the path.")
    return read_logs(good, bad)


def _choose_scorers(logs: LogPair, settings: Settings) -> tuple[list[str], list[str]]:
    """The scorers to check, and the logs' other ones."""
    good, bad = (
        [name for sample in run.log.samples or [] for name in sample.scores or {}] for run in (logs.good, logs.bad)
    )
    every, in_both = list(dict.fromkeys([*bad, *good])), set(good) & set(bad)
    shared = [name for name in every if name in in_both]
    if not shared:
        raise BisectError(
            "No scorer has scores in both logs. Score them alike with `inspect score`, or run them again."
        )
    chosen = listed(settings.scorer) or shared
    for name in (name for name in chosen if name not in shared):
        raise BisectError(f"The logs share no scorer {name!r}. Choose one with --scorer: {', '.join(shared)}.")
    require_known_names(settings, every)
    return chosen, [name for name in every if name not in chosen]


def _match_cases(logs: LogPair) -> tuple[list[Case], _Ids]:
    """Every case that either log holds or was meant to, under its id in the bad log where it has one."""
    matching = match_samples(logs.good.log, logs.bad.log)
    earlier = {new.id: old.id for old, new in (*matching.same, *matching.reworded)}
    good, bad = ({sample.id: sample for sample in run.log.samples or []} for run in (logs.good, logs.bad))
    cases = {id: case_of(sample) for id, sample in bad.items()}
    ids: _Ids = {id: (earlier.get(id), id) for id in bad}
    matched = set(earlier.values())
    for id in (id for id in good if id not in matched):
        name = f"{id} (good log)" if id in bad else id
        cases[name], ids[name] = case_of(good[id]).model_copy(update={"id": name}), (id, None)
    # An eval that stopped early still lists the samples that it did not reach.
    for id in (id for id in logs.bad.sample_ids if id not in cases and id not in good):
        cases[id], ids[id] = Case(id=id, content="", details="", input="", target="", slices=[]), (None, None)
    order = {id: index for index, id in enumerate(logs.bad.sample_ids)}
    return sorted(cases.values(), key=lambda case: order.get(case.id, len(order))), ids


def _draws(run: LoggedRun) -> defaultdict[CaseId | None, list[Draw]]:
    draws: defaultdict[CaseId | None, list[Draw]] = defaultdict(list)
    for sample in run.log.samples or []:
        draws[sample.id].append(read_draw(Key("", sample.id, sample.epoch), sample, None))
        draws[sample.id][-1].scores = {} if sample.error else scorer_results(sample.scores or {})
    return draws

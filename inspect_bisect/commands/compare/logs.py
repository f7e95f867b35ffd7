"""`compare --no-rerun`: two logs as they stand. Neither the task nor a model is loaded."""

from collections import defaultdict
from dataclasses import replace

from ...amounts import SCORE
from ...change.change import read_change
from ...change.scoring import CASE_SCORING
from ...change.sources import LoggedRun, LogPair, is_log, read_logs
from ...change.sources.promptfoo import is_result_file
from ...change.sources.samples import match_samples
from ...engine import stats
from ...errors import BisectError
from ...evals.choice import choose_cases, choose_eval, require_assertions, with_setting_hunks
from ...evals.draws import CaseId, Draw, Key
from ...evals.logged import logged_settings
from ...evals.records import Case
from ...evals.samples import read_draw, take_score
from ...evals.scores import listed, require_known_names
from ...evals.suite import case_of
from ...report.wording.compare import over_the_limit
from ...results import CompareResult, Difference
from ...session.capping import require_in, uncapped
from ...session.command_lines import limit_words, suggest
from ...session.moves import moved_measures
from ...session.saving import save_result
from ...session.transcripts import Transcripts
from ...settings import Limits, Settings
from ...store.folder import claim
from ...store.redaction import Redactor
from .growth import measure_growth
from .scores import GateCheck, amount_check, choose_checks, deciding, left_out, require_readable
from .verdict import Evidence, conclude, score_rules

# By case, the id that each log has for it.
_Ids = dict[CaseId, tuple[CaseId | None, CaseId | None]]


def compare_logs(good: str, bad: str, limits: Limits, settings: Settings) -> CompareResult:
    logs = _read(good, bad, settings)
    scorers, unused = _choose_scorers(logs, settings)
    checks = choose_checks(logs.bad.task, scorers, settings, limits)
    every_case, ids = _match_cases(logs)
    cases = choose_cases(every_case, settings)

    def sides_for(scorer: str) -> tuple[list[list[Draw]], list[list[Draw]]]:
        before, after = (_draws(run, scorers[0], scorer) for run in (logs.good, logs.bad))
        return [before[ids[case.id][0]] for case in cases], [after[ids[case.id][1]] for case in cases]

    score, sides = checks[0].measure, sides_for(scorers[0])
    moved = moved_measures(*sides, score, settings.measure)
    if settings.measure == SCORE:
        require_assertions((logs.bad.log.eval.metadata or {}).get(CASE_SCORING), cases)
    else:
        require_in([draw for row in sides[1] for draw in row], [settings.measure])
        checks = [amount_check(scorers[0], uncapped(settings.measure, *sides), settings, limits)]

    results, every_draw, transcripts = [], [], Transcripts.of_logs([logs.good, logs.bad])
    for check in checks:
        sides = sides_for(check.scorer)
        every_draw = [draw for side in sides for draws in side for draw in draws]
        require_readable(checks, every_draw)
        results.append(_judge(Evidence(cases, *sides, check.measure, transcripts), check, logs))
    index = deciding(checks, results)
    result = results[index]
    result.good, result.bad, result.task, result.model = good, bad, logs.bad.task, logs.bad.model
    result.measure, result.moved = settings.measure, moved
    result.differences = [Difference(**difference._asdict()) for difference in logs.differences]
    result.notes += left_out(checks, unused, every_draw)
    if not result.passed:
        _add_next_step(result, limits, settings, checks[index])
    Redactor(settings.task_args, *logged_settings(logs)).within(result)
    with claim(settings.dir, {"command": ["compare --no-rerun"]}) as folder:
        save_result(result, folder)
    return result


def _judge(evidence: Evidence, check: GateCheck, logs: LogPair) -> CompareResult:
    limits = check.limits
    comparison = stats.compare_once(*evidence.values(check.measure), **score_rules(limits, evidence.cases))
    rescored = any(difference.what.startswith(f"scorer {check.scorer} ") for difference in logs.differences)
    growth = measure_growth(evidence.good, evidence.bad, limits)
    result = conclude(comparison, evidence, limits, growth, ["blind_spot"] if rescored else [], rerun=False)
    if rescored:
        result.notes.append("The scorer's options differ between the logs. That alone can move the score.")
    return result


def _add_next_step(result: CompareResult, limits: Limits, settings: Settings, check: GateCheck) -> None:
    """Offer a command that runs the logs' prompts again, or say why there is none."""
    names = result.good, result.bad
    try:
        change = read_change(*names)
        with_setting_hunks(change, choose_eval(change.versions, check.settings), check.settings).require_hunks()
    except BisectError as error:
        result.notes.append(f"These logs cannot be retested. {error}")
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


def _draws(run: LoggedRun, main: str, explaining: str) -> defaultdict[CaseId | None, list[Draw]]:
    """Each sample's draws, with the value of every scorer and the reasons of one."""
    draws: defaultdict[CaseId | None, list[Draw]] = defaultdict(list)
    for sample in run.log.samples or []:
        draw = read_draw(Key("", sample.id, sample.epoch), sample, None)
        scores = {} if sample.error else sample.scores or {}
        if explaining in scores:
            take_score(draw, scores[explaining])
        draw.other_values = {name: score.value for name, score in scores.items()}
        draw.value = draw.other_values.pop(main, None)
        draws[sample.id].append(draw)
    return draws

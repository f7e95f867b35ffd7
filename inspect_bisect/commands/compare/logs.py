"""`compare --no-rerun`: two logs as they stand. Neither the task nor a model is loaded."""

from collections import defaultdict

from ...change.scoring import CASE_SCORING
from ...change.sources import LoggedRun, LogPair, is_log, read_logs
from ...change.sources.promptfoo import is_result_file
from ...change.sources.samples import match_samples
from ...engine import stats
from ...errors import BisectError
from ...evals.choice import choose_cases, choose_scale, require_assertions
from ...evals.draws import CaseId, Draw, Key, Measure
from ...evals.records import Case
from ...evals.samples import read_draw, take_score
from ...evals.suite import case_of
from ...results import CompareResult, Difference
from ...session.command_lines import limit_words, suggest
from ...session.saving import save_result
from ...settings import Limits, Settings
from ...store.folder import claim
from ...store.redaction import Redactor
from .verdict import Evidence, conclude, score_rules, token_alpha

# By case, the id that each log has for it.
_Ids = dict[CaseId, tuple[CaseId | None, CaseId | None]]


def compare_logs(good: str, bad: str, limits: Limits, settings: Settings) -> CompareResult:
    logs = _read(good, bad, settings)
    scorer = _choose_scorer(logs, settings.scorer)
    measure = Measure(choose_scale(logs.bad.task, settings))
    every_case, ids = _match_cases(logs)
    cases = choose_cases(every_case, settings)
    require_assertions((logs.bad.log.eval.metadata or {}).get(CASE_SCORING), cases)
    before, after = _draws(logs.good, scorer), _draws(logs.bad, scorer)
    evidence = Evidence(
        cases, [before[ids[case.id][0]] for case in cases], [after[ids[case.id][1]] for case in cases], measure
    )

    comparison = stats.compare_once(*evidence.values(measure), **score_rules(limits, cases))
    rescored = any(difference.what.startswith(f"scorer {scorer} ") for difference in logs.differences)
    growth = evidence.output_growth(token_alpha(limits))
    result = conclude(comparison, evidence, limits, growth, ["blind_spot"] if rescored else [], rerun=False)
    result.good, result.bad, result.task, result.model, result.scorer = good, bad, logs.bad.task, logs.bad.model, scorer
    result.differences = [Difference(**difference._asdict()) for difference in logs.differences]
    if rescored:
        result.notes.append("The scorer's options differ between the logs. That alone can move the score.")
    if result.status == "failed":
        regressed = [] if result.reasons[0].code in ("mean_dropped", "token_growth") else ["--regressed"]
        result.commands = [suggest("Find the cause", "run", (good, bad), settings, *regressed)]
    elif not result.passed:
        result.commands = [suggest("Retest", "compare", (good, bad), settings, *limit_words(limits))]
    with claim(settings.dir, {"command": ["compare --no-rerun"]}) as folder:
        save_result(result, folder)
    return result


def _read(good: str, bad: str, settings: Settings) -> LogPair:
    if is_result_file(good) and is_result_file(bad):
        from ...suites.promptfoo import read_results

        return read_results(good, bad, settings.task_args)
    if others := [spec for spec in (good, bad) if not is_log(spec)]:
        raise BisectError(f"--no-rerun compares two Inspect logs, and {others[0]} is not one. Check the path.")
    return read_logs(good, bad)


def _choose_scorer(logs: LogPair, wanted: str | None) -> str:
    good, bad = (
        {name for sample in run.log.samples or [] for name in sample.scores or {}} for run in (logs.good, logs.bad)
    )
    shared = sorted(good & bad)
    if not shared:
        raise BisectError(
            "No scorer has scores in both logs. Score them alike with `inspect score`, or run them again."
        )
    if wanted is None and len(shared) == 1:
        return shared[0]
    if wanted is None or wanted not in shared:
        problem = f"no scorer {wanted!r}" if wanted else "several scorers"
        raise BisectError(f"The logs share {problem}. Choose one with --scorer: {', '.join(shared)}.")
    return wanted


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


def _draws(run: LoggedRun, scorer: str) -> defaultdict[CaseId | None, list[Draw]]:
    redact = Redactor()
    draws: defaultdict[CaseId | None, list[Draw]] = defaultdict(list)
    for sample in run.log.samples or []:
        draw = read_draw(Key("", sample.id, sample.epoch), sample, None)
        if sample.scores and scorer in sample.scores and not sample.error:
            take_score(draw, sample.scores[scorer])
        draw.output, draw.reason = redact(draw.output), redact(draw.reason)
        draws[sample.id].append(draw)
    return draws

"""`record --since` and `--last`: score a prompt's past versions, so that its log has a history."""

import hashlib
from pathlib import Path
from typing import Any

from ..change.registries import pin
from ..english import count
from ..errors import BisectError
from ..findings import Finding
from ..report.wording.findings import add_findings
from ..report.wording.history import short_name
from ..results import LogResult, RecordResult
from ..settings import Limits, Progress, Settings
from ..store.history.timelines import Timeline, timeline_of
from ..store.requests import gate_digest
from .log import log
from .record import record

_BUDGET, _BUDGET_PER_CASE = 10_000, 10


def backfill(
    prompt: str,
    *,
    since: str | None = None,
    last: int | None = None,
    epochs: int | None = None,
    alpha: float = Limits.alpha,
    **settings: Any,
) -> LogResult:
    """Record each of a prompt's versions that has no comparable score, and return the log. The price is said first.

    Args:
        prompt: As for `log`.
        since: Start at the version that this git revision holds, or at this number in a registry.
        last: Take only so many of the latest versions.
        epochs: As for `record`.
        alpha: As for `log`.
        **settings: How to run the eval. See `Settings`. The budgets are for all versions together.

    Raises:
        BisectError: For bad input, a failed eval, or a price above the budget.
    """
    prompt, options = pin(str(prompt)), Settings(**settings)
    timeline = timeline_of(prompt)
    versions = timeline.versions_since(since)[-(last or 0) :]
    # The same command has the same folder, so running it again resumes it. Versions with the same text share draws.
    command = repr([prompt, timeline.commits[-1].sha, epochs, gate_digest(settings)])
    folder = Path(options.dir or f".bisect/record-{hashlib.sha256(command.encode()).hexdigest()[:6]}")

    def home(version: str) -> Path:
        return folder / timeline.text_of(version)[:12]

    def run(version: str, **overrides: Any) -> RecordResult:
        own = settings | {"dir": home(version)} | overrides
        return record(timeline.spec(version, timeline.path), epochs=epochs, alpha=alpha, **own)

    plans, problems = {}, {}
    plan: RecordResult | None = None
    for version in reversed(versions):
        try:
            if plan and options.command:  # Only a paid run shows its cases, which are the same for every version.
                plan = plan.model_copy(update={"status": "unfinished", "calls": 0, "dir": str(home(version))})
            else:
                plan = run(version, max_calls=0, progress=Progress())
        except BisectError as error:
            problems[version] = str(error)
        else:
            if plan.status != "recorded" and not _has_score(timeline, version, plan.setup):
                plans[version] = plan
    if len(problems) == len(versions):
        raise BisectError(problems[versions[-1]])
    budget = _announce(plans, len(versions), len(problems), options)

    spent = {plan.dir: plan for plan in plans.values()}  # Each folder's latest result.
    for version, plan in plans.items():
        others = [result for name, result in spent.items() if name != plan.dir]
        tokens = sum(result.cost.input_tokens + result.cost.output_tokens for result in others)
        left = {
            "max_calls": max(0, budget - sum(result.calls for result in others)),
            "max_cost": options.max_cost and max(0, options.max_cost - sum(each.cost.dollars or 0 for each in others)),
            "token_budget": options.token_budget and max(0, options.token_budget - tokens),
        }
        try:
            spent[plan.dir] = result = run(version, **left)
        except (BisectError, KeyboardInterrupt) as error:
            cause = str(error).partition("To resume")[0]  # That advice names this one version's folder.
            raise type(error)(f"{cause}\nTo go on, run the same command again.") from error
        if result.status != "recorded":
            problems[version] = " ".join(result.notes)

    history = log(prompt, alpha=alpha)
    history.calls, history.left_unscored = sum(result.calls for result in spent.values()), list(problems)
    add_findings(history, (finding for result in spent.values() if result.commit for finding in result.findings))
    add_findings(history, (Finding.of("not_scored", name=short_name(name), why=why) for name, why in problems.items()))
    return history


def _has_score(timeline: Timeline, version: str, setup: str) -> bool:
    return any(snapshot and snapshot.setup == setup for snapshot in timeline.scores_of(version))


def _announce(plans: dict[str, RecordResult], n_versions: int, n_refused: int, options: Settings) -> int:
    """Say the price, and return the budget."""
    price = sum({plan.dir: plan.epochs * plan.n_cases for plan in plans.values()}.values())
    n_cases = max((plan.n_cases for plan in plans.values()), default=0)
    budget = _BUDGET + _BUDGET_PER_CASE * n_cases if options.max_calls is None else options.max_calls
    others = f"Already scored: {n_versions - len(plans) - n_refused:,}." + f" Cannot be run: {n_refused:,}." * bool(
        n_refused
    )
    plan = f"Scoring {len(plans):,} of {count(n_versions, 'version')} takes {count(price, 'model call')}. {others}"
    if price > budget:
        raise BisectError(f"{plan} The budget is {budget:,}. Give --max-calls {price}, or fewer versions.")
    options.progress.say(plan)
    return budget

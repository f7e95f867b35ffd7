"""From a finished search to its result."""

import math
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

import numpy as np

from ...change.hunks import split_change
from ...change.hunks.patch import unified_diff
from ...engine.race import BAD, GOOD, REVERT, Survey, observed
from ...errors import BisectError
from ...repair.candidates import Candidate
from ...repair.edits import edit_size
from ...results import CandidateOutcome, CandidateRow, FixResult, FixStatus, GateOutcome, PromptFigures, Tokens
from ...results.rows import case_row, hunk_row
from ...runners.inspect.writer import Writer
from ...trials import Prompt
from ..compare.scores import WORST_FIRST
from ..run.advice import MEND, hand_over
from .applying import apply_fix
from .search import Entry, FixSearch


def fix_result(search: FixSearch, given: Sequence[Candidate], writer: Writer | None, apply: bool) -> FixResult:
    """Write `repaired/` and `fix.patch`, apply the fix if asked to, and store the result."""
    active, cause = search.active, search.cause
    if active.bars:  # The scores cannot show that anything is safe. The notes say why.
        search.winner = None
    winner, gate = search.winner, None if active.bars else _gate_outcome(search)
    passes = gate is not None and gate.status == "passed"
    # `finish` adds the command that resumes, if it is still needed.
    commands = [command for command in cause.commands if command.label not in (MEND, "Resume")]
    fields: dict[str, Any] = {"broken_cases": cause.broken_cases, "commands": commands}
    if cause.status == "no_regression":  # That is about the cases in focus, while a fix is tested on all.
        fields["part_of_suite"] = cause.part_of_suite
    if search.survey:
        fields |= _surveyed(search, search.survey)
    (active.folder / "fix.patch").unlink(missing_ok=True)
    if winner and winner.candidate:
        files = winner.candidate.files
        edits = split_change(search.before(files), files).hunks
        fields["edits"] = [hunk_row(hunk, active.change if active.change.versions.logs else None) for hunk in edits]
        command = hand_over(active, "fix.patch", files)
        fields["applied"] = apply and passes and apply_fix(active, files)
        fields["commands"] = [] if fields["applied"] else [command]
    elif search.variants[REVERT].files != search.variants[BAD].files:
        hand_over(active, "fix.patch", search.variants[REVERT].files)
    if apply and not winner:
        active.note("nothing_applied")
    elif apply and not passes:
        active.note("not_applied", why="--apply writes only a prompt that is shown to pass the gate.")
    entries = search.entries or [Entry(candidate.source, candidate) for candidate in given]
    asked = writer and any(entry.source.startswith("writer ") for entry in entries)
    return active.finish(
        FixResult,
        writer.bills if writer else (),
        status=_status(search),
        alpha=cause.alpha,
        min_drop=cause.min_drop,
        allowed_losses=search.race.rules[0].allowed_losses if search.race else 0,
        must_hold=search.limits.must_hold,
        max_growth=search.limits.growth_limits,
        require_improvement=search.limits.require_improvement,
        scales={measure.name: measure.scale for measure in search.measures},
        culprits=cause.culprits,
        causes=cause.causes,
        parts=cause.parts,
        revert=cause.revert,
        candidates=[_candidate_row(search, entry) for entry in entries],
        writer=writer.name if writer and asked else None,
        writer_calls=len(writer.bills) if writer else 0,
        writer_error=active.evaluator.journal.redact(search.writer_error),
        gate=gate,
        **fields,
    )


def _status(search: FixSearch) -> FixStatus:
    if search.winner:
        return "fixed"
    if search.cause.status == "no_regression":
        return "no_regression"
    unsettled = not search.survey or search.active.evaluator.stopped or search.active.bars
    return "inconclusive" if unsettled else "revert_only"


def _gate_outcome(search: FixSearch) -> GateOutcome | None:
    if search.gates is None:
        return None
    worst = min(search.gates, key=lambda gate: WORST_FIRST.index(gate.status), default=None)
    if worst is None or worst.status == "passed":
        return GateOutcome(status="passed")
    return GateOutcome(
        status=worst.status,
        scorer=[*search.measures, *search.amounts][search.gates.index(worst)].name,
        regressed_cases=[search.active.cases[loss.case].id for loss in worst.losses],
    )


def _candidate_row(search: FixSearch, entry: Entry) -> CandidateRow:
    outcome: CandidateOutcome = "verified" if entry is search.winner else "refused" if entry.refusal else "undecided"
    if shortfall := search.shortfall(entry):
        outcome = "unproven" if shortfall.unproven else "dropped"
    redact = search.active.evaluator.journal.redact
    reason = search.reason(entry) or ("Another was verified first." if outcome == "undecided" and search.winner else "")
    row = CandidateRow(source=entry.source, outcome=outcome, reason=redact(reason))
    if entry.candidate:
        before, after = search.before(entry.candidate.files), entry.candidate.files
        row.size, row.patch = edit_size(before, after), redact(unified_diff(before, after, 0))
        with suppress(BisectError):
            row.edits = [hunk_row(hunk) for hunk in split_change(before, after).hunks]
    return row


def _surveyed(search: FixSearch, survey: Survey) -> dict[str, Any]:
    cases, logs = search.active.cases, search.active.transcripts
    prompts = {"good": GOOD, "bad": BAD, "revert": REVERT}
    if search.winner and search.winner.prompt:
        prompts["fix"] = search.winner.prompt
    repaired, broken = prompts.get("fix", REVERT), survey.broken.any(axis=1)
    rows = [
        case_row(cases[case], search.draws(BAD, case), search.draws(repaired, case), search.measures[scorer], logs)
        for case, scorer in zip(np.flatnonzero(broken).tolist(), survey.broken[broken].argmax(axis=1), strict=True)
    ]
    masks = {"broken": broken, "held_out": broken & survey.held_out, "improved": survey.improved.any(axis=1)}
    return {
        **{f"{name}_cases": [cases[case].id for case in np.flatnonzero(mask).tolist()] for name, mask in masks.items()},
        "sees_purpose": survey.sees_purpose,
        "prompts": {name: _figures(search, survey, prompt) for name, prompt in prompts.items()},
        "cases": rows,
    }


def _figures(search: FixSearch, survey: Survey, prompt: Prompt) -> PromptFigures:
    assert search.race
    seen = observed(search.race.board, survey, prompt)

    def level(score: float, scorer: int = 0) -> float | None:
        return None if math.isnan(score) else search.measures[scorer].scale.value(score)

    answered = [
        draws
        for case in range(len(survey.broken))
        if (draws := [d for d in search.draws(prompt, case) if d.total_tokens is not None])
    ]
    tokens = {
        side: fmean(fmean(getattr(draw, f"{side}_tokens") for draw in draws) for draws in answered)
        for side in ("input", "output")
        if answered
    }
    return PromptFigures(
        scores={measure.name: level(seen.scores[k], k) for k, measure in enumerate(search.measures)},
        still_broken=seen.still_broken,
        shown_score=level(seen.shown_score),
        held_out_score=level(seen.held_out_score),
        gains_kept=None if math.isnan(seen.gains_kept) else seen.gains_kept,
        tokens=Tokens(**tokens) if any(tokens.values()) else None,
    )

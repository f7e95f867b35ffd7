"""The search for a fix: survey the change, then gather and race candidates, round by round."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...amounts import AMOUNTS
from ...change.hunks import Files
from ...change.variant import Variant
from ...draws.draw import Draw
from ...draws.measure import Measure
from ...engine.race import BAD, GOOD, REVERT, Call, Race, Scoreboard, Shortfall, Survey, survey
from ...engine.stats import GateRules
from ...english import count
from ...errors import BisectError
from ...experiment.cases import in_slices
from ...experiment.measures import Aim
from ...repair.brief import INSTRUCTIONS, Attempt, Brief, Example
from ...repair.candidates import Candidate, partial_reverts
from ...repair.edits import edit_size
from ...repair.guards import CaseText, Guards
from ...results import RunResult
from ...results.rows import typical
from ...runners.inspect.writer import Writer
from ...settings import Limits
from ...trials import OutOfBudget
from ..shared.active_run import ActiveRun
from .growth import GrowthLimits
from .measures import every_score

_EXAMPLES, _FAILURE_EXAMPLES = 4, 2
# What a candidate was seen to do, and what could not be shown of it.
_SHORTFALLS = {
    "mend": ("leaves too much of the harm unmended", "it mends the harm"),
    "mend_held_out": ("does not mend the broken cases that are held out", "it mends the held-out cases"),
    "keep_culprit_gain": ("loses what the edit gained", "it keeps what the edit gained"),
    "keep_other_gain": ("loses what the other edits gained", "it keeps what the other edits gained"),
    "hold_mean": ("scores lower than the good prompt", "it scores as well as the good prompt"),
    "hold_cases": ("breaks cases that the good prompt passes", "it breaks few enough other cases"),
    "must_hold": ("breaks a case that must hold", "it breaks no case that must hold"),
    "answer": ("gets no score too often", ""),
}


@dataclass
class Entry:
    """A candidate's part in the search. One that never ran has a `refusal`, and one that did has a `prompt`."""

    source: str
    candidate: Candidate | None = None
    refusal: str = ""
    prompt: int | None = None


class FixSearch:
    """Connects the race to the eval and to the writer.

    Attributes:
        variants: What each of the race's prompts runs.
        survey: None if the budget ended before it was complete.
    """

    def __init__(self, active: ActiveRun, aims: Sequence[Aim], cause: RunResult, limits: Limits, seed: int) -> None:
        self.active, self.cause, self.limits = active, cause, limits
        self._aims, change, experiment = aims, active.change, active.experiment
        reverted = set(cause.revert or (change.settings if cause.status == "model_changed" else ()))
        self.variants: list[Variant] = [
            experiment.good,
            experiment.bad,
            experiment.variant(experiment.tested - reverted),
        ]
        self.measures: list[Measure] = []
        self._seed = seed
        self._growth = GrowthLimits(limits, lambda prompt: active.evaluator.draws_of(self.variants[prompt]))
        self.survey: Survey | None = None
        self.race: Race | None = None
        self.entries: list[Entry] = []
        self.winner: Entry | None = None
        texts = [CaseText(case.input, [case.target]) for case in active.cases]
        self._guards = Guards(
            change.good.files, change.bad.files, self.variants[REVERT].files, change.versions.unchanged, texts
        )

    def run(
        self, given: Sequence[Candidate], writer: Writer | None, rounds: int, intent: str | None, alpha: float
    ) -> None:
        """Go on until a candidate is verified, or the rounds or the budget end. `alpha` is what the search left."""
        active, cause, say = self.active, self.cause, self.active.progress.say
        culprits = [
            hunk.id for hunk in cause.culprits if isinstance(hunk.id, int) and hunk.id in active.change.text.all
        ]
        waiting = [*given, *partial_reverts(active.change.text, culprits, cause.revert, [p.id for p in cause.parts])]
        with suppress(OutOfBudget):
            say("The cause is found. Next comes a look at what the change improved, and then the search for a fix.")
            self.measures = every_score(active, self._aims)
            self.board = self._new_board()
            broken = [index for index, case in enumerate(active.cases) if case.id in cause.broken_cases]
            rules = self._rules(alpha)
            self.survey = survey(self.board, broken, rules.min_drop)
            self.race = Race(self.board, self.survey, rules, self._growth if self.limits.growth_limits else None)
            # With no text at fault, there is nothing near which the writer could edit.
            writer = writer if culprits else None
            for number in range(1, rounds + 1 if writer else 2):
                entries = [self._admit(candidate) for candidate in waiting] if number == 1 else []
                entries += self._write(writer, intent, number) if writer else []
                racing = {each.prompt: each for each in entries if each.prompt is not None}
                active.progress.detail(f"Racing {count(len(racing), 'new candidate')}.")
                sizes = {p: edit_size(self.before(self.variants[p].files), self.variants[p].files) for p in racing}
                if (winner := self.race.run(sizes)) is not None:
                    self.winner = racing[winner]
                    return

    def shortfall(self, entry: Entry) -> Shortfall | None:
        return self.race.shortfalls.get(entry.prompt) if self.race and entry.prompt is not None else None

    def reason(self, entry: Entry) -> str:
        """Why a candidate is out. It names no case, so the writer may hear it."""
        if not (shortfall := self.shortfall(entry)):
            return entry.refusal
        if shortfall.goal == "growth" and entry.prompt:
            name = self._growth.missed[entry.prompt]
            limit = f"the limit of {self.limits.growth_limits[name]:.0%} on the growth of {AMOUNTS[name].noun}"
            return f"Fresh calls did not show that it meets {limit}." if shortfall.unproven else f"It exceeds {limit}."
        seen, unshown = _SHORTFALLS[shortfall.goal]
        if shortfall.goal == "hold_mean" and not shortfall.scorer and self.limits.require_improvement:
            seen, unshown = "scores no better than the good prompt", "it scores better than the good prompt"
        scorer = f", on {self.measures[shortfall.scorer].name}" if len(self.measures) > 1 else ""
        return f"Fresh calls did not show that {unshown}{scorer}." if shortfall.unproven else f"It {seen}{scorer}."

    def before(self, files: Files) -> Files:
        """The bad prompt's version of a candidate's files."""
        bad = {**self.active.change.versions.unchanged, **self.variants[BAD].files}
        return {name: bad[name] for name in files if name in bad}

    def draws(self, prompt: int, case: int) -> list[Draw]:
        return self.active.evaluator.history[self.variants[prompt], case]

    def _rules(self, alpha: float) -> GateRules:
        limits, cases = self.limits, self.active.cases
        return GateRules(
            len(cases),
            alpha,
            self.active.scale.share_of_range(limits.min_drop),
            limits.min_change,
            limits.max_regression_rate,
            in_slices(cases, limits.must_hold),
            limits.require_improvement,
        )

    def _new_board(self) -> Scoreboard:
        # A draw that `run` made has the main scorer's value only, so it cannot stand in for a case's first look.
        seen = [
            ((prompt, case), self._scores(draw))
            for prompt, variant in enumerate(self.variants)
            for case, draws in enumerate(self.active.evaluator.draws_of(variant))
            for draw in draws
            if len(draw.scores) > 1 or len(self.active.evaluator.runner.suite.scorers) == 1
        ]
        return Scoreboard(self._observe, (len(self.active.cases), len(self.measures)), seen, self._seed)

    def _observe(self, calls: Sequence[Call]) -> list[list[float]]:
        evaluator = self.active.evaluator
        draws = evaluator.draws([(self.variants[prompt], case) for prompt, case in calls])
        # A call that the budget cut off must not count against a candidate.
        if evaluator.stopped:
            raise OutOfBudget
        return [self._scores(draw) for draw in draws]

    def _scores(self, draw: Draw | None) -> list[float]:
        return [measure(draw) if draw else math.nan for measure in self.measures]

    def _admit(self, candidate: Candidate) -> Entry:
        # A fix is an edit of text, so it runs with the bad side's model and settings, as it would once applied.
        variant = self.variants[BAD].with_files(candidate.files)
        entry = Entry(
            candidate.source, replace(candidate, files=variant.files), self._guards.objection(candidate) or ""
        )
        twin = next((each for each in self.entries if each.prompt and self.variants[each.prompt] == variant), None)
        if twin:
            entry.refusal = f"It is the same as {twin.source}."
        if not entry.refusal:
            entry.prompt = len(self.variants)
            self.variants.append(variant)
        self.entries.append(entry)
        return entry

    def _write(self, writer: Writer, intent: str | None, number: int) -> list[Entry]:
        """Ask the writer once. A failed call or an unusable reply costs this round only."""
        brief = self._brief(intent)
        self.active.progress.say(f"Asking {writer.name} for fixes, in writing round {number}.")
        try:
            reply = writer.ask(INSTRUCTIONS, f"{brief.text(self._attempts())}{' Try again.' * (number - 1)}")
            proposals, problem = brief.read(reply), "The reply holds no fix between <fix> and </fix>."
        except BisectError as error:
            proposals, problem = [], f"The writer's call failed. {str(error)[:300]}"
        if not proposals:
            self.entries.append(Entry(f"writer {number}", refusal=problem))
        entries = []
        for place, proposal in enumerate(proposals, 1):
            source = f"writer {number}.{place}"
            if isinstance(proposal, str):
                self.entries.append(Entry(source, refusal=proposal))
            else:
                entries.append(self._admit(Candidate(source, "writer", proposal)))
        return entries

    def _brief(self, intent: str | None) -> Brief:
        assert self.survey
        ahead = np.nan_to_num(self.board.means(BAD) - self.board.means(REVERT))
        # Where no single case is broken, those that look worst stand in.
        broken = self.survey.broken if self.survey.broken.any() else ahead < 0
        harms, gains = np.where(broken, -ahead, 0), np.where(self.survey.improved, ahead, 0)
        return Brief(
            self.variants[BAD].files,
            self.variants[REVERT].files,
            intent,
            self._examples(_largest(harms), REVERT, BAD, _EXAMPLES),
            self._examples(_largest(gains), BAD, REVERT, _EXAMPLES),
        )

    def _attempts(self) -> list[Attempt]:
        attempts = []
        for entry in self.entries:
            if entry.candidate and entry.candidate.origin == "user" and entry.refusal:
                continue
            if not (reason := self.reason(entry)):
                continue
            examples = []
            if (shortfall := self.shortfall(entry)) and entry.prompt:
                better = REVERT if shortfall.goal == "mend" else GOOD if "hold" in shortfall.goal else BAD
                cells = [(case, shortfall.scorer) for case in shortfall.cases]
                examples = self._examples(cells, better, entry.prompt, _FAILURE_EXAMPLES)
            attempts.append(Attempt(entry.candidate.files if entry.candidate else None, reason, examples))
        return attempts

    def _examples(self, cells: Sequence[tuple[int, int]], better: int, worse: int, limit: int) -> list[Example]:
        """The first of these cases that are not held out. Every case that the writer sees comes through here."""
        assert self.survey
        examples = []
        for case, scorer in [cell for cell in cells if not self.survey.held_out[cell[0]]][:limit]:
            measure, about = self.measures[scorer], self.active.cases[case]
            high, low = (typical(self.draws(prompt, case), measure)[0] for prompt in (better, worse))
            why = [f"{measure.name}: {side.score}. {side.reason}".strip() for side in (high, low)]
            examples.append(Example(about.input, about.target, high.output, why[0], low.output, why[1]))
        return examples


def _largest(changes: np.ndarray) -> list[tuple[int, int]]:
    """The cases with a positive change, the largest first, each with the scorer on which it moved most."""
    order = np.argsort(-changes.max(axis=1), kind="stable")
    return [(int(case), int(changes[case].argmax())) for case in order if changes[case].max() > 0]

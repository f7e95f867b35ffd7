"""The search for a fix: survey the change, then gather and race candidates, round by round."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ...amounts import AMOUNTS
from ...change.hunks import Files
from ...change.variant import Variant
from ...draws.draw import Draw
from ...draws.measure import Measure
from ...engine.gate import Comparison, GateRules
from ...engine.race import BAD, GOOD, REVERT, Race, Shortfall, Survey
from ...english import count
from ...errors import BisectError
from ...experiment.measures import Aim
from ...repair.brief import INSTRUCTIONS, Attempt, Brief, Example
from ...repair.candidates import Candidate, partial_reverts
from ...repair.edits import edit_size
from ...repair.guards import CaseText, Guards
from ...results import RunResult
from ...results.rows import typical
from ...runners.inspect.writer import Writer
from ...settings import Limits
from ...trials import OutOfBudget, Prompt, Question, Trial
from ..compare.growth import capped_amounts, growth_rules
from ..compare.rules import rules_of
from ..compare.scores import GateCheck
from ..shared.active_run import ActiveRun
from .measures import every_score

_Answer = TypeVar("_Answer")
_EXAMPLES, _FAILURE_EXAMPLES = 4, 2
_AGAINST_GOOD = ("hold_mean", "hold_cases", "must_hold", "growth")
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
    prompt: Prompt | None = None


class FixSearch:
    """Connects the race to the eval and to the writer.

    Attributes:
        variants: What each of the race's prompts runs.
        measures: The scores that a fix must keep.
        amounts: The amounts that have a limit on their growth. The race has them after the scores.
        survey: None if the budget ended before it was complete.
        gates: The gate's verdicts on the prompt that is recommended, one for each of those. None if there are none.
    """

    def __init__(self, active: ActiveRun, aims: Sequence[Aim], cause: RunResult, limits: Limits, seed: int) -> None:
        self.active, self.cause, self.limits = active, cause, limits
        self._aims, change, experiment = aims, active.change, active.experiment
        reverted = set(cause.revert or (change.settings if cause.status == "model_changed" else ()))
        revert = experiment.variant(experiment.tested - reverted)
        self.variants: dict[Prompt, Variant] = {GOOD: experiment.good, BAD: experiment.bad, REVERT: revert}
        self.measures: list[Measure] = []
        self.amounts: list[Measure] = []
        self.gates: list[Comparison] | None = None
        self._seed = seed
        self.survey: Survey | None = None
        self.race: Race | None = None
        self.entries: list[Entry] = []
        self.winner: Entry | None = None
        self.writer_error = ""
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
            self.amounts = capped_amounts(active, self.limits)
            for each in self.amounts:
                active.evaluator.set_aside(each.scale.question)
            self.race = race = Race(self._rules(), alpha, self._seen(), self._seed)
            broken = [index for index, case in enumerate(active.cases) if case.id in cause.broken_cases]
            self.survey = self._answer(race.begin(broken))
            # With no text at fault, there is nothing near which the writer could edit.
            writer = writer if culprits else None
            for number in range(1, rounds + 1 if writer else 2):
                entries = [self._admit(candidate) for candidate in waiting] if number == 1 else []
                entries += self._write(writer, intent, number) if writer else []
                racing = {each.prompt: each for each in entries if each.prompt is not None}
                active.progress.detail(f"Racing {count(len(racing), 'new candidate')}.")
                sizes = {p: edit_size(self.before(self.variants[p].files), self.variants[p].files) for p in racing}
                if (winner := self._answer(race.run(sizes))) is not None:
                    self.winner = racing[winner]
                    break
            self.gates = self._gate(race, winner or REVERT)

    def shortfall(self, entry: Entry) -> Shortfall | None:
        return self.race.shortfalls.get(entry.prompt) if self.race and entry.prompt is not None else None

    def reason(self, entry: Entry) -> str:
        """Why a candidate is out. It names no case, so the writer may hear it."""
        if not (shortfall := self.shortfall(entry)):
            return entry.refusal
        if shortfall.goal == "growth":
            name = self.amounts[shortfall.scorer - len(self.measures)].name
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

    def draws(self, prompt: Prompt, case: int) -> list[Draw]:
        return self.active.evaluator.history[self.variants[prompt], case]

    def _rules(self) -> list[GateRules]:
        active, limits = self.active, self.limits
        others = replace(limits, require_improvement=False)
        checks = [
            GateCheck(
                each,
                replace(others if index else limits, min_drop=each.scale.share_of_range(limits.min_drop)),
                active.settings,
            )
            for index, each in enumerate(self.measures)
        ]
        growth = [growth_rules(each.scale, limits, len(active.cases)) for each in self.amounts]
        return [*rules_of(active.experiment, checks), *growth]

    def _seen(self) -> list[tuple[Trial, list[float]]]:
        # A draw that `run` made has the main scorer's value only, so it cannot stand in for a case's first look.
        return [
            ((prompt, case), self._scores(draw))
            for prompt, variant in self.variants.items()
            for case, draws in enumerate(self.active.evaluator.draws_of(variant))
            for draw in draws
            if len(draw.scores) > 1 or len(self.active.evaluator.runner.suite.scorers) == 1
        ]

    def _answer(self, question: Question[_Answer]) -> _Answer:
        answer = self.active.evaluator.drive(question, self.variants.__getitem__, read=self._scores)
        if not question.done:
            raise OutOfBudget
        return answer

    def _gate(self, race: Race, prompt: Prompt) -> list[Comparison] | None:
        """A fix is judged on what it can change, so other hunks may still keep it from passing the gate."""
        is_verified = prompt != REVERT and self.survey is not None and self.survey.is_whole_gate
        if is_verified or (self.variants[prompt] == self.variants[GOOD] and not self.limits.require_improvement):
            return []
        if self.variants[prompt].files == self.variants[BAD].files:  # There is no patch.
            return None
        self.active.progress.say(f"Checking whether the {'revert' if prompt == REVERT else 'fix'} passes the gate.")
        return self._answer(race.check(prompt))

    def _scores(self, draw: Draw) -> list[float]:
        return [measure(draw) for measure in (*self.measures, *self.amounts)]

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
            entry.prompt = frozenset({len(self.variants)})
            self.variants[entry.prompt] = variant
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
            self.writer_error = str(error)[:300]
            proposals, problem = [], f"The writer's call failed. {self.writer_error}"
        else:
            evaluator = self.active.evaluator
            if evaluator.budget.dollars is not None:
                left = evaluator.budget.dollars - (writer.bills[-1].dollars or 0)
                evaluator.budget = evaluator.budget._replace(dollars=left)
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
        assert self.survey and self.race
        ahead = np.nan_to_num(self.race.board.means(BAD) - self.race.board.means(REVERT))
        ahead[:, len(self.measures) :] = 0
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
                better = REVERT if shortfall.goal == "mend" else GOOD if shortfall.goal in _AGAINST_GOOD else BAD
                cells = [(case, shortfall.scorer) for case in shortfall.cases]
                examples = self._examples(cells, better, entry.prompt, _FAILURE_EXAMPLES)
            attempts.append(Attempt(entry.candidate.files if entry.candidate else None, reason, examples))
        return attempts

    def _examples(self, cells: Sequence[tuple[int, int]], better: Prompt, worse: Prompt, limit: int) -> list[Example]:
        """The first of these cases that are not held out. Every case that the writer sees comes through here."""
        assert self.survey
        examples = []
        for case, scorer in [cell for cell in cells if not self.survey.held_out[cell[0]]][:limit]:
            measure, about = [*self.measures, *self.amounts][scorer], self.active.cases[case]
            high, low = (typical(self.draws(prompt, case), measure)[0] for prompt in (better, worse))
            why = [f"{measure.name}: {side.score}. {side.reason}".strip() for side in (high, low)]
            examples.append(Example(about.input, about.target, high.output, why[0], low.output, why[1]))
        return examples


def _largest(changes: np.ndarray) -> list[tuple[int, int]]:
    """The cases with a positive change, the largest first, each with the scorer on which it moved most."""
    order = np.argsort(-changes.max(axis=1), kind="stable")
    return [(int(case), int(changes[case].argmax())) for case in order if changes[case].max() > 0]

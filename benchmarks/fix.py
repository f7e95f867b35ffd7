"""How often `fix` picks the sound candidate, how often it passes an unsound one, and what it costs. All simulated.

python benchmarks/fix.py [--runs N] [--seed N] [WORLD ...]

Each run first searches 17 hunks and sweeps for broken cases, as `run` does. The race starts from those draws and from
the error rate that is left, and its cost is what comes after. A run in which the search misses is drawn again.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from inspect_bisect import find_culprits
from inspect_bisect.engine.gate import GateRules
from inspect_bisect.engine.loop import drive
from inspect_bisect.engine.race import BAD, GOOD, REVERT, Race
from inspect_bisect.engine.sweep import CaseSweep
from inspect_bisect.trials import Trial

ALPHA, MIN_DROP, MIN_CHANGE, MAX_REGRESSION_RATE = 0.05, 0.02, 0.5, 0.01
HUNKS, CULPRIT = frozenset(range(1, 18)), 11
NAMED = {frozenset(): GOOD, HUNKS: BAD, HUNKS - {CULPRIT}: REVERT}


@dataclass(frozen=True)
class World:
    """An eval with a culprit that breaks some cases and may improve others.

    Attributes:
        flaky: The share of cases that pass only at times. If there are any, the others flip at the rate `slip`.
        breaks, by: How many passing cases the culprit harms, and how much.
        improves: How many failing cases the culprit mends.
        tone: A second scorer's level without and with the culprit, on four fifths of the cases.
        steps: 1 for pass or fail, and 4 for a judge that grades from 1 to 5.
    """

    n_cases: int
    flaky: float
    breaks: int
    by: float = 0.9
    improves: int = 0
    tone: tuple[float, float] | None = None
    steps: int = 1
    slip: float = 0.002


WORLDS = {
    "empathy": World(500, 0.2, 12, tone=(0.05, 0.95)),
    "one scorer": World(500, 0.2, 24, improves=10),
    "no gain": World(500, 0.2, 12),
    "judge": World(200, 0.6, 10, by=0.6, tone=(0.5, 0.75), steps=4),
    "exact 500": World(500, 0, 12, by=1, tone=(0, 1)),
    "exact 100": World(100, 0, 8, by=1, improves=4),
    "small": World(100, 0.05, 6, tone=(0.05, 0.95)),
    "wide": World(1000, 0.2, 30, improves=10),
    "slippery": World(400, 0.1, 20, tone=(0.3, 0.8), slip=0.02),
    "graded": World(300, 0.3, 15, by=0.75, improves=8, steps=4),
    "exact 40": World(40, 0, 6, by=1, tone=(0, 1)),
}


class Suite:
    """A world's expected scores, by case and scorer, under the good prompt, the bad one and each kind of candidate."""

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        n, self.rng = world.n_cases, rng
        sure = 1 - world.slip * bool(world.flaky)
        sizes = [round(world.flaky * n), round(0.1 * n), world.breaks]
        self.flaky, failing, self.broken, self.passing = np.split(rng.permutation(n), np.cumsum(sizes))
        self.good = np.full((n, 2 if world.tone else 1), sure, dtype=float)
        self.good[failing, 0] = 1 - sure
        self.good[self.flaky, 0] = 0.1 + 0.85 * rng.beta(2, 1.2, len(self.flaky))
        self.sound = self.good.copy()
        self.sound[failing[: world.improves], 0] += world.by
        if world.tone:
            self.good[:, 1] = world.tone[0]
            self.sound[:, 1] = np.where(rng.random(n) < 0.8, *world.tone[::-1])
        self.bad = self.sound.copy()
        self.bad[self.broken, 0] -= world.by
        self.allowed_losses = int(MAX_REGRESSION_RATE * n)

    def mending(self, cases: np.ndarray, share: float = 1) -> np.ndarray:
        candidate = self.bad.copy()
        candidate[cases] += share * (self.sound - self.bad)[cases]
        return candidate

    def breaking(self, count: int, by: float) -> np.ndarray:
        candidate = self.sound.copy()
        candidate[self.rng.choice(self.passing, count, replace=False), 0] -= by
        return candidate

    def eroding(self, drop: float) -> np.ndarray:
        """Ends `drop` below the good prompt, with no case clearly broken."""
        candidate = self.sound.copy()
        excess = (self.sound - self.good)[:, 0].sum() + drop * len(candidate)
        candidate[self.passing, 0] -= excess / len(self.passing)
        return candidate

    def keeping(self, share: float) -> np.ndarray:
        """Keeps only a share of the gains. Where there are none, it mends nothing instead."""
        return self.good + share * (self.sound - self.good) if (self.sound != self.good).any() else self.bad

    def unsound(self, shown: np.ndarray) -> list[np.ndarray]:
        """Two useless candidates, two overfitted ones, and three that harm elsewhere."""
        lucky = np.union1d(shown, self.broken[: len(self.broken) // 4])
        lucky = lucky if len(lucky) < len(self.broken) * 0.8 else shown
        harmful = [self.breaking(2 * self.allowed_losses + 2, 0.9), self.eroding(2.5 * MIN_DROP), self.keeping(0)]
        return [self.bad, self.bad, self.mending(shown), self.mending(lucky), *harmful]

    def borderline(self) -> list[np.ndarray]:
        """Eight candidates that each just miss one limit, which is the hardest test of the error rate."""
        losing = [self.breaking(self.allowed_losses + 1, 0.5) for _ in range(2)]
        return [*losing, *2 * [self.eroding(MIN_DROP), self.mending(self.broken, 0.7), self.keeping(0.7)]]


def play(
    world: World, rng: np.random.Generator, make: Callable[[Suite, np.ndarray], list[np.ndarray]]
) -> tuple[bool | None, float]:
    """Whether the winner is the sound candidate, or None if there is no winner, and the cost in runs of the suite."""
    suite = Suite(world, rng)
    prompts = {GOOD: suite.good, BAD: suite.bad, REVERT: suite.good}
    calls_made = 0

    def observe(trials: Sequence[Trial]) -> np.ndarray:
        nonlocal calls_made
        calls_made += len(trials)
        return rng.binomial(world.steps, np.clip([prompts[p][case] for p, case in trials], 0, 1)) / world.steps

    seen: list[tuple[Trial, np.ndarray]] = []

    def evaluate(trials: Sequence[Trial]) -> np.ndarray:
        scores = observe([(BAD if CULPRIT in hunks else GOOD, case) for hunks, case in trials])
        seen.extend(
            ((NAMED[hunks], case), row) for (hunks, case), row in zip(trials, scores, strict=True) if hunks in NAMED
        )
        return scores[:, 0]

    seed = int(rng.integers(2**32))
    verdict = find_culprits(evaluate, len(HUNKS), world.n_cases, ALPHA, MIN_DROP, seed=seed)
    if verdict.revert != (CULPRIT,):
        return play(world, rng, make)
    earlier = [((hunks, case), row[0]) for (p, case), row in seen for hunks in NAMED if NAMED[hunks] == p]
    drive(sweep := CaseSweep(HUNKS - {CULPRIT}, HUNKS, world.n_cases, seen=earlier, seed=seed), evaluate)
    calls_made = 0

    def answer(question):
        while trials := question.ask():
            for number, scores in enumerate(observe(trials), question.told):
                question.tell(number, scores)
        return question.verdict()

    rules = GateRules(world.n_cases, ALPHA, MIN_DROP, MIN_CHANGE, MAX_REGRESSION_RATE)
    race = Race([rules] * suite.good.shape[1], verdict.alpha_left, seen, seed)
    found = answer(race.begin([change.case for change in sweep.verdict().broken]))
    made = make(suite, suite.broken[~found.held_out[suite.broken]])
    prompts |= (candidates := {frozenset({number}): each for number, each in enumerate(made, 3)})
    winner = answer(race.run(dict(zip(candidates, rng.permutation(len(candidates)), strict=True))))
    return None if winner is None else prompts[winner] is suite.sound, calls_made / world.n_cases


def measure(world: World, runs: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    mixed = [play(world, rng, lambda suite, shown: [suite.sound, *suite.unsound(shown)]) for _ in range(runs)]
    borderline = [play(world, rng, lambda suite, _: suite.borderline()) for _ in range(runs)]
    return {
        "chosen": np.mean([sound is True for sound, _ in mixed]),
        "unsound": np.mean([sound is False for sound, _ in mixed]),
        "borderline": np.mean([sound is False for sound, _ in borderline]),
        "cost": np.mean([cost for _, cost in mixed]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS))
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| World | Cases | Sound one chosen | Unsound one `fixed` | Borderline one `fixed` | Cost |")
    print("|---" * 6 + "|")
    for name in options.worlds:
        world = WORLDS[name]
        row = measure(world, options.runs, options.seed)
        shares = " | ".join(f"{row[key]:.0%}" for key in ("chosen", "unsound", "borderline"))
        print(f"| {name} | {world.n_cases:,} | {shares} | {row['cost']:.1f} |", flush=True)


if __name__ == "__main__":
    main()

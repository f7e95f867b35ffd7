"""How often the search is right when the measure is a heavy-tailed token count. The model is simulated.

    OMP_NUM_THREADS=1 python benchmarks/token_worlds.py --runs 20 --first-seed 1000

A count is the product of its case's typical length, the effects of the hunks, and noise. A run takes the steps of
`run --measure output_tokens`: a first look that fixes the cap, then the search, with the default budget.

It is judged on the true means, with no cap. It is right if it names just the guilty hunks, or finds no regression
where there is none. It is wrong if it names a harmless hunk, or finds no regression where there is one.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from inspect_bisect import find_culprits
from inspect_bisect.engine.stats import choose_cap, first_look, rise_above
from inspect_bisect.scale import Scale

N_HUNKS, N_CASES, MIN_DROP = 12, 100, 0.1
BUDGET = 10_000 + 10 * N_CASES


def lognormal(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.lognormal(0, 0.7, size)


def pareto(rng: np.random.Generator, size: int) -> np.ndarray:
    """Its variance is infinite."""
    return 1 + rng.pareto(1.8, size)


@dataclass(frozen=True)
class World:
    """With all `guilty` hunks, a call on a share of the `cases` is, by this `chance`, so many `times` as long."""

    noise: Callable[[np.random.Generator, int], np.ndarray]
    guilty: int = 1
    times: float = 2.0
    cases: float = 1.0
    chance: float = 1.0


WORLDS = {
    "every answer doubles": World(lognormal),
    "every answer grows by 30%": World(lognormal, times=1.3),
    "a tenth of the cases grow 8 times": World(lognormal, times=8, cases=0.1),
    "one call in 20 runs away, to 20 times": World(lognormal, times=20, chance=0.05),
    "two hunks double it only together": World(lognormal, guilty=2),
    "every answer doubles, with a Pareto tail": World(pareto),
    "nothing changes": World(lognormal, guilty=0),
    "nothing changes, with a Pareto tail": World(pareto, guilty=0),
}


def play(world: World, seed: int) -> tuple[str, int]:
    """The outcome of one run, and its calls."""
    rng = np.random.default_rng(seed)
    lengths = rng.lognormal(np.log(200), 0.7, N_CASES)
    guilty = frozenset((rng.permutation(N_HUNKS)[: world.guilty] + 1).tolist())
    affected = rng.permutation(N_CASES) < world.cases * N_CASES
    drawn = defaultdict(list)

    def tokens(trials):
        cases = np.array([case for _, case in trials])
        applied = np.array([bool(guilty) and guilty <= hunks for hunks, _ in trials])
        longer = applied & affected[cases] & (rng.random(len(trials)) < world.chance)
        counts = np.ceil(lengths[cases] * world.noise(rng, len(trials)) * np.where(longer, world.times, 1)).tolist()
        for trial, count in zip(trials, counts, strict=True):
            drawn[trial].append(count)
        return counts

    looks = [
        [(hunks, case) for case in first_look(N_CASES)] for hunks in (frozenset(), frozenset(range(1, N_HUNKS + 1)))
    ]
    sides = [tokens(trials) for trials in looks]
    baseline = fmean(sides[0])
    scale = Scale.of_amount("output_tokens", choose_cap(sides, baseline), baseline)
    earlier = [
        (trial, scale.score(count))
        for look in zip(looks, sides, strict=True)
        for trial, count in zip(*look, strict=True)
    ]

    def evaluate(trials):
        return [scale.score(count) for count in tokens(trials)]

    verdict = find_culprits(
        evaluate,
        N_HUNKS,
        N_CASES,
        min_drop=scale.share_of_range(MIN_DROP),
        max_calls=BUDGET - len(earlier),
        seed=seed,
        earlier=earlier,
    )
    hidden = rise_above(scale.high, *([drawn[look[0][0], case] for case in range(N_CASES)] for look in looks))
    calls, cleared = verdict.calls + len(earlier), verdict.status == "no_regression" and hidden < MIN_DROP * baseline
    if set(verdict.culprits) - guilty or (cleared and guilty):
        return "wrong", calls
    # Of hunks that harm only together, it is enough to revert one.
    return "right" if cleared or verdict.revert else "inconclusive", calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    total = Counter()
    print("| World | Right | Wrong | Inconclusive | Median calls |\n|---|---|---|---|---|")
    for number, (name, world) in enumerate(WORLDS.items()):
        first = options.first_seed + number * options.runs
        outcomes, calls = zip(*(play(world, seed) for seed in range(first, first + options.runs)), strict=True)
        tally = Counter(outcomes)
        total += tally
        print(
            f"| {name} | {tally['right']} | {tally['wrong']} | {tally['inconclusive']} | {median(calls):,.0f} |",
            flush=True,
        )
    print(f"Of {total.total()} runs, {total['right']} were right and {total['wrong']} were wrong.")


if __name__ == "__main__":
    main()

"""Score the search on more kinds of regression than `referee.py` has. It takes the same options.

Their targets were set with an earlier search in hand, so they only catch a change that makes things worse.
"""

import sys
from collections.abc import Callable

import numpy as np
from referee import Target, main
from worlds import Builder, World


class Unreliable(World):
    """A tenth of the calls fail."""

    def draw(self, rng: np.random.Generator, expected: np.ndarray) -> np.ndarray:
        return np.where(rng.random(len(expected)) < 0.1, np.nan, super().draw(rng, expected))


class Continuous(World):
    """Scores such as a similarity: any value, with little noise."""

    def draw(self, rng: np.random.Generator, expected: np.ndarray) -> np.ndarray:
        return np.clip(expected + rng.normal(0, 0.05, len(expected)), 0, 1)


def continuous(rng: np.random.Generator) -> World:
    return Continuous(**vars(Builder(rng, 17, 100, 0.6).breaks(10, by=0.3).world))


def demo(rng: np.random.Generator) -> World:
    """Every case slips now and then, and five of thirty collapse."""
    world = Builder(rng, 17, 30, 0.0).breaks(5, by=0.92).world
    world.base = np.clip(world.base, 0.03, 0.97)
    return world


WORLDS: dict[str, Callable[[np.random.Generator], World]] = {
    # three culprits, each with its own cases
    "three": lambda r: Builder(r, 17, 500, 0.2).breaks(16).breaks(14).breaks(12).world,
    # three hunks that harm only when all are applied
    "triple": lambda r: Builder(r, 17, 500, 0.2).breaks(15, size=3).world,
    # three hunks, any one enough
    "any": lambda r: Builder(r, 17, 500, 0.2).breaks(15, size=3, need=any).world,
    # one culprit, and a pair that harms only together
    "mixed": lambda r: Builder(r, 17, 500, 0.2).breaks(15).breaks(15, size=2).world,
    # a pair that harms only together, among 60 hunks
    "far": lambda r: Builder(r, 60, 500, 0.2).breaks(15, size=2).world,
    # the change is a single hunk
    "single": lambda r: Builder(r, 1, 500, 0.2).breaks(12).world,
    # one hunk breaks most of the suite
    "collapse": lambda r: Builder(r, 17, 500, 0.2).breaks(320).world,
    # a small culprit beside a large one
    "shadow": lambda r: Builder(r, 17, 500, 0.2).breaks(50).breaks(16).world,
    # the broken cases still pass half of the time
    "half": lambda r: Builder(r, 17, 500, 0.2).breaks(24, by=0.5).world,
    # two culprits that each take four points, no case clearly broken
    "eroded": lambda r: Builder(r, 17, 200, 0.4).erodes(0.04).erodes(0.04).world,
    # nine cases in ten are flaky or failing
    "noisy": lambda r: Builder(r, 17, 200, 0.8).breaks(10).world,
    # 30 cases, two of which break
    "tiny": lambda r: Builder(r, 8, 30, 0.2).breaks(2).world,
    # as `slice`, but a tenth of the calls fail
    "failing": lambda r: Unreliable(**vars(Builder(r, 17, 500, 0.2).breaks(12).world)),
    # continuous scores; ten cases lose 0.3
    "continuous": continuous,
    # a culprit that breaks cases, and another that erodes the flaky ones
    "sharp+dull": lambda r: Builder(r, 17, 200, 0.4).breaks(10).erodes(0.04).world,
    # 30 cases that all slip now and then; five collapse
    "demo": demo,
    # 60 cases, most of them flaky, lose 15 points between them
    "rough": lambda r: Builder(r, 17, 60, 0.8).erodes(0.15).world,
    # 60 cases, no noise, three break
    "exact60": lambda r: Builder(r, 17, 60, 0.0).breaks(3, by=1.0).world,
    # 24 cases, no noise, two culprits
    "exact-two": lambda r: Builder(r, 17, 24, 0.0).breaks(3, by=1.0).breaks(1, by=1.0).world,
    # 24 cases, no noise, two hunks that break two cases only together
    "exact-both": lambda r: Builder(r, 17, 24, 0.0).breaks(2, by=1.0, size=2).world,
    # the same, but either hunk is enough
    "exact-any": lambda r: Builder(r, 17, 24, 0.0).breaks(2, by=1.0, size=2, need=any).world,
    # 18 cases, no noise, a single hunk
    "exact-one": lambda r: Builder(r, 1, 18, 0.0).breaks(2, by=1.0).world,
    # the change only helped
    "improved": lambda r: Builder(r, 17, 500, 0.2).helps(20).world,
    # hunks flip cases both ways, and the mean holds
    "restless": lambda r: Builder(r, 17, 500, 0.2).churns(12).world,
    # 18 cases, no noise, no difference
    "still": lambda r: Builder(r, 17, 18, 0.0).world,
}

TARGETS = {
    "three": Target(15),
    "triple": Target(15),
    "any": Target(15),
    "mixed": Target(15),
    "far": Target(12, prompts=200),
    "single": Target(6),
    "collapse": Target(6),
    "shadow": Target(10),
    "half": Target(10),
    "eroded": Target(60, rounds=40, prompts=200),
    "noisy": Target(25),
    "tiny": Target(30),
    "failing": Target(8),
    "continuous": Target(12),
    "sharp+dull": Target(60, rounds=40, prompts=200),
    "demo": Target(16),
    "rough": Target(40),
    "exact60": Target(8),
    "exact-two": Target(18),
    "exact-both": Target(18),
    "exact-any": Target(18),
    "exact-one": Target(10),
    "improved": Target(5),
    "restless": Target(10),
    "still": Target(40),
}

if __name__ == "__main__":
    sys.exit(main(WORLDS, TARGETS))

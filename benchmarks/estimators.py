"""The fixed-sample estimators against simulations whose truth is known.

python benchmarks/estimators.py [RUNS]
"""

import sys

import numpy as np

from inspect_bisect.engine.blame import HunkBlame, token_effects
from inspect_bisect.engine.gate import GateRules, compare_once
from inspect_bisect.engine.loop import drive
from inspect_bisect.engine.stats import gain, judge_errors, level, noise, token_growth


def covers(interval, truth: float) -> bool:
    return interval is None or interval.low - 1e-9 <= truth <= interval.high + 1e-9


def flips(rng: np.random.Generator, expected: np.ndarray, epochs: int) -> np.ndarray:
    return rng.binomial(1, expected[:, None], (len(expected), epochs)).astype(float)


def mixed(n_cases: int) -> np.ndarray:
    """Expected scores: 70% of cases pass, 10% fail and 20% are flaky."""
    return np.concatenate([np.ones(n_cases * 7 // 10), np.zeros(n_cases // 10), np.linspace(0.2, 0.9, n_cases // 5)])


def heading(*columns: str) -> None:
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def logged_runs(rng: np.random.Generator, runs: int) -> None:
    heading("Expected scores, good to bad", "Cases", "Epochs", "`level` covers", "`delta` covers", "Gate fails")
    for name, good, bad, epochs in [
        ("1 to 0.9", np.ones(18), np.full(18, 0.9), 1),
        ("1 to 0.97", np.ones(100), np.full(100, 0.97), 1),
        ("0.5, unchanged", np.full(18, 0.5), np.full(18, 0.5), 1),
        ("0.5, unchanged", np.full(3, 0.5), np.full(3, 0.5), 2),
        ("0.5, unchanged", np.full(1000, 0.5), np.full(1000, 0.5), 1),
        ("20% flaky, unchanged", mixed(200), mixed(200), 4),
        ("20% flaky, all down a twentieth", mixed(200), 0.95 * mixed(200), 4),
    ]:
        rules = GateRules(len(good))
        results = [compare_once(flips(rng, good, epochs), flips(rng, bad, epochs), rules) for _ in range(runs)]
        levels = [covers(level(flips(rng, bad, epochs)), bad.mean()) for _ in range(runs)]
        deltas = [covers(result.delta, (bad - good).mean()) for result in results]
        failed = [result.status == "failed" for result in results]
        row(name, len(good), epochs, np.mean(levels), np.mean(deltas), np.mean(failed))


def variance_parts(rng: np.random.Generator, runs: int) -> None:
    """A case's pass rate is Beta(2, 1), and the judge flips a tenth of its verdicts."""
    found = []
    for _ in range(runs):
        outputs = flips(rng, rng.beta(2, 1, 100), 4)
        grades = np.abs(outputs[..., None] - rng.binomial(1, 0.1, (100, 4, 3)))
        result = noise(grades[..., 0], grades[..., 1:], epochs=())
        covered = covers(result.score_on_new_cases, 0.1 + 0.8 * 2 / 3)
        found.append((result.prediction_variance, result.data_variance, result.judge_variance, covered))
    heading("Variance", "True", "Mean estimate", "Deviation")
    *parts, covered = np.transpose(found)
    for name, true, part in zip(("Prediction", "Data", "Judge"), (0.64 / 6, 0.64 / 18, 0.09), parts, strict=True):
        row(name, f"{true:.4f}", f"{part.mean():.4f}", f"{part.std():.4f}")
    print(f"\n`score_on_new_cases` covers: {covered.mean():.1%}")


def visible_drops(rng: np.random.Generator, runs: int) -> None:
    heading("Cases", "Epochs", "`this_suite`", "Seen", "`new_cases`", "Seen")
    for n_cases, epochs in [(50, 1), (200, 1), (200, 8)]:
        good = mixed(n_cases)
        (drop,) = noise(flips(rng, good, 200), epochs=[epochs]).visible_drops
        here, elsewhere = [], []
        for _ in range(runs):
            bad = good * (1 - drop.this_suite / good.mean())
            here.append(gain(flips(rng, good, epochs), flips(rng, bad, epochs)).high < 0)
            # One mean a case makes the comparison count the differences between cases.
            new = rng.choice(good, n_cases)
            bad = new * (rng.random(n_cases) > drop.new_cases / good.mean())
            pooled = [flips(rng, side, epochs).mean(axis=1, keepdims=True) for side in (new, bad)]
            elsewhere.append(gain(*pooled).high < 0)
        row(n_cases, epochs, f"{drop.this_suite:.3f}", np.mean(here), f"{drop.new_cases:.3f}", np.mean(elsewhere))


def judges(rng: np.random.Generator, runs: int) -> None:
    """Of 300 outputs 70% are truly right. The judge passes 30% of the wrong ones and fails 5% of the right."""
    heading("Labels", "False-pass covers", "False-fail covers", "Corrected covers", "Its mean (true 0.700)", "Width")
    for n_labels in (10, 50, 200):
        found = []
        for _ in range(runs):
            true = rng.random(300) < 0.7
            verdicts = rng.random(300) < np.where(true, 0.95, 0.3)
            result = judge_errors(verdicts, [*true[:n_labels], *[None] * (300 - n_labels)])
            score = result.corrected_score
            covered = covers(result.false_pass, 0.3), covers(result.false_fail, 0.05), covers(score, 0.7)
            found.append((*covered, score.estimate, score.high - score.low))
        *covered, estimate, width = np.mean(found, axis=0)
        row(n_labels, *covered, f"{estimate:.3f}", f"{width:.2f}")


def blame_once(rng: np.random.Generator, n_cases: int, epochs: int) -> tuple[bool, bool, bool]:
    """Of 8 hunks, the first breaks a tenth of the cases and the second adds a fifth to skewed token counts."""
    good, length = mixed(n_cases), rng.uniform(50, 400, n_cases)
    tokens = []

    def evaluate(trials):
        case = np.array([case for _, case in trials])
        first, second = (np.array([hunk in hunks for hunks, _ in trials]) for hunk in (1, 2))
        tokens.extend(
            zip(trials, length[case] * (1 + 0.2 * second) * rng.lognormal(-0.125, 0.5, len(case)), strict=True)
        )
        return rng.binomial(1, good[case] * ~(first & (case < n_cases // 10)))

    drive(blame := HunkBlame(8, n_cases, epochs=epochs), evaluate)
    score = blame.verdict().score
    cost = token_effects(tokens, 8, n_cases)
    all_cover = [
        covers(effects.total, size) and all(covers(each, size * (h == hunk)) for h, each in effects.hunks.items())
        for effects, hunk, size in ((score, 1, -0.1), (cost, 2, 0.2 * length.mean()))
    ]
    return *all_cover, score.hunks[1].high < 0


def blames(rng: np.random.Generator, runs: int) -> None:
    heading("Cases", "Epochs", "All score intervals cover", "All token intervals cover", "Harm of 0.1 shown")
    for n_cases, epochs in [(20, 2), (20, 8), (100, 1), (100, 4)]:
        row(n_cases, epochs, *np.mean([blame_once(rng, n_cases, epochs) for _ in range(runs // 4)], axis=0))


def default_blames(rng: np.random.Generator, runs: int) -> None:
    heading("Suite", "Runs of the suite, mean", "Most", "All cover", "Harm shown", "Range of a harmless hunk")
    # The hunks, each case's score, and the cases that the first hunk breaks.
    suites = {
        "17 hunks, 36 cases that slip 3% of the time, 6 break": (17, np.full(36, 0.97), 6),
        "8 hunks, 100 cases, 20% flaky, 10 break": (8, mixed(100), 10),
        "8 hunks, 60 cases, all flaky, 12 break": (8, np.linspace(0.9, 0.1, 60), 12),
    }
    for name, suite in suites.items():
        spent, covered, shown, low, high = np.array([default_blame(rng, *suite) for _ in range(runs // 10)]).T
        cost = f"{spent.mean():.1f} | {spent.max():.1f}"
        print(
            f"| {name} | {cost} | {covered.mean():.1%} | {shown.mean():.1%} | {low.mean():+.2f} to {high.mean():+.2f} |"
        )


def default_blame(rng: np.random.Generator, n_hunks: int, good: np.ndarray, n_broken: int) -> tuple[float, ...]:
    calls = []

    def evaluate(trials):
        calls.append(len(trials))
        return rng.binomial(1, [good[case] * (case >= n_broken or 1 not in hunks) for hunks, case in trials])

    drive(blame := HunkBlame(n_hunks, len(good), seed=int(rng.integers(2**31))), evaluate)
    score = blame.verdict().score
    (harmful, *harmless), harm = score.hunks.values(), -good[:n_broken].sum() / len(good)
    covered = covers(harmful, harm) and covers(score.total, harm) and all(covers(each, 0) for each in harmless)
    return sum(calls) / len(good), covered, harmful.high < 0, *np.mean(harmless, axis=0)[1:]


def token_limits(rng: np.random.Generator, runs: int) -> None:
    heading("Cases", "Epochs", "`token_growth` covers", "Wrongly above the truth")
    for n_cases, epochs in [(1, 5), (18, 1), (18, 5), (200, 1)]:
        found = []
        for _ in range(runs):
            good, bad = rng.uniform(50, 400, (n_cases, 1)) * rng.lognormal(0, 0.5, (2, n_cases, epochs))
            growth = token_growth(good, 1.2 * bad)
            found.append((covers(growth, 0.2), growth.low > 0.2))
        row(n_cases, epochs, *np.mean(found, axis=0))


if __name__ == "__main__":
    for measure in (logged_runs, variance_parts, visible_drops, judges, blames, default_blames, token_limits):
        measure(np.random.default_rng(0), int(sys.argv[1]) if len(sys.argv) > 1 else 1000)

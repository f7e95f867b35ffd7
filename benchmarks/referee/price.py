"""How near the price that `--plan` prints comes to the real cost, on recorded answers.

    python price.py FOLDER [--trials 30] [--seed 0]

FOLDER is as for `gate.py`. The gate is priced on a harmless change, with no store and after three earlier gates. The
search is priced on the changes of `real.py`, with no store and after the `compare` that the change failed.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import gate
import numpy as np
import real

from inspect_bisect import check_change, find_culprits
from inspect_bisect.engine.gate import GateRules, likely_gate_calls
from inspect_bisect.engine.search import likely_search_calls


def gate_ratios(table: np.ndarray, rng: np.random.Generator) -> list[float]:
    """The real cost over the price, without a store and with one."""
    base, store, ratios = table[rng.integers(len(table))], [], []
    for _ in range(4):
        price = likely_gate_calls(GateRules(len(base)), store)
        drawn = gate.play(base, base, rng, earlier=store)[1]
        ratios.append(len(drawn) / price)
        store += drawn
    return [ratios[0], ratios[-1]]


def search_ratios(change: real.Change, rng: np.random.Generator) -> list[float]:
    """The same for a search."""
    sizes, store = (len(change.hunks), change.rates.shape[1]), []

    def evaluate(trials):
        rates = {hunks: change.expected(hunks) for hunks in {hunks for hunks, _ in trials}}
        return [float(rng.random() < rates[hunks][case]) for hunks, case in trials]

    def compared(trials):
        trials = [(change.hunks if hunks else hunks, case) for hunks, case in trials]
        store.extend(zip(trials, scores := evaluate(trials), strict=True))
        return scores

    options = {"min_drop": real.MIN_DROP, "seed": int(rng.integers(2**31))}
    check_change(compared, sizes[1], **options)
    return [
        find_culprits(evaluate, *sizes, earlier=earlier, **options).calls
        / likely_search_calls(*sizes, real.MIN_DROP, earlier=earlier)
        for earlier in ((), store)
    ]


def surfaces(folder: Path) -> Iterator[tuple[str, list[real.Change]]]:
    """The changes of each surface at any temperature, and of each table that has all subsets of seven edits."""
    whole = [folder / f"{name}.npz" for name, table in gate.tables(folder).items() if len(table) == 2**7]
    for path in [*sorted(real.HERE.glob("surfaces/*.npz")), *whole]:
        every = [real.pass_rates(path, temperature) for temperature in real.temperatures(path, None)]
        changes = [real.Change(rates, good) for rates in every for good in range(len(rates))]
        yield path.stem, [change for change in changes if change.drop >= real.MIN_DROP]


def show(name: str, ratios: list[list[float]], factor: float) -> None:
    within = (np.abs(np.log(ratios)) <= np.log(factor)).mean(axis=0)
    cells = (f"{share:9.2f}{median:9.2f}" for share, median in zip(within, np.median(ratios, axis=0), strict=True))
    print(f"{name:22}{factor:7}{''.join(cells)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, trials = np.random.default_rng(args.seed), range(args.trials)
    print(f"{'':29}{'no store':>18}{'with a store':>18}\n{'':22} factor" + "   within   median" * 2)
    for name, table in gate.tables(args.folder).items():
        show(f"gate, {name}", [gate_ratios(table, rng) for _ in trials], 1.5)
    for name, changes in surfaces(args.folder):
        show(f"search, {name}", [search_ratios(changes[rng.integers(len(changes))], rng) for _ in trials], 2.5)


if __name__ == "__main__":
    main()

"""Draw accuracy against calls, for the search and for midpoint bisection, on simulated evals.

python benchmarks/referee/plot.py docs/img/accuracy.svg
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import NullFormatter, PercentFormatter, ScalarFormatter
from referee import TARGETS, midpoint_curve, play
from worlds import WORLDS

from inspect_bisect import find_culprits

RUNS = 200
TITLES = {
    "slice": "slice: 12 of 500 cases break",
    "diffuse": "diffuse: 3 points off the flaky cases",
    "two": "two: two culprits",
}


def draw(axes: plt.Axes, name: str) -> None:
    rows = [play(find_culprits, WORLDS[name], False, TARGETS[name].min_drop, seed) for seed in range(RUNS)]
    finished = sorted(row["passes"] for row in rows if row["right"])
    shares = np.arange(len(finished) + 1) / RUNS
    axes.step([1, *finished, 300], [*shares, shares[-1]], where="post", color="#0b6bcb", label="inspect-bisect")
    if curve := list(midpoint_curve(WORLDS[name])):
        axes.plot(*zip(*curve, strict=True), "o--", color="#c2570c", markersize=3, label="midpoint, 1 to 32 epochs")
    else:
        axes.text(280, 0.05, "midpoint finds only one", color="#c2570c", ha="right")
    axes.set(title=TITLES[name], xscale="log", xlim=(1, 300), xticks=[1, 3, 10, 30, 100, 300])
    axes.set_xlabel("model calls, in passes over the suite")
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


if __name__ == "__main__":
    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "inspect-bisect"})
    figure, panels = plt.subplots(1, len(TITLES), figsize=(9.5, 3.2), sharey=True, layout="constrained")
    for axes, name in zip(panels, TITLES, strict=True):
        draw(axes, name)
    panels[0].set_ylabel("runs finished with the exact culprits")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(sys.argv[1], metadata={"Date": None})

"""What a task reports as its main figure, and whether that is a weighted mean over its cases.

A metric is any function, so it is found out by trying it on made-up scores.
"""

import json
import math
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import HeadlineMetric
from inspect_ai.scorer import CORRECT, INCORRECT, SampleScore, Score, Scorer
from inspect_ai.util import registry_info

from ...draws.runner import Headline
from . import private

_PLAIN_MEANS = ("inspect_ai/accuracy", "inspect_ai/mean")
_MOST_SCORES = 500_000  # To hand to a metric in all.
_TRIES = 4

_Figure = Callable[[Sequence[bool]], float]
"""A metric's value if just these cases pass."""


def headline_of(task: Task, declared: HeadlineMetric | None) -> Headline | None:
    """The main scorer's headline. None if that is the plain mean of single scores."""
    assert task.scorer
    declared, info = declared or HeadlineMetric(), registry_info(task.scorer[0])
    reducers = [private.reducer_log_name(reducer) for reducer in task.epochs_reducer or []]
    reducer = declared.reducer if declared.reducer in reducers else next(iter(reducers), "mean")
    if reducer != "mean" and (task.epochs or 1) > 1:
        return Headline(name=f"{reducer} over {task.epochs} epochs")
    metric = _metric(task.scorer[0], declared)
    if metric is None or registry_info(metric).name in _PLAIN_MEANS or info.name.startswith("inspect_bisect/"):
        return None
    samples = list(task.dataset)
    for values in ((0.0, 1.0), (INCORRECT, CORRECT)):
        try:
            weights = _weights(_figure(metric, declared.metric, samples, values), samples)
        except Exception:  # The metric needs more than a pass or a fail, such as the answer.
            continue
        if weights:
            by_id = {str(sample.id): weight for sample, weight in zip(samples, weights, strict=True)}
            return Headline(name=_name(metric), weights=by_id) if len(set(weights)) > 1 else None
    return Headline(name=_name(metric))


def main_metric(scorer: Scorer, declared: HeadlineMetric | None) -> str:
    return _name(metric) if (metric := _metric(scorer, declared or HeadlineMetric())) else ""


def _metric(scorer: Scorer, declared: HeadlineMetric) -> Any:
    # Metrics that are listed by key belong to scores that are dictionaries.
    metrics = [each for each in registry_info(scorer).metadata.get("metrics") or [] if callable(each)]
    return next((each for each in metrics if _name(each) == declared.metric), metrics[0] if metrics else None)


def _name(metric: Any) -> str:
    return registry_info(metric).name.rpartition("/")[2]


def _figure(metric: Any, key: str | None, samples: Sequence[Sample], values: tuple[Any, Any]) -> _Figure:
    outcomes = [
        [
            # A scorer often passes a case's weight on in its own metadata.
            SampleScore(score=Score(value=value, metadata=metadata), sample_id=sample.id, sample_metadata=metadata)
            for value in values
        ]
        for sample, metadata in ((sample, sample.metadata or {}) for sample in samples)
    ]

    def figure(passing: Sequence[bool]) -> float:
        scores = [both[passes] for both, passes in zip(outcomes, passing, strict=True)]
        value: Any = private.call_metric(metric, scores)
        if isinstance(value, Mapping):
            value = value.get(key or "", next(iter(value.values())))
        return float(value)

    return figure


def _weights(figure: _Figure, samples: Sequence[Sample]) -> list[float] | None:
    """Each case's weight, if the figure is a mean to which every case adds."""
    size, chance = len(samples), random.Random(0)
    none, span = figure([False] * size), figure([True] * size) - figure([False] * size)
    tries = [[chance.random() < (1 + turn) / (_TRIES + 1) for _ in samples] for turn in range(_TRIES)]
    tries += [[index == turn for index in range(size)] for turn in range(min(size, _TRIES))]

    def share(passing: Sequence[bool]) -> float:
        return (figure(passing) - none) / span

    def fits(weights: Sequence[float]) -> bool:
        sums = [sum(weight for weight, passes in zip(weights, each, strict=True) if passes) for each in tries]
        pairs = [(sum(weights), 1.0), *zip(sums, map(share, tries), strict=True)]
        return min(weights) > 0 and all(math.isclose(*pair, abs_tol=1e-6) for pair in pairs)

    if fits(equal := [1 / size] * size):
        return equal
    # Cases with the same metadata weigh the same, so one of each kind is tried.
    kinds = [json.dumps(sample.metadata, default=str, skipkeys=True) for sample in samples]
    examples = {kind: index for index, kind in enumerate(kinds)}
    if len(examples) * size > _MOST_SCORES:
        return None
    by_kind = {kind: share([index == example for index in range(size)]) for kind, example in examples.items()}
    weights = [by_kind[kind] for kind in kinds]
    return weights if fits(weights) else None

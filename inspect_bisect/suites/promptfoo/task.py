"""A promptfoo config as an Inspect task."""

import glob
import json
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import Model, get_model
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from ...change.scoring import CASE_SCORING, OUTPUT_SHAPING
from ...change.sources.promptfoo import only_provider
from ...runners.inspect.active import TASK_NOTE
from .assertions.table import all_assertions
from .code import js
from .config import Config
from .documents import as_list
from .matrix import Cell, Matrix, load_matrix
from .models.endpoints import Endpoint
from .models.outputs import SHAPING
from .models.providers import load_providers
from .problems import Problems
from .prompts.loading import load_prompts
from .running import grade, metric_name, respond
from .scoring import digest, scoring_digest
from .tests import shown_vars


def promptfoo_task(
    config: Path,
    prompt: str | None = None,
    provider: str | None = None,
    skip_unsupported: bool = False,
    base_url: str | None = None,
    embedding: str | None = None,
    provider_changes: dict[str, Any] | None = None,
) -> Task:
    """An Inspect task that runs a promptfoo config and gives promptfoo's verdicts.

    Inspect lets a task's own model win over the eval's. So the config's provider becomes the task's model only if the
    eval that is making this task has none. Pass the task to `eval()` by name, or make it inside another task.
    The arguments are those of the `inspect_bisect/promptfoo` task.
    """
    override = _eval_model()
    matrix = load_matrix(
        Config.load(config, provider_changes), prompt, provider, skip_unsupported, base_url, embedding, override
    )
    samples = [_sample(sample_id, cell) for sample_id, cell in matrix.cells.items()]
    note = f"Unsupported assertions skipped, and so not tested: {matrix.skipped}."
    return Task(
        dataset=MemoryDataset(samples, name=matrix.config.path.stem, location=str(matrix.config.path)),
        solver=_solver(matrix),
        scorer=_scorer(matrix),
        model=None if override else matrix.endpoints[0].model,
        config=matrix.endpoints[0].generate_config(),
        # As in promptfoo, an error is one bad row and the others go on.
        fail_on_error=False,
        metadata={
            "description": matrix.config.data.get("description"),
            "skipped_assertions": matrix.skipped,
            TASK_NOTE: note if matrix.skipped else None,
            CASE_SCORING: {
                name: scoring_digest(
                    cell.test, matrix.config.folder, [_output_settings(cell.endpoint), cell.prompt.settings]
                )
                for name, cell in matrix.cells.items()
            },
            OUTPUT_SHAPING: digest(_shaping(matrix), matrix.config.folder),
            "model_from_config": not override,
        },
    )


def prompt_sources(config: Path) -> dict[str, str]:
    """Each prompt's raw source by label: the inline string, or its file's whole text with any BOM and CRLF."""
    problems = Problems()
    prompts = load_prompts(Config.load(config), problems)
    problems.report()
    return {prompt.label: prompt.source for prompt in prompts}


def provider_labels(config: Path) -> list[str]:
    """The label of each provider, which is its id unless it has one."""
    return [provider.label for provider in load_providers(Config.load(config))]


def only_provider_id(config: Path) -> str | None:
    """The id of the config's provider, if it has just one and that is written out."""
    provider = only_provider(Config.load(config).data)
    return provider["id"] if provider else None


def _eval_model() -> Model | None:
    try:
        model = get_model()
    except ValueError:  # No eval is running, and the environment names no model.
        return None
    return None if str(model) == "none/none" else model


def _sample(sample_id: str, cell: Cell) -> Sample:
    test = cell.test
    metadata = json.loads(json.dumps(test["metadata"]))
    if test["description"]:
        metadata["description"] = js.text(test["description"])
    return Sample(input=shown_vars(test["vars"]), id=sample_id, metadata=metadata | cell.labels)


def _solver(matrix: Matrix) -> Solver:
    @solver
    def promptfoo_prompt() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            return await respond(state, matrix)

        return solve

    return promptfoo_prompt()


def _scorer(matrix: Matrix) -> Scorer:
    tests = [cell.test for cell in matrix.cells.values()]
    names = (metric_name(each, test, matrix.config) for test in tests for each in all_assertions(test))
    metrics = list(dict.fromkeys(filter(None, names)))

    # Inspect reads the keys as globs.
    @scorer(metrics={glob.escape(key): [mean(), stderr()] for key in ("pass", "score", *metrics)})
    def assertions(fingerprint: str) -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            return await grade(state, matrix, metrics)

        return score

    return assertions(_fingerprint(matrix))


def _fingerprint(matrix: Matrix) -> str:
    return digest([*(cell.test for cell in matrix.cells.values()), *_shaping(matrix)], matrix.config.folder)


def _shaping(matrix: Matrix) -> list[Any]:
    parts = [*map(_output_settings, matrix.endpoints), *(prompt.settings for prompt in matrix.prompts)]
    return [*parts, *as_list(matrix.config.data.get("extensions"))]


def _output_settings(endpoint: Endpoint) -> list[Any]:
    """What shapes an output and is not in the task's config. Stored digests hold the first four, written or not."""
    settings, names = endpoint.settings, [*endpoint.varying, *SHAPING]
    later = [settings[name] for name in names[3:] if name in settings]
    return [endpoint.provider.transform, *map(settings.get, names[:3]), *later]

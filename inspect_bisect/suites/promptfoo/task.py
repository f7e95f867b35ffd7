"""A promptfoo config as an Inspect task."""

import glob
import hashlib
import json
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import Model, get_model
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from ...evals.active import TASK_NOTE
from .assertions import all_assertions, metric_name
from .code import js
from .code.scripts import split_reference
from .config import Config
from .files.documents import is_file, map_strings
from .models.providers import load_providers
from .models.settings import PER_SAMPLE
from .problems import Problems
from .prompts.loading import load_prompts
from .running import grade, respond
from .suite import Row, Suite, load_suite


def promptfoo_task(
    config: Path,
    prompt: str | None = None,
    provider: str | None = None,
    skip_unsupported: bool = False,
    base_url: str | None = None,
) -> Task:
    """An Inspect task that runs a promptfoo config and gives promptfoo's verdicts.

    Inspect lets a task's own model win over the eval's. So the config's provider becomes the task's model only if the
    eval that is making this task has none. Pass the task to `eval()` by name, or make it inside another task.

    Args:
        config: The config file.
        prompt: The label of the only prompt to run. By default all run.
        provider: The label of the only provider to run. By default all run.
        skip_unsupported: Leave out the assertions that are not supported, instead of refusing the config.
        base_url: Another address for the config's providers.

    Raises:
        BisectError: The config cannot be read, or uses features that are not supported.
    """
    override = _eval_model()
    suite = load_suite(config, prompt, provider, skip_unsupported, base_url, override)
    samples = [_sample(sample_id, row, suite) for sample_id, row in suite.rows.items()]
    return Task(
        dataset=MemoryDataset(samples, name=suite.config.path.stem, location=str(suite.config.path)),
        solver=_solver(suite),
        scorer=_scorer(suite),
        model=None if override else suite.endpoints[0].model,
        config=suite.endpoints[0].generate_config(),
        # As in promptfoo, an error is one bad row and the others go on.
        fail_on_error=False,
        metadata={
            "description": suite.config.data.get("description"),
            "skipped_assertions": suite.skipped,
            TASK_NOTE: f"Unsupported assertions skipped, and so not tested: {suite.skipped}."
            if suite.skipped
            else None,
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


def _eval_model() -> Model | None:
    try:
        model = get_model()
    except ValueError:  # No eval is running, and the environment names no model.
        return None
    return None if str(model) == "none/none" else model


def _sample(sample_id: str, row: Row, suite: Suite) -> Sample:
    test = row.case.test
    metadata = json.loads(json.dumps(test["metadata"]))
    if test["description"]:
        metadata["description"] = js.text(test["description"])
    if len(suite.prompts) > 1:
        metadata["prompt"] = row.prompt.label
    if len(suite.endpoints) > 1:
        metadata["provider"] = row.endpoint.provider.label
    shown = "\n".join(f"{name}: {js.text_or_json(value)}" for name, value in test["vars"].items())
    return Sample(input=shown or "(no vars)", id=sample_id, metadata=metadata)


def _solver(suite: Suite) -> Solver:
    @solver
    def promptfoo_prompt() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            await respond(state, suite)
            return state

        return solve

    return promptfoo_prompt()


def _scorer(suite: Suite) -> Scorer:
    tests = [row.case.test for row in suite.rows.values()]
    names = (metric_name(each, test["vars"], suite.config) for test in tests for each in all_assertions(test))
    metrics = list(dict.fromkeys(filter(None, names)))

    # Inspect reads the keys as globs.
    @scorer(metrics={glob.escape(key): [mean(), stderr()] for key in ("pass", "score", *metrics)})
    def assertions(fingerprint: str) -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            return await grade(state, suite, metrics)

        return score

    return assertions(_fingerprint(suite))


def _fingerprint(suite: Suite) -> str:
    """A digest of all that decides a score apart from the prompt, with the files named there, so a change shows."""
    digest, folder = hashlib.sha256(), suite.config.folder
    parts: list[Any] = [row.case.test for row in suite.rows.values()]
    parts += [[each.provider.transform, *map(each.settings.get, PER_SAMPLE)] for each in suite.endpoints]
    parts += [prompt.settings for prompt in suite.prompts]
    strings: set[str] = set()
    map_strings(parts, strings.add)
    digest.update(json.dumps(parts).encode())
    for name in sorted(split_reference(value)[0] for value in strings if is_file(value)):
        if (folder / name).is_file():
            digest.update((folder / name).read_bytes())
    return digest.hexdigest()[:16]

"""Loads the user's task, and tells its cases and its scorer from any others."""

import copy
import inspect
import itertools
import json
import os
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from inspect_ai import Task, task_with
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample, HeadlineMetric
from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.scorer import Scorer
from inspect_ai.solver import SolverSpec
from inspect_ai.util import SandboxEnvironmentSpec, registry_info
from rich.text import Text

from ...change.scoring import CASE_SCORING
from ...change.variant import ModelChoice
from ...digests import digest, portable_digest
from ...draws.draw import encodable
from ...draws.runner import Case, Suite, slices_of
from ...errors import BisectError
from ...settings import DELIVERY_SETTINGS
from ..choice import EvalChoice, no_such_task
from . import private
from .active import TASK_NOTE
from .headline import headline_of, main_metric
from .references import names_in, references

_CONSTANTS = (str, int, float, tuple, list, dict, set, frozenset, re.Pattern)
# Inspect would wait and retry for ever. A rate limit passes in time, so only other failures have few retries.
_PATIENCE = GenerateConfig(max_retries=10, max_transient_retries=3, attempt_timeout=300)
_SHOWN_CHARACTERS = 2000


class LoadedEval(NamedTuple):
    """A task as a choice sets it up, with the names of its scorers. The main scorer is the first."""

    choice: EvalChoice
    task: Task
    scorers: list[str]
    unused_scorers: list[str]
    headline: HeadlineMetric | None
    scorer_state: str
    """What `scorer_state` gave before any sample ran."""
    scoring: "LoadedEval | None" = None
    """The eval whose scorers and default grader are used, if that is another."""

    @property
    def config(self) -> GenerateConfig:
        """The task's generation settings, with the choice's on top."""
        config = self.task.config.merge(GenerateConfig(**self.choice.model.generate))
        # A batch and a model on this machine may take any time, and Inspect cannot count a batch's failures apart.
        may_take_long = config.batch or loads_weights(self.choice.model.name)
        defaults = GenerateConfig(max_retries=5) if may_take_long else _PATIENCE
        if config.max_retries is not None:
            defaults = defaults.model_copy(update={"max_transient_retries": None})
        unset = dict.fromkeys(GenerateConfig.model_fields.keys() & self.choice.unset)
        return defaults.merge(config).model_copy(update=unset)

    @property
    def grading_state(self) -> str:
        """A digest of the scorers, and of the task's own models and settings, which they may grade with."""
        return digest([self.scorer_state, references([self.task.model, self.task.model_roles, self.task.config])])

    @property
    def has_sandbox(self) -> bool:
        return bool(self.task.sandbox or any(sample.sandbox for sample in self.task.dataset))

    def scored_as(self, other: "LoadedEval", models_only: bool = False) -> "LoadedEval":
        """This eval with another's scoring. Cases that hold their own assertions keep their task's scorer."""
        if CASE_SCORING in (self.task.metadata or {}):
            return self
        if models_only or other.scorer_state == self.scorer_state:  # Only its own see what its tools have done.
            task = task_with(copy.copy(other.task), scorer=self.task.scorer)
            other = other._replace(task=task, scorer_state=self.scorer_state)
        return self._replace(scoring=other)


def scorer_state(task: Task) -> str:
    """A digest of the scorers, with all the code and data that they use. It is empty if the cases hold those."""
    is_in_cases = CASE_SCORING in (task.metadata or {})
    return "" if is_in_cases else portable_digest(references(task.scorer), private.task_run_dir(task))


def loads_weights(model: str | None) -> bool:
    """Whether each process would hold a copy of the model."""
    return (model or "").partition("/")[0] in {"hf", "vllm", "vllm-completions", "sglang", "transformer_lens", "nnterp"}


def load_task(spec: str, args: dict[str, Any]) -> Task:
    """Load one task, and give its samples ids that do not depend on a shuffle."""
    state = random.getstate()
    random.seed(0)  # An unseeded shuffle must pick the same cases in a resumed run.
    try:
        with explained(f"The task {spec} did not load"):
            private.ensure_entry_points()
            tasks = private.load_tasks([spec], args)
    finally:
        random.setstate(state)
    if not tasks:
        raise no_such_task(spec)
    if len(tasks) > 1:
        names = ", ".join(f"{spec}@{task.name}" for task in tasks)
        raise BisectError(f"{spec} holds several tasks. Choose one: {names}.")
    (task,) = tasks
    samples = sorted(task.dataset, key=content_digest) if task.dataset.shuffled else list(task.dataset)
    for number, sample in enumerate(samples, 1):
        sample.id = number if sample.id is None else sample.id
    if task.sample_source or len({sample.id for sample in samples}) != len(samples):
        raise BisectError(f"The task {spec} needs a fixed dataset in which no two samples have the same id.")
    return task


def load_eval(choice: EvalChoice) -> LoadedEval:
    """Load the task as `inspect eval` would, with only the chosen scorers."""
    private.init_dotenv()
    # A task may ask for its model or its grader while it is being built.
    private.init_active_model(open_model(choice.model), GenerateConfig())
    private.init_model_roles(open_roles(choice.roles))
    task = load_task(choice.task, choice.task_args)
    with explained("An option of `inspect eval` cannot be used"):
        _replace_parts(task, choice.options)
    scorers = _scorers_by_name(task)
    chosen = _choose_scorers(list(scorers), choice)
    headline = task.headline_metric
    task.scorer, task.headline_metric = [scorers[name] for name in chosen], None
    unused = [name for name in scorers if name not in chosen]
    return LoadedEval(choice, task, chosen, unused, headline, scorer_state(task))


def _replace_parts(task: Task, options: dict[str, Any]) -> None:
    if name := options.get("solver"):
        arguments = options.get("solver_args", {})
        task_with(task, solver=private.solver_from_spec(SolverSpec(name, arguments, arguments)))
    if sandbox := options.get("sandbox"):
        task.sandbox = private.resolve_task_sandbox(task, SandboxEnvironmentSpec(*sandbox.split(":", 1)))
    task_with(task, **{name: options[name] for name in ("approval", "review") if name in options})


def open_model(choice: ModelChoice) -> Model:
    name = choice.name or os.environ.get("INSPECT_EVAL_MODEL") or "none"
    with explained(f"The model {name} cannot be used"):
        return get_model(name, base_url=choice.base_url, **choice.args)


def open_roles(roles: dict[str, Any]) -> Any:
    if not roles:
        return {}
    with explained("A model role cannot be used"):
        parsed = private.parse_model_role_cli_args(tuple(f"{role}={json.dumps(spec)}" for role, spec in roles.items()))
        return Task(model_roles=parsed).model_roles  # A task turns each name into a model that knows its role.


def model_of(task: Task, choice: EvalChoice) -> Model:
    model = (
        task.model if task.model and not (choice.compares_models and choice.model.name) else open_model(choice.model)
    )
    if str(model).startswith("none/"):
        raise BisectError("No model was named. Pass --model PROVIDER/MODEL, or set INSPECT_EVAL_MODEL.")
    return model


def describe(loaded: LoadedEval) -> Suite:
    choice, task, scorers, unused_scorers, headline, *_ = loaded
    assert task.scorer
    steps, settings = (
        [_definition(step) for step in steps_of(task)],
        task.config.model_dump(mode="json", exclude_none=True),
    )
    shaping = {name: value for name, value in settings.items() if name not in DELIVERY_SETTINGS}
    folder = private.task_run_dir(task)
    judges = scorer_definitions(task)
    by_content = sorted(task.dataset, key=content_digest) if task.dataset.shuffled else []
    return Suite(
        name=task.name,
        cases=[case_of(sample) for sample in task.dataset],
        location=task.dataset.location,
        shuffled=task.dataset.shuffled,
        renumbered=len(by_content) > 1 and all(sample.id == number for number, sample in enumerate(by_content, 1)),
        scorers=scorers,
        unused_scorers=unused_scorers,
        scorer_digest=digest(judges[0]),
        portable_scorer_digests=[portable_digest(judge, folder) for judge in judges],
        solver_digests=[portable_digest([steps, shaping], folder), digest([steps, shaping]), digest([steps, settings])],
        model=str(model_of(task, choice)),
        metrics={name: main_metric(scorer, headline) for name, scorer in zip(scorers, task.scorer, strict=True)},
        headline=headline_of(task, headline),
        note=(task.metadata or {}).get(TASK_NOTE),
        scoring=(task.metadata or {}).get(CASE_SCORING),
    )


def scorer_definitions(task: Task) -> list[Any]:
    return [_definition(scorer, files_in=private.task_run_dir(task)) for scorer in task.scorer or []]


def steps_of(task: Task) -> list[Any]:
    return list(private.resolve_plan(task, None).steps)


def registered_name(step: object) -> str | None:
    """The name of a solver or scorer in Inspect's registry, if it is there."""
    with suppress(ValueError):
        return registry_info(step).name
    return None


def input_text(sample: Sample | EvalSample) -> str:
    return sample.input if isinstance(sample.input, str) else "\n\n".join(message.text for message in sample.input)


def content_digest(sample: Sample | EvalSample) -> str:
    """Names what a sample asks, however its choices were shuffled."""
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    lettered = {chr(ord("A") + index): choice for index, choice in enumerate(sample.choices or [])}
    return digest([input_text(sample), sorted(lettered.get(t, t) for t in targets), sorted(lettered.values())])


@contextmanager
def explained(what: str) -> Iterator[None]:
    """Turn whatever the user's code or Inspect raises into a message."""
    try:
        yield
    except BisectError:
        raise
    except Exception as error:
        raise BisectError(f"{what}. {_plain(error)}") from error


def _plain(error: Exception) -> str:
    if type(error).__name__ == "PrerequisiteError":  # The class is private to Inspect.
        return Text.from_markup(str(getattr(error, "message", error))).plain.removeprefix("ERROR: ")
    return f"{type(error).__name__}: {error}"


def _scorers_by_name(task: Task) -> dict[str, Scorer]:
    """The scorers under the names that a log has for them: `match`, and `match1` for a second one."""
    scorers: dict[str, Scorer] = {}
    for scorer in task.scorer or []:
        base = registry_info(scorer).name.split("/", 1)[-1]
        names = (f"{base}{number or ''}" for number in itertools.count())
        scorers[next(name for name in names if name not in scorers)] = scorer
    if not scorers:
        raise BisectError(f"The task {task.name} has no scorer. Add one, so that there is a score to compare.")
    return scorers


def _choose_scorers(names: list[str], choice: EvalChoice) -> list[str]:
    main = choice.scorer or (names[0] if choice.all_scorers or choice.any_scorer or len(names) == 1 else "")
    chosen = list(dict.fromkeys([main, *(names if choice.all_scorers else choice.other_scorers)]))
    for name in (name for name in chosen if name not in names):
        if choice.is_scored_elsewhere:
            return names
        problem = f"no scorer {name!r}" if name else "several scorers"
        raise BisectError(f"The task has {problem}. Choose one with --scorer: {', '.join(names)}.")
    return chosen


def case_of(sample: Sample | EvalSample) -> Case:
    assert sample.id is not None
    metadata = sample.metadata or {}
    return Case(
        id=sample.id,
        content=content_digest(sample),
        details=digest(metadata),
        input=encodable(input_text(sample)[:_SHOWN_CHARACTERS]),
        target=encodable(sample.target if isinstance(sample.target, str) else ", ".join(sample.target)),
        slices=slices_of(metadata),
    )


def _definition(step: Any, files_in: str | None = None) -> Any:
    """A solver's or scorer's name, arguments and code. With `files_in`, an argument's file counts by content."""
    if not registered_name(step):
        return _code(step, set())
    arguments = dict(private.registry_params(step))
    for name, value in arguments.items():
        # The same judge must look the same in any clone or scratch tree, and an edited one must not.
        if files_in and isinstance(value, str) and (file := _file_named(value, files_in)):
            arguments[name] = [file.read_text(encoding="utf-8", errors="replace"), value.rpartition(file.name)[2]]
    return [registry_info(step).name, arguments, _code(step, set())]


def _file_named(argument: str, folder: str) -> Path | None:
    """The file of `FILE` or `FILE@name`. `Path.is_file` would raise on a text too long to be a name."""
    paths = (Path(folder, name) for name in (argument, argument.rpartition("@")[0]))
    return next(filter(os.path.isfile, paths), None)


def _code(function: Any, seen: set[Any]) -> list[Any]:
    """A user's function with the helpers and constants of its module that it uses. A library's is left out."""
    function = inspect.unwrap(function)
    if not inspect.isfunction(function) or function in seen or _is_library(function):
        return []
    seen.add(function)
    used = [function.__globals__.get(name) for name in sorted(names_in(function.__code__))]
    used += inspect.getclosurevars(function).nonlocals.values()
    constants = [value for value in used if isinstance(value, _CONSTANTS)]
    return [inspect.getsource(function), constants, [_code(value, seen) for value in used if callable(value)]]


def _is_library(function: Any) -> bool:
    file = Path(function.__code__.co_filename)
    return "site-packages" in file.parts or not file.is_file() or function.__module__.startswith("inspect_bisect.")

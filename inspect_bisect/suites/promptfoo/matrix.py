"""Everything that one run needs: each test under each chosen prompt and provider."""

import re
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, TypeVar

from inspect_ai.model import Model, get_model

from ...errors import BisectError
from .config import Config
from .documents import Placed
from .hooks import Hooks
from .labels import picks
from .models.endpoints import Endpoint
from .models.graders import Graders
from .models.providers import Provider, load_providers
from .own_code import require_own_code
from .preflight import check_config, check_prompts, check_tests
from .problems import Problems
from .prompts.loading import PromptEntry, load_prompts
from .tests import load_tests

Labelled = TypeVar("Labelled", PromptEntry, Provider)


class Cell(NamedTuple):
    """What one sample runs. `labels` names its prompt and its provider, each only if there are several."""

    test: Placed
    prompt: PromptEntry
    endpoint: Endpoint
    labels: dict[str, str]


@dataclass(frozen=True)
class Matrix:
    """A config that has been checked and is ready to run.

    Attributes:
        cells: By sample id.
        endpoints: The first one's model is the task's.
        skipped: How many assertions were left out as unsupported.
    """

    config: Config
    cells: dict[str, Cell]
    prompts: list[PromptEntry]
    endpoints: list[Endpoint]
    graders: Graders
    skipped: int
    hooks: Hooks | None


def load_matrix(
    config: Config,
    prompt: str | None,
    provider: str | None,
    may_skip: bool,
    base_url: str | None,
    embedding: str | None,
    model: Model | None,
) -> Matrix:
    """Read a config, warn of its mistakes, and refuse at once whatever we cannot run."""
    problems = Problems()
    check_config(config, problems)
    prompts = _chosen(load_prompts(config, problems), prompt, "prompt")
    if config.is_results:
        require_own_code(config, prompts)
    providers = [each.at(base_url) for each in _chosen(load_providers(config), provider, "provider")]
    endpoints = _endpoints(config, providers, model, problems)
    graders = Graders(config, endpoints[0].model, embedding)
    check_prompts(prompts, endpoints, config, problems)
    used = re.findall(r"\{\{-?\s*(\w+)", "".join(each.source for each in prompts))
    about = {
        "description": config.data.get("description"),
        "prompts": [{"raw": each.source, "label": each.label} for each in prompts],
        "providers": [{"id": each.id, "label": each.label} for each in providers],
    }
    tests, hooks = load_tests(replace(config, prompt_vars=frozenset(used)), problems, about)
    tests, skipped = check_tests(tests, endpoints, graders, may_skip, problems)
    given = {name for test in tests.values() for name in test["vars"]}
    for name in sorted(set(used) - given):
        if near := [other for other in given if other.lower() == name.lower()]:
            problems.warn(config.path.name, f"The prompt's {name} stays empty, since the tests call it {near[0]}.")
    for name in filter(re.compile(r"_?expected\d*", re.I).fullmatch, sorted(given - set(used))):
        if not re.search(f"{name}|file://", str([test["assert"] for test in tests.values()])):
            problems.warn(config.path.name, f"No assertion uses {name}. A column of assertions is named __expected.")
    problems.report()
    cells = {}
    for (name, test), endpoint, entry in product(tests.items(), endpoints, prompts):
        labels = {"prompt": entry.label} if len(prompts) > 1 else {}
        labels |= {"provider": endpoint.provider.label} if len(endpoints) > 1 else {}
        if _is_picked(test, entry, endpoint.provider):
            cells["/".join([name, *labels.values()])] = Cell(test, entry, endpoint, labels)
    if not cells:
        raise BisectError(
            f"{config.path} has no test to run. Check its `tests`, and any `prompts` or `providers` that they name."
        )
    return Matrix(config, cells, prompts, endpoints, graders, skipped, hooks)


def _chosen(items: list[Labelled], label: str | None, kind: str) -> list[Labelled]:
    if label is None:
        return items
    # `-T` turns a label such as 2 into a number.
    chosen = [item for item in items if item.label == str(label)] or [item for item in items if label in item.aliases]
    if not chosen:
        labels = ", ".join(each.label for each in items)
        raise BisectError(f"No {kind} has the label {label!r}. The labels are: {labels}.")
    return chosen


def _endpoints(config: Config, providers: list[Provider], model: Model | None, problems: Problems) -> list[Endpoint]:
    if model:
        if len(providers) > 1:
            problems.warn(config.path.name, f"{model} replaces all providers and takes the first one's settings.")
        return [
            Endpoint(providers[0] if providers else Provider("", str(model), config.path.name, env=config.env), model)
        ]
    if not providers:
        raise BisectError(f"{config.path} has no providers. Add one, or name a model with --model.")
    # The stand-in lets the other checks go on, so that every refusal is reported together.
    endpoints = [Endpoint(provider, get_model("none")) for provider in providers]
    for number, provider in enumerate(providers):
        with problems.at(provider.place):
            endpoints[number] = Endpoint(provider, provider.connect(config))
    return endpoints


def _is_picked(test: Placed, prompt: PromptEntry, provider: Provider) -> bool:
    wants_prompt = all(picks(each, (prompt.label, *prompt.aliases)) for each in (test.get("prompts"), provider.prompts))
    return wants_prompt and picks(test.get("providers"), (provider.label, *provider.aliases))

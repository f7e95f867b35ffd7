"""Everything that one run needs: each case under each chosen prompt and provider."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from inspect_ai.model import Model, get_model

from ...errors import BisectError
from .assertions import Graders
from .cases import Case, load_cases
from .config import Config
from .labels import picks
from .models.endpoints import Endpoint
from .models.providers import Provider, load_providers
from .preflight import check_config, check_prompts, check_tests
from .problems import Problems
from .prompts.loading import Prompt, load_prompts

Labelled = TypeVar("Labelled", Prompt, Provider)


@dataclass(frozen=True)
class Row:
    """What one sample runs."""

    case: Case
    prompt: Prompt
    endpoint: Endpoint


@dataclass(frozen=True)
class Suite:
    """A config that has been checked and is ready to run.

    Attributes:
        rows: By sample id.
        endpoints: The first one's model is the task's.
        skipped: How many assertions were left out as unsupported.
    """

    config: Config
    rows: dict[str, Row]
    prompts: list[Prompt]
    endpoints: list[Endpoint]
    graders: Graders
    skipped: int


def load_suite(
    path: Path,
    prompt: str | None,
    provider: str | None,
    skip_unsupported: bool,
    base_url: str | None,
    model: Model | None,
) -> Suite:
    """Read a config, warn of its mistakes, and refuse at once whatever we cannot run."""
    config, problems = Config.load(path), Problems()
    check_config(config, problems)
    prompts = _chosen(load_prompts(config, problems), prompt, "prompt")
    providers = [each.at(base_url) for each in _chosen(load_providers(config), provider, "provider")]
    endpoints = _endpoints(config, providers, model, problems)
    graders = Graders(config, endpoints[0].model)
    check_prompts(prompts, endpoints, config, problems)
    cases, skipped = check_tests(load_cases(config, problems), endpoints, graders, skip_unsupported, problems)
    problems.report()
    rows = {}
    for case in cases:
        for endpoint in endpoints:
            for each in prompts:
                if _is_picked(row := Row(case, each, endpoint)):
                    labels = [each.label] * (len(prompts) > 1) + [endpoint.provider.label] * (len(endpoints) > 1)
                    rows["/".join([case.id, *labels])] = row
    if not rows:
        raise BisectError(f"{path} has no test to run. Check its `tests`, and any `prompts` or `providers` they name.")
    return Suite(config, rows, prompts, endpoints, graders, skipped)


def _chosen(items: list[Labelled], label: str | None, kind: str) -> list[Labelled]:
    if label is None:
        return items
    # `-T` turns a label such as 2 into a number.
    chosen = [item for item in items if item.label == str(label)] or [item for item in items if label in item.aliases]
    if not chosen:
        raise BisectError(
            f"No {kind} has the label {label!r}. The labels are: {', '.join(each.label for each in items)}."
        )
    return chosen


def _endpoints(config: Config, providers: list[Provider], model: Model | None, problems: Problems) -> list[Endpoint]:
    if model:
        if len(providers) > 1:
            problems.warn(
                config.path.name, f"{model} replaces all providers, with the settings of {providers[0].label}."
            )
        return [Endpoint(providers[0] if providers else Provider("", str(model), config.path.name), model)]
    if not providers:
        raise BisectError(f"{config.path} has no providers. Add one, or name a model with --model.")
    endpoints = []
    for provider in providers:
        # The stand-in lets the other checks go on, so that every refusal is reported together.
        endpoint = Endpoint(provider, get_model("none"))
        with problems.at(provider.place):
            endpoint = Endpoint(provider, provider.connect(config))
        endpoints.append(endpoint)
    return endpoints


def _is_picked(row: Row) -> bool:
    provider, prompt_names = row.endpoint.provider, (row.prompt.label, *row.prompt.aliases)
    return (
        picks(row.case.test.get("prompts"), prompt_names)
        and picks(provider.prompts, prompt_names)
        and picks(row.case.test.get("providers"), (provider.label, *provider.aliases))
    )

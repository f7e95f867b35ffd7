"""Look over a config before the first model call."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...errors import BisectError
from .assertions import Answer, Graders, vet
from .cases import Case
from .code import js
from .code.scripts import Script, is_script
from .config import Config, mapping
from .files.documents import FILE, Placed, as_list, is_file, map_strings, matching, place_of
from .files.references import inline_files
from .models import settings as translate
from .models.chat import chat_messages
from .models.endpoints import Endpoint
from .models.providers import ECHO
from .problems import Problems, Unsupported
from .prompts.loading import Prompt
from .prompts.rendering import is_template_var, reading
from .prompts.variables import read_var

_SKIP_HINT = "-T skip_unsupported=true skips it."
# Those of `commandLineOptions` that choose what is run or how it is judged.
_DECIDING_OPTIONS = re.compile(
    r"filter.*|prompt(s|Prefix|Suffix)|providers|tests|vars?|assertions|modelOutputs|envPath"
)


def check_config(config: Config, problems: Problems) -> None:
    """Note the top-level features that we lack."""
    for key in ("extensions", "redteam"):
        if config.data.get(key):
            problems.refuse(place_of(config.data[key], config.path.name), f"`{key}` is not supported.")
    options = mapping(config.data, "commandLineOptions", config.path.name)
    for name in filter(_DECIDING_OPTIONS.fullmatch, options):
        problems.warn(place_of(options, config.path.name), f"`commandLineOptions.{name}` is not applied.")
    if config.data.get("derivedMetrics"):
        problems.warn(config.path.name, "`derivedMetrics` are not computed. Verdicts and scores are unaffected.")


def check_prompts(prompts: list[Prompt], endpoints: list[Endpoint], config: Config, problems: Problems) -> None:
    """Note what is wrong with the templates, and with the settings of prompts and providers."""
    for endpoint in endpoints:
        with problems.at(endpoint.provider.place):
            _check_settings(endpoint.settings, endpoint, endpoint.provider.place, problems)
        _require_files(endpoint.provider.transform, endpoint.provider.place, config, problems)
    for prompt in prompts:
        with problems.at(prompt.place):
            _check_settings(inline_files(prompt.settings, config.folder), endpoints[0], prompt.place, problems)
        if prompt.script:
            continue
        template = prompt.loaded_template(config.folder)
        with problems.at(prompt.place):
            if reading(template, config.templates) == "text with an unclosed tag":
                problems.warn(
                    prompt.place, "A tag is not closed on its line, so none of the prompt's vars is filled in."
                )
            if "_conversation" in template:
                raise Unsupported("The _conversation variable is not supported, as tests run independently.")
            if any(str(each.model) != ECHO for each in endpoints) and '"role":"{' not in template.replace(" ", ""):
                chat_messages(js.parse(template))


def _check_settings(settings: dict[str, Any], endpoint: Endpoint, place: str, problems: Problems) -> None:
    translate.generate_config(settings, str(endpoint.model))
    translate.tools(settings)
    translate.tool_choice(settings)
    if unsent := translate.unsent_keywords(settings):
        problems.warn(place, f"Inspect does not send these schema keywords to the model: {', '.join(sorted(unsent))}.")


def check_tests(
    cases: list[Case], endpoints: list[Endpoint], graders: Graders, skip_unsupported: bool, problems: Problems
) -> tuple[list[Case], int]:
    """Note what is wrong with the tests. Returns the cases to run, and how many assertions were skipped."""
    config, kept = graders.config, []
    cost = 0 if all(endpoint.has_prices for endpoint in endpoints) else None
    sifter = _Sifter(problems, skip_unsupported)
    for case in cases:
        _check_test(case.test, endpoints[0], config, problems)
        blank = Answer("{}", "", case.test["vars"], case.test, config, graders, cost=cost)
        assertions = list(sifter.supported(case.test["assert"], blank))
        # With all of its assertions gone, a test would pass for nothing.
        if assertions or not case.test["assert"]:
            kept.append(replace(case, test=Placed(case.test.place, (case.test | {"assert": assertions}).items())))
    if sifter.skipped:
        emptied = len(cases) - len(kept)
        also = f", and {emptied} of {len(cases)} tests that had no other" if emptied else ""
        problems.warn(
            config.path.name, f"Skipped {sifter.skipped} unsupported assertion{'s' * (sifter.skipped > 1)}{also}."
        )
    return kept, sifter.skipped


def _check_test(test: Placed, endpoint: Endpoint, config: Config, problems: Problems) -> None:
    options = test["options"]
    for key in ("provider", "assertScoringFunction"):
        if test.get(key):
            problems.refuse(test.place, f"A test's `{key}` is not supported.")
    if options.get("storeOutputAs"):
        problems.refuse(test.place, "`storeOutputAs` is not supported, as tests run independently.")
    _require_files(options.get("transform") or options.get("postprocess"), test.place, config, problems)
    with problems.at(test.place):
        overrides = {name: value for name, value in options.items() if name in translate.REQUEST_SETTINGS}
        _check_settings(inline_files(overrides, config.folder), endpoint, test.place, problems)
        map_strings([options["prefix"], options["suffix"]], config.templates.check)
    for value in test["vars"].values():
        if not _require_files(value, test.place, config, problems):
            continue
        with problems.at(test.place):
            if is_file(value) and not is_script(value):
                value = read_var(config.folder / value.removeprefix(FILE), swap=False)
            if is_template_var(value, test["vars"]):
                config.templates.check(value)


def _require_files(references: Any, place: str, config: Config, problems: Problems) -> bool:
    """Refuse to run without the files that are named. Returns whether they are all there."""
    try:
        for reference in filter(is_file, as_list(references)):
            (Script.find if is_script(reference) else matching)(reference, config.folder)
    except BisectError as error:
        problems.refuse(place, str(error))
        return False
    return True


@dataclass
class _Sifter:
    """Vets assertions, and counts the unsupported ones if it may skip them."""

    problems: Problems
    may_skip: bool
    skipped: int = 0

    def supported(self, assertions: list[Placed], blank: Answer) -> Iterator[Placed]:
        for assertion in assertions:
            if assertion["type"] != "assert-set":
                if self._is_supported(assertion, blank):
                    yield assertion
            elif (members := list(self.supported(assertion["assert"], blank))) or not assertion["assert"]:
                yield Placed(assertion.place, (assertion | {"assert": members}).items())

    def _is_supported(self, assertion: Placed, blank: Answer) -> bool:
        files = [*as_list(assertion.get("value")), assertion.get("transform"), assertion.get("rubricPrompt")]
        if not _require_files(files, assertion.place, blank.config, self.problems):
            return True
        with self.problems.at(assertion.place):
            try:
                vet(assertion, blank, self.problems)
            except Unsupported as error:
                if not self.may_skip:
                    raise Unsupported(f"{error} {_SKIP_HINT}") from None
                self.problems.warn(assertion.place, f"{error} It is skipped.")
                self.skipped += 1
                return False
        return True

"""Look over a config before the first model call."""

import re
from typing import Any

from inspect_ai.model import ModelUsage, model_roles

from ...errors import BisectError
from .assertions.given import CellAttempt
from .assertions.graded import grading_template
from .assertions.judge import prepare
from .assertions.table import GRADED, PLAIN, SIMILAR, WITH_RUBRIC, base_type
from .code import js
from .code.scripts import Script, is_script
from .config import Config, mapping
from .documents import FILE, Placed, as_list, is_file, map_strings, matching, place_of
from .models.endpoints import Endpoint
from .models.graders import ROLE, Graders
from .models.messages import chat_messages
from .models.providers import ECHO
from .models.translation import COMMON
from .problems import Problems, Refused, Unsupported
from .prompts.loading import PromptEntry
from .prompts.rendering import is_template_var, reading
from .prompts.variables import read_var
from .references import inline_files

# Those of `commandLineOptions` that choose what is run or how it is judged.
_DECIDING_OPTIONS = re.compile(
    r"filter.*|prompt(s|Prefix|Suffix)|providers|tests|vars?|assertions|modelOutputs|envPath"
)


def check_config(config: Config, problems: Problems) -> None:
    """Note the top-level features that we lack."""
    if redteam := config.data.get("redteam"):
        problems.refuse(place_of(redteam, config.path.name), Unsupported("`redteam` is not supported."))
    options = mapping(config.data, "commandLineOptions", config.path.name)
    for name in filter(_DECIDING_OPTIONS.fullmatch, options):
        problems.warn(place_of(options, config.path.name), f"`commandLineOptions.{name}` is not applied.")
    if config.data.get("derivedMetrics"):
        problems.warn(config.path.name, "`derivedMetrics` are not computed. Verdicts and scores are unaffected.")


def check_prompts(prompts: list[PromptEntry], endpoints: list[Endpoint], config: Config, problems: Problems) -> None:
    """Note what is wrong with the templates, and with the settings of prompts and providers."""
    for endpoint in endpoints:
        with problems.at(endpoint.provider.place):
            _check_settings({}, endpoint, endpoint.provider.place, problems)
        _require_files(endpoint.provider.transform, endpoint.provider.place, config, problems)
    for prompt in prompts:
        for endpoint in endpoints if prompt.settings and not prompt.script else []:
            with problems.at(prompt.place):
                _check_settings(inline_files(prompt.settings, config.folder), endpoint, prompt.place, problems)
        if prompt.script:
            continue
        template = prompt.template(config.folder)
        with problems.at(prompt.place):
            if reading(template, config.templates) == "text with an unclosed tag":
                problems.warn(
                    prompt.place, "A tag is not closed on its line, so none of the prompt's vars is filled in."
                )
            if "_conversation" in template:
                raise Unsupported("The _conversation variable is not supported, as tests run independently.")
            if any(str(each.model) != ECHO for each in endpoints) and '"role":"{' not in template.replace(" ", ""):
                chat_messages(js.parse(template))


def _check_settings(overrides: dict[str, Any], endpoint: Endpoint, place: str, problems: Problems) -> None:
    request = endpoint.translate(endpoint.settings | overrides)
    # An effort that names a var has no value yet.
    if "{{" in str(request.config.get("reasoning_effort")):
        request.config["reasoning_effort"] = None
    request.generate_config()
    if ignored := ", ".join(sorted(request.left.keys() & COMMON)):
        problems.warn(place, f"promptfoo does not send these settings to {endpoint.model}, so nor do we: {ignored}.")
    if unsent := ", ".join(sorted(request.unsent)):
        problems.warn(place, f"Inspect does not send these schema keywords to the model: {unsent}.")


def check_tests(
    tests: dict[str, Placed], endpoints: list[Endpoint], graders: Graders, may_skip: bool, problems: Problems
) -> tuple[dict[str, Placed], int]:
    """Note what is wrong with the tests. Returns those to run, and how many assertions were skipped."""
    config, kept, skipped = graders.config, {}, list[Placed]()
    has_prices = all(each.cost(ModelUsage()) is not None for each in endpoints)
    response = {"output": "{}", "finishReason": None, "cost": 0 if has_prices else None}
    for name, test in tests.items():
        _check_test(test, endpoints[0], config, problems)
        blank = CellAttempt(response, "", test["vars"], test, config, graders)
        if (supported := _supported(test, blank, skipped if may_skip else None, problems)) is not None:
            kept[name] = supported
    if skipped:
        also = f", and {len(tests) - len(kept)} of {len(tests)} tests that had no other" * (len(kept) < len(tests))
        problems.warn(
            config.path.name, f"Skipped {len(skipped)} unsupported assertion{'s' * (len(skipped) > 1)}{also}."
        )
    return kept, len(skipped)


def _check_test(test: Placed, endpoint: Endpoint, config: Config, problems: Problems) -> None:
    options = test["options"]
    if test.get("provider"):
        problems.refuse(test.place, Unsupported("A test's own `provider` is not supported."))
    _require_files(test.get("assertScoringFunction"), test.place, config, problems)
    if options.get("storeOutputAs"):
        problems.refuse(test.place, Unsupported("`storeOutputAs` is not supported, as tests run independently."))
    _require_files(options.get("transform") or options.get("postprocess"), test.place, config, problems)
    with problems.at(test.place):
        if overrides := endpoint.overrides(options, config.folder):
            _check_settings(overrides, endpoint, test.place, problems)
        map_strings([options["prefix"], options["suffix"]], config.templates.check)
    for value in test["vars"].values():
        if not _require_files(value, test.place, config, problems):
            continue
        with problems.at(test.place):
            if is_file(value) and not is_script(value):
                value = read_var(config.folder / value.removeprefix(FILE))
            if is_template_var(value, test["vars"]):
                config.templates.check(value)


def _require_files(references: Any, place: str, config: Config, problems: Problems) -> bool:
    """Refuse to run without the files that are named. Returns whether they are all there."""
    try:
        for reference in filter(is_file, as_list(references)):
            (Script.find if is_script(reference) else matching)(reference, config.folder)
    except BisectError as error:
        problems.refuse(place, error)
        return False
    return True


def _supported(node: Placed, blank: CellAttempt, skipped: list[Placed] | None, problems: Problems) -> Placed | None:
    """A test, set or assertion without what we lack. That goes into `skipped` or, with no such list, is refused."""
    if node is blank.test or node["type"] == "assert-set":
        members = [kept for each in node["assert"] if (kept := _supported(each, blank, skipped, problems))]
        # With all of its assertions gone, it would pass for nothing.
        return node.having({"assert": members}) if members or not node["assert"] else None
    files = [*as_list(node.get("value")), node.get("transform"), node.get("rubricPrompt")]
    with problems.at(node.place):
        try:
            if _require_files(files, node.place, blank.config, problems):
                _try_assertion(node, blank, problems)
        except Refused as error:
            if skipped is None:
                raise type(error)(f"{error} To run without it, give -T skip_unsupported=true.") from None
            problems.warn(node.place, f"{error} It is skipped.")
            skipped.append(node)
            return None
    return node


def _try_assertion(assertion: Placed, blank: CellAttempt, problems: Problems) -> None:
    """Raise what an assertion would raise whatever the output is. No model is called and no user's code is run."""
    kind = base_type(assertion["type"])
    if kind == "cost" and blank.response["cost"] is None:
        raise Unsupported("The assertion type cost needs prices. Give the provider an inputCost and an outputCost.")
    if kind in (*SIMILAR, "answer-relevance", "moderation"):
        blank.graders.tool(assertion, blank.test, "moderation" if kind == "moderation" else "embedding")
    if kind == "conversation-relevance" and blank.variables.get("_conversation"):
        problems.warn(assertion.place, "The `_conversation` var is graded, and not the output, as in promptfoo.")
    if kind in GRADED:
        if kind not in WITH_RUBRIC and grading_template(assertion, blank.test, blank.config):
            raise Unsupported(f"A rubricPrompt for {kind} is not supported.")
        grader = blank.graders.find(assertion, blank.test)
        grader.generate_config()
        map_strings(grading_template(assertion, blank.test, blank.config), blank.config.templates.check)
        if ROLE not in model_roles() and not blank.graders.written(assertion, blank.test):
            problems.warn(blank.config.path.name, f"{grader.model} will grade itself. See --model-role {ROLE}=MODEL.")
    values = [value for value in as_list(assertion.get("value")) if isinstance(value, str)]
    if any(is_file(value) and is_script(value) for value in values):
        return
    given = prepare(assertion | {"transform": None}, blank)
    # A value may be made from a var that is not loaded yet.
    waits = any("{" in value for value in values) and any(map(is_file, blank.variables.values()))
    if kind in PLAIN and not waits and (grade := PLAIN[kind](given)).undecided:
        problems.warn(assertion.place, f"{grade.reason} The assertion will always fail.")

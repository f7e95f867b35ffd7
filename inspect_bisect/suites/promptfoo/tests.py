"""Turn a config's tests, scenarios and defaults into a flat list of tests."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from ...errors import BisectError
from ...text_files import read_text
from ..tables import read_rows
from .code import js
from .code.scripts import Script, is_script, transform
from .config import Config, mapping
from .csv_tests import row_as_test, special_column
from .documents import (
    DATA_SUFFIXES,
    FILE,
    Placed,
    UnquotedDate,
    as_list,
    is_file,
    map_strings,
    matching,
    parse_json,
    place_of,
    read_data,
)
from .hooks import Hooks
from .problems import Problems, Unsupported
from .references import inline_files, resolve_refs
from .sheets import DATASETS, dataset_tests, sheet_as_csv


def load_tests(config: Config, problems: Problems, about: dict[str, Any]) -> tuple[dict[str, Placed], Hooks | None]:
    """Every test, with the defaults merged in and one value for each var, in the config's order.

    Its id depends on the description and vars alone, so it survives edits to prompts, assertions and other tests.
    `about` is what the hooks are told of the rest of the suite.
    """
    blank, hooks = _normalized({}, config.path.name, config), None
    default, *_ = *_read_tests(config.data.get("defaultTest"), config, problems), blank
    tests, scenarios = _read_tests(config.data.get("tests"), config, problems), config.data.get("scenarios")
    if (extensions := as_list(config.data.get("extensions"))) and not problems.refusals:
        hooks = Hooks.of(extensions, about | {"tests": tests, "defaultTest": default, "scenarios": scenarios}, config)
        if hooks.suite.get("prompts") != about["prompts"]:
            problems.refuse(
                config.path.name, Unsupported("A beforeAll hook that changes the prompts is not supported.")
            )
        default = _normalized(hooks.suite.get("defaultTest") or {}, "defaultTest after beforeAll", config)
        tests, scenarios = _numbered(hooks.suite.get("tests"), "beforeAll", config), hooks.suite.get("scenarios")
    tests += _scenario_tests(scenarios, config, problems)
    if not tests and not config.data.get("tests"):
        tests = [blank]
    usual_repeat = config.option("evaluateOptions", "repeat") or config.option("commandLineOptions", "repeat")
    seen: Counter[str] = Counter()
    expanded = {}
    for written in tests:
        test = _without_dates(_with_defaults(written, default), problems)
        repeat = test["options"].get("repeat") or usual_repeat or 1
        if not isinstance(repeat, int) or repeat < 1:
            raise BisectError(f"{test.place}: `repeat` must be a whole number above 0.")
        for variables in _combinations(test, config):
            name = test_name(test.get("description"), variables)
            seen[name] += 1
            name += f"-{seen[name]}" * (seen[name] > 1)
            for run in range(1, repeat + 1):
                expanded[name + f"-r{run}" * (run > 1)] = test.having({"vars": variables})
    return expanded, hooks


def written_tests(config: Config, problems: Problems) -> list[Placed]:
    """Every test and default as its file has it, before any hook or transform."""
    tests = [test for name in ("defaultTest", "tests") for test in _read_tests(config.data.get(name), config, problems)]
    return [*tests, *_scenario_tests(config.data.get("scenarios"), config, problems)]


def before_each(test: Placed, hooks: Hooks, config: Config) -> Placed:
    """The test as the hooks leave it."""
    changed = _normalized(hooks.before_each(test), test.place, config)
    if changed.get("provider") or changed["options"].get("storeOutputAs"):
        raise Unsupported("A beforeEach hook that sets a `provider` or `storeOutputAs` is not supported.")
    return _with_defaults(changed, _normalized({}, test.place, config))


def _without_dates(test: Placed, problems: Problems) -> Placed:
    """promptfoo loses an unquoted date when it copies a test, so the user's own runs never sent one."""

    def lose(value: str) -> Any:
        if not isinstance(value, UnquotedDate):
            return value
        problems.warn(test.place, "An unquoted date prints as [object Object], as it does in promptfoo. Quote it.")
        return {}

    return test.having({key: map_strings(test[key], lose) for key in ("vars", "assert")})


def shown_vars(variables: dict[str, Any]) -> str:
    """A test's vars as its sample's input."""
    return "\n".join(f"{name}: {js.text_or_json(value)}" for name, value in variables.items()) or "(no vars)"


def test_name(description: Any, variables: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps([description, variables], sort_keys=True).encode()).hexdigest()[:8]
    label = description or next((value for value in variables.values() if isinstance(value, str)), "")
    return "-".join([*(re.findall(r"\w+", js.text(label)[:40].lower())[:4] or ["test"]), digest])


def _read_tests(entries: Any, config: Config, problems: Problems) -> list[Placed]:
    tests = []
    for entry in as_list(config.fill_env(entries)):
        place = place_of(entry, config.path.name)
        if isinstance(entry, dict) and "path" not in entry:
            tests.append(_normalized(entry, place, config))
        elif not isinstance(reference := entry["path"] if isinstance(entry, dict) else entry, str):
            raise BisectError(f"{place}: a test must be a mapping or the path of a file.")
        elif reference.startswith(DATASETS):
            tests += _numbered(dataset_tests(reference, config.env.get("HF_TOKEN")), reference, config)
        elif re.match(r"(?!file:)\w\w+://|.*\.xls(#|$)", reference):
            problems.refuse(place, Unsupported(f"Tests from {reference} are not supported. Export them as CSV."))
        elif is_script(reference):
            arguments = (
                [inline_files(entry["config"], config.folder)] if entry != reference and "config" in entry else []
            )
            made = Script.find(reference, config.folder).call("generate_tests", *arguments)
            tests += _numbered(made, reference.removeprefix(FILE), config)
        else:
            pattern, _, sheet = reference.partition("#") if ".xlsx#" in reference else (reference, "", "")
            for name in matching(pattern, config.folder):
                tests += _numbered(_file_tests(name, sheet, config), name, config, Path(name).parent)
    return tests


def _file_tests(name: str, sheet: str, config: Config) -> Any:
    path = config.folder / name
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):

        def is_column(cell: str) -> bool:
            return cell in config.prompt_vars or bool(special_column(cell))

        if path.suffix.lower() == ".xlsx":
            rows = read_rows(sheet_as_csv(path, sheet), name, is_column, ",")
        else:
            rows = read_rows(read_text(path), name, is_column, config.env.get("PROMPTFOO_CSV_DELIMITER", ""))
        return [row_as_test(Placed(f"{name}:{line}", row.items())) for line, row in rows.items()]
    if path.suffix == ".jsonl":
        lines = enumerate(re.split(r"\r\n|\r|\n", read_text(path)), 1)
        tests = [parse_json(line, f"{name}:{number}") for number, line in lines if js.trim(line)]
    elif path.suffix in DATA_SUFFIXES:
        tests = resolve_refs(read_data(path), config.folder / path.name)
    else:
        raise BisectError(f"Cannot read tests from {name}. Use YAML, JSON, JSONL, CSV, XLSX, Python or JavaScript.")
    return inline_files(config.fill_env(tests), config.folder)


def _numbered(tests: Any, name: str, config: Config, within: Path = Path()) -> list[Placed]:
    numbered = enumerate(as_list(config.fill_env(tests)), 1)
    return [_normalized(test, place_of(test, f"{name}, test {number}"), config, within) for number, test in numbered]


def _normalized(written: Any, place: str, config: Config, within: Path = Path()) -> Placed:
    """A test in which `vars`, `options`, `metadata` and `assert` are always there, and no other entry is null.

    A file of vars is looked for `within` the folder of the test's own file.
    """
    if not isinstance(written, dict):
        raise BisectError(f"{place}: a test must be a mapping with entries such as `vars` and `assert`.")
    test = Placed(place, ((key, value) for key, value in written.items() if value is not None))
    if isinstance(test.get("vars"), str | list):
        folder = config.folder / within
        names = [name for pattern in as_list(test["vars"]) for name in matching(js.text(pattern), folder)]
        files = [mapping({"vars": read_data(folder / name)}, "vars", name) for name in names]
        test["vars"] = config.fill_env({key: value for each in files for key, value in each.items()})
    for key in ("vars", "options", "metadata"):
        test[key] = mapping(test, key, place)
    if not js.is_number(test.get("threshold", 0)):
        raise BisectError(f"{place}: `threshold` must be a number.")
    test["assert"] = _assertions(test.get("assert"), place, config)
    return test


def _assertions(entries: Any, place: str, config: Config) -> list[Placed]:
    assertions = []
    for entry in as_list(entries):
        if is_file(entry) and not is_script(entry):
            assertions += _assertions(inline_files(entry, config.folder), place, config)
            continue
        if not isinstance(entry, dict) or not isinstance(entry.get("type"), str):
            raise BisectError(f"{place_of(entry, place)}: an assertion must be a mapping with a `type`.")
        assertion = Placed(place_of(entry, place), ((key, value) for key, value in entry.items() if value is not None))
        for key in ("weight", "threshold"):
            if not js.is_number(assertion.get(key, 0)):
                raise BisectError(f"{assertion.place}: `{key}` must be a number.")
        if assertion["type"] == "assert-set":
            assertion["assert"] = _assertions(assertion.get("assert"), assertion.place, config)
        assertions.append(assertion)
    return assertions


def _scenario_tests(scenarios: Any, config: Config, problems: Problems) -> Iterator[Placed]:
    for entry in as_list(scenarios):
        for scenario in as_list(inline_files(entry, config.folder) if is_file(entry) else entry):
            if not isinstance(scenario, dict):
                raise BisectError(f"{config.path.name}: a scenario must be a mapping with `config` and `tests`.")
            settings = _read_tests(scenario.get("config") or [{}], config, problems)
            for setting, test in product(settings, _read_tests(scenario.get("tests") or [{}], config, problems)):
                yield _merged(setting, test)


def _merged(general: Placed, specific: Placed) -> Placed:
    merged = {key: general[key] | specific[key] for key in ("vars", "options", "metadata")}
    return Placed(
        specific.place, (general | specific | merged | {"assert": general["assert"] + specific["assert"]}).items()
    )


def _with_defaults(written: Placed, default: Placed) -> Placed:
    test = _merged(default, written)
    test["description"] = written.get("description")
    if written["options"].get("disableDefaultAsserts"):
        test["assert"] = written["assert"]
    for key in ("prefix", "suffix"):
        test["options"][key] = js.text(written["options"].get(key) or default["options"].get(key) or "")
    return test


def _combinations(test: Placed, config: Config) -> Iterator[dict[str, Any]]:
    variables = test["vars"]
    if code := test["options"].get("transformVars"):
        if not isinstance(changed := transform(code, config.folder, vars=variables, context={"prompt": {}}), dict):
            raise BisectError(f"The transformVars {code!r} must return an object.")
        variables = variables | changed
    if test["options"].get("disableVarExpansion"):
        yield variables
        return
    choices = [_choices(value, config) for value in variables.values()]
    for values in product(*choices):
        yield dict(zip(variables, values, strict=True))


def _choices(value: Any, config: Config) -> list[Any]:
    if is_file(value) and "*" in value:
        return [FILE + name for name in matching(value, config.folder)]
    return value if isinstance(value, list) and value and isinstance(value[0], str) else [value]

"""What a changed file is to an eval, as far as its name and its text show."""

import ast
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from ..change.change import Change
from ..change.quotes import is_for_people
from ..change.sources.changes import kind_of_file
from ..change.sources.files import prompt_text
from ..draws.draw import CaseId
from ..text_files import NotText

_PROSE = {".md", ".mdc", ".txt", ".j2", ".jinja", ".jinja2", ".hbs", ".mustache", ".prompt", ".prompty"}
_DATA = {".jsonl", ".ndjson", ".csv", ".tsv", ".json", ".yaml", ".yml"}
_PROMPT = re.compile(r"prompt|system|instruction|(agents|claude|gemini|skill)\.md$", re.I)
_CASES = re.compile(r"cases?|tests?|goldens?|expected|dataset")
_SCORING = re.compile(r"conftest|spec|evals?|evaluat\w+|judge\w*|grad\w+|scor\w+|checks?|assert\w*|rubrics?|metrics?")


def is_inert(change: Change, name: str) -> bool:
    """Whether a file is of a kind that no eval or service runs on, unless it is seen to."""
    top = PurePosixPath(name).parts[0]
    is_aside = top.startswith(".") or top in ("doc", "docs") or kind_of_file(name) == "a lock file"
    return is_for_people(name) or (is_aside and name not in change.versions.named)


def is_prose(name: str) -> bool:
    return PurePosixPath(name).suffix in _PROSE and not (is_for_people(name) or "requirements" in name)


def looks_like_a_prompt(name: str) -> bool:
    path = PurePosixPath(name)
    if is_for_people(name) or path.parts[0] in ("doc", "docs") or _has_word(_CASES, path.stem):
        return False
    if is_prose(name) or path.suffix in _DATA:
        return bool(_PROMPT.search(name) if is_prose(name) else _has_word(re.compile("prompts?"), name))
    return path.stem.lower() in ("prompt", "prompts")


def may_be_the_eval(name: str, line: str) -> bool:
    """Whether a file may hold cases or scoring. It may hold a part of the application as well."""
    is_named = _has_word(_CASES, name) or _has_word(_SCORING, name) or "promptfooconfig" in name
    return is_named or kind_of_file(name) == "a data file" or PurePosixPath(name).name in re.split(r"[^\w.-]", line)


def hunks_of_cases(change: Change, name: str, ids: Collection[CaseId]) -> frozenset[int]:
    """The hunks of a file that surely change nothing but cases and their assertions."""
    path, hunks = PurePosixPath(name), change.hunks_only_in([name])
    try:
        old, new = texts_of(change, name)
    except NotText:
        return frozenset()
    if path.suffix == ".py":
        is_test_module = bool(re.fullmatch(r"test_.*|.*_test", path.stem))
        is_alike = _code(old, without_cases=True) == _code(new, without_cases=True)
        is_of_cases = is_test_module or _code(old, without_cases=False) != _code(new, without_cases=False)
        return hunks if (is_alike and is_of_cases) or (is_test_module and not (old and new)) else frozenset()
    if path.suffix in _DATA and re.search(r"^\W*providers\W", new, re.M):
        in_tests = (n for n in hunks if re.match("tests|defaultTest|scenarios", change.hunks[n - 1].heading or ""))
        return frozenset(in_tests)
    names = [re.sub(r".*\[(.*)\]$", r"\1", str(id)) for id in ids]  # pytest has a parameter's id in brackets.
    listed = [each for each in names if re.search(rf"(?<![\w-]){re.escape(each)}(?![\w-])", new)]
    is_list = 2 * len(listed) > len(names) > 1 and (_has_word(_CASES, name) or not any(map(str.isdigit, listed)))
    return hunks if is_list and path.suffix in _DATA else frozenset()


def texts_of(change: Change, name: str) -> tuple[str, str]:
    """A changed file on the good side and on the bad one. It is empty where there is none."""
    if name not in change.versions.whole_files:
        return change.text.good.get(name, ""), change.text.bad.get(name, "")
    old, new = (prompt_text(file) if file else "" for file in change.versions.whole_files[name])
    return old, new


def _has_word(pattern: re.Pattern[str], name: str) -> bool:
    return any(map(pattern.fullmatch, re.findall("[a-z]+", name.lower())))


def _code(source: str, without_cases: bool) -> list[str] | str:
    """A module's statements, with or without its tests and its lists of cases."""

    def is_of_cases(node: ast.stmt) -> bool:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return node.name.lower().startswith("test")
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.List | ast.Tuple):
            name = ast.unparse(node.targets[0])
            return bool(_CASES.fullmatch(name.lower().removeprefix("test_"))) or name in parameters
        return False

    with suppress(SyntaxError, ValueError):
        module = ast.parse(source)
        decorators = [each for node in ast.walk(module) for each in getattr(node, "decorator_list", ())]
        parameters = {node.id for each in decorators for node in ast.walk(each) if isinstance(node, ast.Name)}
        return [ast.dump(node) for node in module.body if not (without_cases and is_of_cases(node))]
    return source

"""Split real prompt changes, and check 100 random subsets of each with parsers that the splitter does not control.

python benchmarks/prompt_pairs.py FOLDER

FOLDER has one folder for each change, which holds `good.EXT` and `bad.EXT`.
"""

import ast
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random
from string import Formatter

import jinja2
import yaml

from inspect_bisect.change.hunks import TextChange, split_change
from inspect_bisect.errors import BisectError

SUBSETS = 100


def strings_in(node: yaml.Node) -> Iterator[str]:
    if isinstance(node, yaml.ScalarNode):
        yield node.value
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from strings_in(item)
    else:
        if len({key.value for key, _ in node.value}) < len(node.value):
            raise ValueError("duplicate key")
        for _, value in node.value:
            yield from strings_in(value)


def texts_of(suffix: str, source: str) -> list[str]:
    if suffix == ".py":
        constants = (node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
        return [value for value in constants if isinstance(value, str)]
    if suffix == ".json":
        json.loads(source)
    return list(strings_in(yaml.compose(source))) if suffix in (".json", ".yaml", ".yml") else [source]


def faults(suffix: str, source: str) -> set[str]:
    try:
        texts = texts_of(suffix, source)
    except (ValueError, SyntaxError, yaml.YAMLError):
        return {"does not parse"}
    found = set()
    for text in texts:
        for name, parse in (("Jinja", jinja2.Environment().parse), ("format", lambda t: list(Formatter().parse(t)))):
            try:
                parse(text)
            except (ValueError, jinja2.TemplateSyntaxError):
                found.add(name)
        tags = re.findall(r"<(/?)([A-Za-z_]\w*)(?: [^<>\n]*)?>", text)
        found |= {f"<{name}>" for _, name in tags if tags.count(("", name)) != tags.count(("/", name))}
        if text.count("```") % 2:
            found.add("fence")
    return found


def count_faulty(change: TextChange, name: str) -> tuple[int, int]:
    """Count the subsets with a fault that neither end has, and those that lose or double a line that both have."""
    suffix, good, bad = Path(name).suffix, change.good[name], change.bad[name]
    tolerated = faults(suffix, good) | faults(suffix, bad)
    lines = {line.strip(" -*") for line in good.splitlines()}
    kept = [line for line in lines if len(line) > 40 and good.count(line) == bad.count(line) == 1]
    random = Random(0)
    invalid = altered = 0
    for _ in range(SUBSETS):
        subset = [hunk.id for hunk in change.hunks if random.random() < 0.5]
        text = change.render(subset)[name]
        invalid += bool(change.problem(subset) or faults(suffix, text) - tolerated)
        altered += any(text.count(line) != 1 for line in kept)
    return invalid, altered


def main(folder: str) -> int:
    print("| Change | Hunks | Both ends exact | Invalid subsets | Common line lost or doubled |\n|---|---|---|---|---|")
    failed = False
    for good_path in sorted(Path(folder).glob("*/good.*")):
        name = f"prompt{good_path.suffix}"
        good, bad = ({name: good_path.with_stem(end).read_bytes().decode()} for end in ("good", "bad"))
        try:
            change = split_change(good, bad)
        except BisectError as error:
            print(f"| {good_path.parent.name} | Refused: {error} | | | |")
            continue
        exact = (change.render([]), change.render(change.all)) == (good, bad)
        invalid, altered = count_faulty(change, name)
        print(f"| {good_path.parent.name} | {len(change.hunks)} | {exact} | {invalid} | {altered} |", flush=True)
        failed |= not exact or invalid > 0 or altered > 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)

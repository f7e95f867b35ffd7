"""What installing the package does, and what its layers may import."""

import ast
import graphlib
import json
import pkgutil
import subprocess
import sys
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest
import shop

import inspect_bisect

PACKAGE = Path(inspect_bisect.__file__).parent
DOORS = {"cli", "web", "plugin"}
STAGES = {"change", "experiment", "engine", "draws", "runners", "commands", "results", "report", "suites", "repair"}
ABOVE_THE_STAGES = {"commands", "spec"} | DOORS
NEVER_IMPORTS = {
    "change": STAGES | ABOVE_THE_STAGES,
    "experiment": {"results", "report"} | ABOVE_THE_STAGES,
    "engine": {"inspect_ai", "store", "text_files"} | STAGES | ABOVE_THE_STAGES,
    "repair": {"inspect_ai"} | STAGES - {"change"} | ABOVE_THE_STAGES,
    "draws": {"inspect_ai"} | STAGES - {"change"} | ABOVE_THE_STAGES,
    "runners": {"engine", "experiment", "report"} | ABOVE_THE_STAGES,
    "store": {"inspect_ai", "engine", "experiment", "draws", "runners", "report"} | ABOVE_THE_STAGES,
    "results": {"inspect_ai", "experiment", "report"} | ABOVE_THE_STAGES,
    "report": {"inspect_ai", "engine", "experiment", "draws", "runners"} | ABOVE_THE_STAGES,
    "suites": {"engine", "experiment", "commands", "cli", "web"},
    "commands": DOORS,
    "cli": {"plugin"},
    "web": {"cli", "plugin"},
    "plugin": DOORS,
}


def imports(file):
    package = ".".join(file.parent.relative_to(PACKAGE.parent).parts)
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", NEVER_IMPORTS)
def test_data_moves_one_way(layer):
    names = {name for file in (PACKAGE / layer).rglob("*.py") for name in imports(file)}
    used = {name.removeprefix("inspect_bisect.").split(".")[0] for name in names if name.startswith("inspect_")}
    assert used
    assert not (used - {layer}) & NEVER_IMPORTS[layer]


def test_no_modules_import_each_other_in_a_circle():
    files = {
        ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in PACKAGE.rglob("*.py")
    }
    graph = {
        module: {name if name in files else name.rpartition(".")[0] for name in imports(file)} & files.keys()
        for module, file in files.items()
    }
    assert "inspect_bisect.draws.queue" in graph["inspect_bisect.draws.evaluator"]
    graphlib.TopologicalSorter(graph).prepare()


def test_commands_holds_the_commands_and_their_shared_steps():
    modules = {module.name for module in pkgutil.iter_modules([PACKAGE / "commands"])} - {"shared"}
    assert all(callable(getattr(import_module(f"inspect_bisect.commands.{name}"), name)) for name in modules)


def test_private_parts_of_inspect_are_imported_in_one_module():
    users = {
        file.relative_to(PACKAGE).as_posix()
        for file in PACKAGE.rglob("*.py")
        if any(name.startswith("inspect_ai") and "._" in name for name in imports(file))
    }
    assert users == {"runners/inspect/private.py"}


def test_every_public_name_loads():
    assert all(getattr(inspect_bisect, name).__doc__ for name in inspect_bisect.__all__)


def modules_after(code):
    script = f"import json, sys\ntry:\n    {code}\nfinally:\n    print('\\n', json.dumps(list(sys.modules)))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    output, _, modules = done.stdout.rstrip().rpartition("\n")
    return output + done.stderr, json.loads(modules)


@pytest.mark.parametrize("words", ["--help", "run --help", "hunks good.md bad.md", "render good.md bad.md --hunks 1,3"])
def test_commands_that_call_no_model_do_not_import_inspect(words, workdir):
    shop.write()
    _, modules = modules_after(f"from inspect_bisect.cli import main; main({words.split()})")
    assert "inspect_ai" not in modules


def test_other_evals_load_only_the_thin_plugin_and_print_nothing_of_it(workdir, provider):
    shop.write(cases=1)
    output, modules = modules_after(f"import inspect_ai; inspect_ai.eval('shop.py', '{shop.MODEL}', display='none')")
    ours = {name.split(".")[1] for name in modules if name.startswith("inspect_bisect.")}
    assert (output.strip(), ours) == ("", {"_registry", "errors", "plugin"})
    assert provider.requests[0]["messages"][0]["content"] == shop.BAD

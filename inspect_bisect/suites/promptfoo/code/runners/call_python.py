"""Call the function that the JSON on stdin names, and write its result to the file named in argv.

The user's own interpreter may run this, so it needs only the standard library.
"""

from __future__ import annotations

import dataclasses
import importlib.util
import json
import sys
from collections.abc import Coroutine
from functools import reduce
from pathlib import Path
from typing import Any


def load(path: Path, name: str) -> Any:
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location("promptfoo_script", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return reduce(getattr, name.split("."), module)


def define(source: str) -> Any:
    names: dict[str, Any] = {}
    exec(source, names)
    return names["main"]


def plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    return value.model_dump() if hasattr(value, "model_dump") else dataclasses.asdict(value)


def main() -> None:
    request = json.load(sys.stdin.buffer)
    # A file that will not load is a broken set-up, not a verdict, so that error is left to end the process.
    function = load(Path(request["path"]), request["function"]) if "path" in request else None
    try:
        result = (function or define(request["source"]))(*request["arguments"])
        if isinstance(result, Coroutine):
            import asyncio

            result = asyncio.run(result)
        reply = json.dumps({"returned": result}, default=plain)
    except ModuleNotFoundError:
        raise
    except Exception as error:
        reply = json.dumps({"thrown": f"{type(error).__name__}: {error}"})
    Path(sys.argv[1]).write_text(reply)


if __name__ == "__main__":
    main()

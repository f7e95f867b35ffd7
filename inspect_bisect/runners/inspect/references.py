"""What a scorer or a solver is made of, found by following the names in the user's code."""

import gc
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

from inspect_ai.model import Model

from ..reads import is_installed

_VALUES = (str, bytes, int, float, PurePath, re.Pattern, type(None))


def references(start: Any) -> list[str]:
    """Each value that an object holds or that the user's code in it names, and that code, in a fixed order."""
    modules = {name: vars(each) for name, each in sys.modules.copy().items() if _is_own_module(name, each)}
    found, seen, waiting = [], {}, [start]
    while waiting:
        value = waiting.pop()
        if issubclass(type(value), _VALUES):
            found.append(repr(value))
        elif id(value) not in seen:
            seen[id(value)] = value  # Kept, so that no later object gets its id.
            waiting += _parts(value, modules)
    return found


def _parts(value: Any, modules: dict[str, dict[str, Any]]) -> Iterator[Any]:
    kind = type(value)
    if kind is CodeType:
        yield from (value.co_code, value.co_consts, value.co_names)
    elif kind is FunctionType:
        yield from (value.__name__, value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value))
        if not (is_installed(value.__code__.co_filename) or str(value.__module__).startswith("inspect_bisect.")):
            names, spaces = sorted(names_in(value.__code__)), [value.__globals__, *map(modules.get, sorted(modules))]
            yield from (value.__code__, *(space[name] for space in spaces for name in names if space and name in space))
    elif issubclass(kind, type):
        yield value.__name__
        if value.__module__ in modules or value.__module__ not in sys.modules:  # A task's file is no imported module.
            yield from (value.__bases__, *(part for name, part in vars(value).items() if name != "_abc_impl"))
    elif issubclass(kind, Model):
        yield from (str(value), value.api.base_url, value.config)
    elif issubclass(kind, dict):
        yield from list(value.items())
    elif not issubclass(kind, ModuleType | logging.Logger):
        with suppress(Exception):
            vars(value)  # Python makes this table on first use, and the object must look the same before and after.
        yield from gc.get_referents(value)


def names_in(code: CodeType) -> set[str]:
    """The global names that code uses, in its comprehensions and inner functions too."""
    return set(code.co_names).union(*(names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _is_own_module(name: str, module: ModuleType) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(file, str) and not (is_installed(file) or name.startswith(("inspect_bisect", "__main__")))

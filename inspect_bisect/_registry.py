"""The `inspect_ai` entry point. Every eval on the machine imports it, so it only registers names."""

from importlib import import_module
from pkgutil import iter_modules

from . import plugin

for module in iter_modules(plugin.__path__):
    import_module(f"{plugin.__name__}.{module.name}")

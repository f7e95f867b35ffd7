"""Jinja templates: text that has to parse."""

import re

from jinja2 import Environment, TemplateSyntaxError

from ..tree import Node
from . import text_file
from .text_file import find_faults as find_faults

# An application may add tags of its own. A stray `endif` gets the same message, but is an error in any of them.
_CUSTOM_TAG = re.compile(r"Encountered unknown tag '(?!end|else'|elif')")


def parse(source: str) -> Node:
    try:
        Environment().parse(source)
    except TemplateSyntaxError as error:
        if not _CUSTOM_TAG.match(error.message or ""):
            raise ValueError(f"line {error.lineno}: {error.message}") from error
    return text_file.parse(source)

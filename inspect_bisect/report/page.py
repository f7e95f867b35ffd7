"""Draws a report as one HTML page that asks the network for nothing."""

import base64
import hashlib
from collections import Counter
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from .blocks import Report, Tag
from .plots import axis_over
from .safety import one_line, printable, shell_line


def draw_page(report: Report) -> str:
    return templates().get_template("page.html").render(report=report, style=asset("page.css"), script=asset("page.js"))


def asset(name: str) -> Markup:
    """The text of the style sheet or the script."""
    return Markup(templates().get_template(name).render())


@cache
def templates() -> Environment:
    """The environment that holds `blocks.html`. It escapes every value, and spells out control codes."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"one_line": one_line, "shell_line": shell_line, "policy_hash": _policy_hash}
    environment.tests["tag"] = lambda cell: isinstance(cell, Tag)
    environment.globals |= {
        "axis_over": axis_over,
        "slice_counts": lambda cases: Counter(name for case in cases for name in case.slices).most_common(),
    }
    return environment


def _policy_hash(source: str) -> str:
    """What lets this script or style, and no other, run under the page's content security policy."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"

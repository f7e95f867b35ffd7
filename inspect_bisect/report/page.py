"""Draws a report as one HTML page that asks the network for nothing."""

import base64
import hashlib
import re
from collections import Counter
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from .blocks import Cases, Report, Tag
from .plots import interval_axis, spread, step_axes
from .safety import one_line, printable, shell_line


def draw_page(report: Report) -> str:
    templates = _templates()
    style, script = (Markup(templates.get_template(name).render()) for name in ("page.css", "filter.js"))
    return templates.get_template("page.html").render(report=report, style=style, script=script)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.filters |= {
        "one_line": one_line,
        "shell_line": shell_line,
        "policy_hash": _policy_hash,
        "arrows": _arrows,
    }
    templates.tests["tag"] = lambda cell: isinstance(cell, Tag)
    templates.globals |= {
        "interval_axis": interval_axis,
        "step_axes": step_axes,
        "spread": spread,
        "slice_counts": _slice_counts,
    }
    return templates


def _policy_hash(source: str) -> str:
    """What lets this script or style, and no other, run under the page's content security policy."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"


def _arrows(text: str) -> str:
    """The wording keeps to ASCII for terminals. A page can set a real arrow between two numbers."""
    return re.sub(r"(?<=[\d%]) -> (?=-?\d)", " → ", text)


def _slice_counts(block: Cases) -> list[tuple[str, int]]:
    return Counter(name for case in block.cases for name in case.slices).most_common()

"""Pages, drawn with the report's own blocks."""

from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader
from markupsafe import Markup, escape

from ..english import count, listing
from ..report import page as report_page
from ..report.wording.phrases import Units, roughly
from ..results import Result
from .wording import RUN_KINDS, error_text, plainly

_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))
_DAYS_UNTIL_A_DATE = 14
_VERDICTS = {"PASS": "The gate passed", "FAIL": "The gate failed", "Inconclusive": "The gate could not decide"}


def render(request: Request, template: str, /, **values: Any) -> HTMLResponse:
    workspace = request.app.state.workspace
    return HTMLResponse(_templates().get_template(template).render(workspace=workspace, **values))


def redirect(section: str, name: str = "") -> RedirectResponse:
    return RedirectResponse(url(section, name), 303)


def error_response(request: Request, status: int, title: str, advice: str) -> Response:
    """The app's script shows a plain message beside the form that it sent. Anything else gets a page of its own."""
    if request.headers.get("accept") == "text/plain":
        return PlainTextResponse(advice, status)
    # Without the token no stylesheet can be fetched, so this page carries its own.
    style = Markup(asset("app.css"))
    page = _templates().get_template("error.html").render(title=title, advice=advice, style=style, status=status)
    return HTMLResponse(page, status, {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"})


def url(section: str, *names: str) -> str:
    return "/" + "/".join([section, *map(quote, filter(None, names))])


@cache
def asset(name: str) -> str:
    """A static file. The stylesheet and the script start with the report's."""
    shared = {"app.css": "page.css", "app.js": "page.js"}
    own = files(__package__).joinpath("static", name).read_text(encoding="utf-8")
    return f"{report_page.asset(shared[name])}{own}" if name in shared else own


def compile_templates() -> None:
    for name in _templates().list_templates(["html"]):
        _templates().get_template(name)


@cache
def _templates() -> Environment:
    shared = report_page.templates()
    assert shared.loader
    templates = shared.overlay(loader=ChoiceLoader([PackageLoader(__package__), shared.loader]))
    # The report spells out control characters, but a text that will be saved again must stay exactly as it is.
    templates.filters = shared.filters | {"ago": _ago, "verdict": _verdict, "verbatim": escape, "roughly": roughly}
    templates.filters |= {"error": error_text, "plainly": plainly}
    templates.globals = {**shared.globals, "url": url, "count": count, "listing": listing, "units": _units}
    templates.globals["run_kinds"] = RUN_KINDS
    return templates


def _verdict(headline: str) -> str:
    """A gate's headline for someone who does not read CI logs."""
    label, _, rest = (headline := plainly(headline) or headline).partition(": ")
    return f"{_VERDICTS[label]}: {rest}" if label in _VERDICTS else headline


def _units(result: Result) -> Units:
    return Units(result.scale, result.alpha)


def _ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if seconds > _DAYS_UNTIL_A_DATE * _UNITS[0][1]:
        return f"on {moment.day} {moment:%b %Y}"
    return next((f"{count(int(seconds // size), unit)} ago" for unit, size in _UNITS if seconds >= size), "just now")

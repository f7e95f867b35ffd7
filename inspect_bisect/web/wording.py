"""Results and errors in words for someone who has a browser and no shell."""

import re
from collections.abc import Sequence
from typing import TypeVar
from urllib.parse import quote, urlencode

from ..english import count, listing
from ..report.blocks import Block, Cases, Hunks, KeyFigures, Notes, Report, Section, Table
from ..report.safety import clip
from ..report.wording import describe
from ..results import CaseRow, FixResult, Result, RunResult
from .editable import Refused

_Result = TypeVar("_Result", bound=Result)

MOST_CASES = 50
RUN_KINDS = {
    "compare": "Gate",
    "run": "Search for the cause",
    "blame": "Effect of each edit",
    "fix": "Search for a fix",
    "record": "Score",
    "noise": "Noise of the suite",
    "log": "History",
    "preview": "Try",
    "list_cases": "Loading the test cases",
}
_LONGEST_ERROR = 700
_DUMP = re.compile(
    r"(?:\w+: )?\nRequest:\n.*?(?:\n\n|\Z)|Traceback \(most recent call last\):(?:\n [^\n]*)*\n?"
    r"|^hint:[^\n]*\n?|git [\w-]+ failed: ",
    re.DOTALL | re.MULTILINE,
)
_SHELL = r"(?:(?<![\w-])--[a-z]|[`'\"](?:git|inspect|inspect-bisect) [a-z]|pip install|export \w+=)"
_IN_SENTENCE = r"(?:(?![.!?](?:\s|$))[^\n])"
_SHELL_CLAUSE = re.compile(rf", (?:and|or) (?:(?!, (?:and|or) ){_IN_SENTENCE})*?{_SHELL}{_IN_SENTENCE}*")
_SHELL_SENTENCE = re.compile(rf"(?:^|(?<=[.!?]) ){_IN_SENTENCE}*?{_SHELL}{_IN_SENTENCE}*[.!?]?", re.MULTILINE)


def plainly(text: str) -> str:
    """A message without its dumps, and without the advice that takes a command line."""
    return _SHELL_SENTENCE.sub("", _SHELL_CLAUSE.sub("", _DUMP.sub("", text))).strip()


def error_text(error: Exception | str) -> str:
    if isinstance(error, Refused):  # It quotes the user's own text.
        return str(error)
    return clip(plainly(str(error)), _LONGEST_ERROR) or "The cause is in a setting that only an engineer can change."


def say_edit(text: str) -> str:
    """The app calls a hunk an edit."""
    text = re.sub(r"\b([Aa]) hunk", r"\1n hunk", text)
    return re.sub(r"\b([Hh])unk", lambda found: "Edit" if found[1] == "H" else "edit", text)


def case_rows(result: Result) -> list[CaseRow]:
    return [row for name in ("cases", "improved") for row in getattr(result, name, []) if isinstance(row, CaseRow)]


def linked(result: _Result, run: str) -> _Result:
    """A result whose transcripts open in the app, and which offers no command."""

    def link(row: CaseRow) -> CaseRow:
        if not (pair := row.transcripts):
            return row
        url = f"/runs/{quote(run)}/transcripts?{urlencode({'case': row.id})}"
        sides = {side: getattr(pair, side).model_copy(update={"url": url}) for side in ("before", "after")}
        return row.model_copy(update={"transcripts": pair.model_copy(update={**sides, "view_command": []})})

    lists = {
        name: getattr(result, name) for name in ("cases", "improved") if hasattr(result, name) and case_rows(result)
    }
    return result.model_copy(update={"commands": [], **{name: list(map(link, rows)) for name, rows in lists.items()}})


def report_of(result: Result, run: str) -> Report:
    report = describe(linked(result, run))
    if failures := writer_failures(result):
        headline = "No fix could be proposed, because the model that writes fixes did not answer."
        report = report._replace(headline=headline, tone="unsure", answer=[Notes(failures), *report.answer])
    return report._replace(
        headline=say_edit(plainly(report.headline) or report.headline),
        answer=list(filter(None, map(_in_app, report.answer))),
        sections=[section_in_app(section) for section in report.sections],
    )


def writer_failures(result: Result | None) -> list[str]:
    if not isinstance(result, FixResult) or result.status == "fixed":
        return []
    return [error_text(result.writer_error)] if result.writer_error else []


def in_brief(result: Result, run: str, known: Sequence[str | int] = ()) -> Report:
    """A search's answer beside the change that it is about, whose page shows figures and the `known` broken cases."""
    report = report_of(result.model_copy(update={"moved": []}), run)
    answer = [block for block in report.answer if not isinstance(block, KeyFigures | Table)]
    if isinstance(result, FixResult) and result.status == "fixed":
        report = report._replace(headline="A fix was found, and it mends the broken cases.")
    if isinstance(result, RunResult) and result.culprits:
        mended = set(result.broken_cases)
        if others := [str(case) for case in known if case not in mended]:
            answer.append(
                f"Of the {count(len(known), 'case')} that got worse, this explains {len(known) - len(others):,}. For "
                f"{listing(others, 5)}, it could not be confirmed: that may be chance, or there may be another cause."
            )
    return report._replace(answer=answer)


def section_in_app(section: Section) -> Section:
    return section._replace(title=say_edit(section.title), blocks=list(filter(None, map(_in_app, section.blocks))))


def _in_app(block: Block) -> Block:
    if isinstance(block, str):
        return say_edit(plainly(block))
    if isinstance(block, Notes):
        return Notes([say_edit(text) for text in map(plainly, block.texts) if text])
    if isinstance(block, Table):
        rows = [[_DUMP.sub("", cell) if isinstance(cell, str) else cell for cell in row] for row in block.rows]
        return block._replace(rows=rows)
    if isinstance(block, Hunks):
        places = ((each, each.place.partition(", from commit ")[0]) for each in block.diffs)
        return Hunks([each._replace(title=say_edit(each.title), place=place) for each, place in places])
    # A page stays quick however many cases broke. The stand-alone report has them all.
    if isinstance(block, Cases) and len(block.cases) > MOST_CASES:
        return block._replace(
            cases=block.cases[:MOST_CASES], caption=f"The first {MOST_CASES} of {len(block.cases):,}."
        )
    return block

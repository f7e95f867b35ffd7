"""Reads what a command wrote: JSON Lines, JUnit XML or promptfoo's results."""

import json
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from pydantic import BaseModel, StrictInt, ValidationError, field_validator

from ...digests import digest
from ...draws.draw import Draw, Key, ScorerResult, encodable
from ...draws.runner import Case, slices_of

SCORER = "score"
_SHOWN_CHARACTERS = 2000
_PROMPTFOO_ERROR = 2  # A row's `failureReason`


class CaseResult(BaseModel):
    """One run of one case. These are the fields of a JSON line."""

    id: StrictInt | str
    score: Any = None
    input: str = ""
    output: str = ""
    explanation: str = ""
    error: str = ""
    metadata: dict[str, Any] = {}
    assertions: dict[str, bool] = {}
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    time: float | None = None

    @field_validator("input", "output", "explanation", "error", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> str:
        return encodable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) if value else "")

    def case(self) -> Case:
        """It is known by its id alone, since the input that a command reports may hold the prompt."""
        shown, slices = self.input[:_SHOWN_CHARACTERS] or str(self.id), slices_of(self.metadata)
        return Case(id=self.id, content=digest(self.id), details="", input=shown, target="", slices=slices)

    def draw(self, key: Key) -> Draw:
        result = ScorerResult(value=self.score, reason=self.explanation, assertions=self.assertions)
        return Draw(
            key=key,
            scores={} if self.error else {SCORER: result},
            error=self.error or None,
            external=True,
            dollars=self.cost,
            **self.model_dump(include={"output", "input_tokens", "output_tokens", "cost", "time"}),
        )


def is_json_lines(text: str) -> bool:
    """The other formats can be read only when they are whole."""
    return not re.match(r'\s*(<|\{\s*"(evalId|results)"\s*:)', text)


def read_line(line: str) -> CaseResult:
    """Raises ValueError, with what is wrong with the line."""
    try:
        fields = json.loads(line)
        if not isinstance(fields, dict) or not fields.keys() & {"score", "error"}:
            raise ValueError("It is no object with an `id` and a `score`")
        result = _result(**fields)
    except ValidationError as error:
        raise ValueError(f"`{error.errors()[0]['loc'][0]}`: {error.errors()[0]['msg']}") from None
    if len(str(result.id).splitlines()) != 1:
        raise ValueError("An `id` must be one line of text")
    return result


def read_document(text: str) -> list[CaseResult]:
    """Raises ValueError if it is not whole."""
    try:
        return list(_junit(text.strip()) if text.lstrip().startswith("<") else _promptfoo(json.loads(text)))
    except (ElementTree.ParseError, LookupError, TypeError) as error:
        raise ValueError(str(error)) from None


def _result(**fields: Any) -> CaseResult:
    return CaseResult.model_validate({name: value for name, value in fields.items() if value is not None})


def _junit(text: str) -> Iterator[CaseResult]:
    for suite in ElementTree.fromstring(text).iter():
        for test in (test for test in suite.findall("testcase") if test.find("skipped") is None):
            failure, error = (test.find(tag) for tag in ("failure", "error"))
            yield _result(
                id="::".join(filter(None, [test.get("classname") or suite.get("name"), test.attrib["name"]])),
                score=int(failure is None),
                explanation=_message(failure),
                error=_message(error),
                output=test.findtext("system-out"),
                time=(test.get("time") or "").replace(",", "") or None,
            )


def _message(element: ElementTree.Element | None) -> str | None:
    return None if element is None else element.get("message") or (element.text or "").strip() or element.tag


def _promptfoo(document: dict[str, Any]) -> Iterator[CaseResult]:
    """Each test is a case, once for each prompt and provider."""
    columns = len(document["results"]["prompts"])
    for row in document["results"]["results"]:
        test, response, grading = row["testCase"], row.get("response") or {}, row.get("gradingResult") or {}
        variables, tokens = test.get("vars", {}), response.get("tokenUsage") or {}
        # promptfoo describes a row of a CSV file by its number, which would move when a row is added.
        description = re.sub(r"^Row #\d+$", "", test.get("description") or "")
        words = re.findall(r"\w+", str(description or next(iter(variables.values()), "test")).lower())[:4]
        name = [*words, digest([description, variables, test.get("assert")])[:8]]
        error = row.get("error") or "error" if row.get("failureReason") == _PROMPTFOO_ERROR else None
        parts = [part for part in grading.get("componentResults") or () if part.get("assertion")]
        yield _result(
            id="-".join(name) + f"/{row['promptIdx'] + 1}" * (columns > 1),
            score=int(row["success"]),
            input="\n".join(f"{name}: {value}" for name, value in variables.items()),
            output=response.get("output"),
            explanation=grading.get("reason"),
            error="promptfoo answered from its cache. Give it --no-cache." if response.get("cached") else error,
            metadata=test.get("metadata"),
            assertions={part["assertion"].get("metric") or part["assertion"]["type"]: part["pass"] for part in parts},
            input_tokens=tokens.get("prompt"),
            output_tokens=tokens.get("completion"),
            cost=row.get("cost") or None,
            time=(row.get("latencyMs") or 0) / 1000,
        )

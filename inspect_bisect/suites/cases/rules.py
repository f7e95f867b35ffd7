"""Rules on the form of an output."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, Target
from inspect_ai.solver import TaskState
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator, model_validator

from ...errors import BisectError
from ...text_files import read_text
from .checks import verdict
from .dataset import slice_value
from .text import count_characters, count_paragraphs, count_words, find_heading, holds_term


class Bounds(BaseModel):
    """An inclusive range, open at an end that is not given."""

    model_config = ConfigDict(extra="forbid")
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self

    def missed_by(self, value: float) -> str | None:
        """The bound that a value breaks, in words."""
        if self.min is not None and value < self.min:
            return f"at least {self.min:g}"
        return f"at most {self.max:g}" if self.max is not None and value > self.max else None


class CaseRules(BaseModel):
    """The rules for one case."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    no_heading: bool | None = None
    paragraphs: Bounds | None = None
    length_ratio: Bounds | None = None
    line_prefix: str | None = None
    line_length: Bounds | None = None
    keep_terms: list[str] | None = None
    keep_terms_from: str | None = None
    unit: Literal["characters", "words"] = "characters"

    @field_validator("paragraphs", "length_ratio", "line_length", mode="before")
    @classmethod
    def _from_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) or not isinstance(value, int | float):
            return value
        return {"min": value, "max": value} if info.field_name == "paragraphs" else {"max": value}

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to check."""
        return not any(value for name, value in self if name != "unit")

    def issues(self, source: str, output: str, metadata: Mapping[str, Any]) -> Iterator[str]:
        """What is wrong with the output for an input."""
        if not output.strip():
            yield "the output is empty"
            return
        length = count_words if self.unit == "words" else count_characters
        if self.no_heading and (heading := find_heading(output)):
            yield f"has a heading: {heading}"
        if self.paragraphs and (bound := self.paragraphs.missed_by(found := count_paragraphs(output))):
            yield f"has {found} paragraph{'s' * (found != 1)}; expected {bound}"
        ratio = length(output) / max(length(source), 1)
        if self.length_ratio and (bound := self.length_ratio.missed_by(ratio)):
            yield f"is {ratio:.2f} times as long as the input; expected {bound}"
        for number, line in enumerate(output.split("\n"), 1):
            if not line.strip():
                continue
            if self.line_prefix and not any(text.startswith(self.line_prefix) for text in (line, line.lstrip())):
                yield f"line {number} does not start with {self.line_prefix!r}"
            if self.line_length and (bound := self.line_length.missed_by(length(line))):
                yield f"line {number} has {length(line)} {self.unit}; expected {bound}"
        for term in self._terms(source, metadata):
            if not holds_term(output, term):
                yield f"drops the term {term!r}"

    def _terms(self, source: str, metadata: Mapping[str, Any]) -> list[str]:
        own = metadata.get(self.keep_terms_from, []) if self.keep_terms_from else []
        listed = own if isinstance(own, list) else str(own).split("|")
        glossary = [term for term in self.keep_terms or [] if holds_term(source, term)]
        return list(dict.fromkeys(str(term).strip() for term in (*glossary, *listed)))


class Rulebook:
    """Rules for all cases, and under `column=value` keys those that slices add or override.

    Args:
        source: The rules, or a YAML or JSON file of them.

    Attributes:
        spec: The rules as written.

    Raises:
        BisectError: If they cannot be read, or hold an unknown rule.
    """

    def __init__(self, source: str | Mapping[str, Any]) -> None:
        self._name = source if isinstance(source, str) else "the rules"
        self.spec = _read_yaml(source) if isinstance(source, str) else source
        if not isinstance(self.spec, Mapping) or not self.spec:
            raise BisectError(f"{self._name} must map rules to values, as in `paragraphs: 1`.")
        self._common = {key: value for key, value in self.spec.items() if "=" not in str(key)}
        self._slices = {key: value for key, value in self.spec.items() if "=" in str(key)}
        for where, section in {"": self._common, **self._slices}.items():
            try:
                CaseRules.model_validate(section)
            except ValidationError as error:
                problem = error.errors()[0]
                place = ".".join(map(str, filter(None, (where, *problem["loc"]))))
                raise BisectError(
                    f"Bad rule `{place}` in {self._name}: {problem['msg']}. A range is a number or {{min, max}}, and "
                    f"a slice is `column=value`. The rules are {', '.join(CaseRules.model_fields)}."
                ) from error

    def for_case(self, metadata: Mapping[str, Any]) -> CaseRules:
        """The rules of a case. Of the slices that it is in, the later ones win."""
        merged = dict(self._common)
        for selector, section in self._slices.items():
            if _selects(selector, metadata):
                merged |= section
        return CaseRules.model_validate(merged)

    def require_match(self, samples: Sequence[Sample], cover_all: bool) -> None:
        """Refuse rules that would silently check nothing, as after a typing error.

        Args:
            samples: The cases.
            cover_all: Whether every case needs a rule, because nothing else will score it.
        """
        rows = [sample.metadata or {} for sample in samples]
        for selector in self._slices:
            if not any(_selects(selector, row) for row in rows):
                raise BisectError(f"No case is in the slice `{selector}` of {self._name}. Check the column and value.")
        columns = {name for row in rows for name in row}
        for sample, rules in zip(samples, map(self.for_case, rows), strict=True):
            if rules.keep_terms_from and rules.keep_terms_from not in columns:
                raise BisectError(
                    f"{self._name} takes terms from `{rules.keep_terms_from}`, a column that no case has."
                )
            if cover_all and rules.is_empty:
                raise BisectError(f"No rule in {self._name} applies to case {sample.id}. Add rules for its slice.")

    async def check(self, state: TaskState, target: Target) -> Score | None:
        """Score an output by its case's rules."""
        rules = self.for_case(state.metadata)
        output = state.output.completion.replace("\r\n", "\n")
        return None if rules.is_empty else verdict(list(rules.issues(state.input_text, output, state.metadata)))


def _selects(selector: str, metadata: Mapping[str, Any]) -> bool:
    column, _, value = map(str.strip, selector.partition("="))
    return column in metadata and slice_value(metadata[column]) == value


def _read_yaml(file: str) -> Any:
    try:
        return yaml.safe_load(read_text(Path(file)))
    except yaml.YAMLError as error:
        raise BisectError(f"Cannot read the rules in {file}: {error}") from error

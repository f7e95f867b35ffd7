"""The syntax inside prose: Jinja, Handlebars, str.format braces, tag pairs, code fences, brackets and quotes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from string import Formatter

from .edits import EditScript, Link
from .template import Template
from .text import TAG, Passage, unescape
from .validity import Faults, Validator

TEMPLATE_SYNTAX = re.compile(
    r"(?P<statement>\{%(?:[^%]|%(?!\})){0,2000}%\}|\{#[^#]{0,5000}#\}|\{\{[#/^][^{}]{0,200}\}\})"
    r"|\{\{\{\w+\}\}\}|\{\{[^{}]{0,2000}\}\}|\{\{|\$?\{[A-Za-z_][\w.]*\}|\$[A-Za-z_]\w*|%\(\w+\)[sd]"
)
# What comes before an argument in LaTeX, as in \boxed{answer}, x^{n} and a_{i}. One letter would be an escape: \n.
LATEX_COMMAND = r"(?:\\[A-Za-z]{2,}\*?(?:\[[^\]\n]{0,40}\])?_?|\^|(?<![A-Za-z])[A-Za-z]_)"
_LATEX = re.compile(LATEX_COMMAND + r"(?:[_^]?\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})+")

_BLOCKS = ("if", "for", "macro", "call", "filter", "block", "with", "autoescape", "trans", "raw")
_STATEMENT = re.compile(r"\{%[-+]?\s*(\w+)((?:[^%]|%(?!\})){0,2000})%\}")
# Handlebars, Mustache and Go's templates. A closing # makes it one of Dify's variables: {{#context#}}.
_SECTION = re.compile(
    r"\{\{[~-]?\s*(?:(?P<middle>else\b[^{}]{0,200}|\^\s*~?)"
    r"|(?P<sign>[#^/])[>*]?\s*(?P<name>[\w.@-]+)[^{}]{0,200}(?<!#)"
    r"|(?P<go>(?:if|range|with|define|block) [\w (]*[.$\"][^{}]{0,200}|end\s*-?))\}\}"
)
_JINJA = re.compile(r"\{#.{0,5000}?#\}|\{%.{0,2000}?%\}|\{\{[^{}]{0,2000}\}\}", re.DOTALL)
_EXPRESSION = re.compile(r"\{\{-?\s*[A-Za-z_][^{}\n]{0,500}\}\}")
_RAW = re.compile(r"(?<=raw %\}).{0,20000}?(?=\{%-? endraw)|\{#.{0,5000}?#\}", re.DOTALL)
_TAG = re.compile(TAG)
_TAG_NAME = re.compile(r"[\w:.-]+")
_FENCE = re.compile(r"```+")
_BREAKABLE = re.compile(r"[{}<]|```")
_BRACKET = re.compile(r"[(\[{（【「“)\]}）】」”]")
_OPENING = dict(zip(")]}）】」”", "([{（【「“", strict=True))
_QUOTED = re.compile(r'"[^"\n]{0,500}"|\*\*[^*\n]{1,500}\*\*|(?<!`)`[^`\n]{1,500}`(?!`)')
_VARIABLE = re.compile(
    r"\{\{-?\s*([A-Za-z_]\w*)[\w.\[\]]*\s*(?:\|[^{}\n]*|-)?\}\}|\{([A-Za-z_]\w*)[\w.\[\]]*(?:[!:][\w.<>^]+)?\}"
)

# Where a delimiter is, what it pairs with, and whether it opens (1), closes (-1) or continues (0) its pair.
_Delimiter = tuple[int, str, int]


def keep_valid(
    script: EditScript, template: Template, first: int, key_path: str | None, versions: Sequence[tuple[Passage, bool]]
) -> None:
    """Have the syntax of a text kept valid under the edits from `first` on."""
    if script.next == first:
        return
    escaped = False
    for passage, in_bad in versions:
        offsets = passage.text.offsets
        script.links += (Link(script.file, in_bad, offsets[a], offsets[b]) for a, b in _partners(passage.chars))
        escaped = escaped or '"' in passage.text.quoting
    if not any(_BREAKABLE.search(passage.chars) for passage, _ in versions):
        return
    label = f"{script.file} at {key_path}" if key_path else script.file
    check = (lambda raw: find_faults(unescape(raw))) if escaped else find_faults
    script.validators.append(Validator(label, template, check, script.since(first)))


def find_faults(text: str) -> Faults:
    """Return what is wrong with a text. Whatever is also wrong with the good or the bad version is no fault."""
    faults = {}
    if "{" in text or "}" in text:
        try:
            list(Formatter().parse(text))
        except ValueError as error:
            faults["format"] = f"str.format cannot read it ({error})"
        if text.count("{") != text.count("}"):
            faults["braces"] = "its braces do not pair up"
        if not _well_nested(_statements(text)):
            faults["jinja"] = "its Jinja blocks do not pair up"
        if not _well_nested(_sections(text)):
            faults["sections"] = "its {{ }} blocks do not pair up"
        # A piece of Jinja is sound if one of the versions has it, which saves parsing it.
        for found in (*_STATEMENT.finditer(text), *_EXPRESSION.finditer(text)):
            faults[" ".join(found[0].split())] = f"neither version has {found[0]}"
    tags = list(_tags(text))
    by_name = defaultdict(list)
    for tag in tags:
        by_name[tag[1]].append(tag)
    unpaired = [name for name, delimiters in by_name.items() if not _well_nested(delimiters)]
    faults |= {f"<{name}>": f"its <{name}> tags do not pair up" for name in unpaired}
    if not _well_nested(tag for tag in tags if f"<{tag[1]}>" not in faults):
        faults["nesting"] = "its tags overlap"
    # Counting is much faster than searching, but would take six backticks for two fences.
    if (len(_FENCE.findall(text)) if "``````" in text else text.count("```")) % 2:
        faults["fence"] = "a code fence is left open"
    return faults


def blocks_pair_up(text: str) -> bool:
    return _well_nested(_statements(text)) and _well_nested(_sections(text))


def block_depth(text: str) -> int:
    """Return how many more blocks a line opens than it closes, in a template or with a bracket as JSON does."""
    brackets = text.endswith(("{", "[")) - text.lstrip().startswith(("}", "]"))
    # Go's blocks have no name and are left out, since {{ end }} may as well be a variable.
    return brackets + sum(direction for _, name, direction in (*_statements(text), *_sections(text)) if name)


def variables(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and name of each `{name}` and `{{ name }}`."""
    return ((found.start(), found[1] or found[2]) for found in _VARIABLE.finditer(text))


def variable_names(text: str) -> set[str]:
    """Return the names of a text's variables. LaTeX's arguments and Handlebars' keywords only look like them."""
    return {name for _, name in variables(_LATEX.sub(" ", text))} - {"this", "else"}


def logic_words(text: str) -> set[str]:
    """Return the words inside Jinja statements, which use variables without printing them."""
    return {word for found in _STATEMENT.finditer(text) for word in re.findall(r"\w+", found[2])}


def _statements(text: str) -> Iterator[_Delimiter]:
    if "{%" not in text:
        return
    for found in _STATEMENT.finditer(_RAW.sub(lambda inert: " " * len(inert[0]), text)):
        word = found[1]
        if word.startswith("end"):
            yield found.start(), word[3:], -1
        elif word in ("else", "elif"):
            yield found.start(), word, 0
        elif word in _BLOCKS or (word == "set" and "=" not in found[2]):
            yield found.start(), word, 1


def _sections(text: str) -> Iterator[_Delimiter]:
    for found in _SECTION.finditer(text) if "{{" in text else ():
        if found["middle"]:
            yield found.start(), "{{else if}}" if found["middle"].strip(" ~-").count(" ") else "{{else}}", 0
        else:
            yield (
                found.start(),
                found["name"] or "",
                -1 if found["sign"] == "/" or (found["go"] or "")[:3] == "end" else 1,
            )


def _tags(text: str) -> Iterator[_Delimiter]:
    for found in _TAG.finditer(text):
        if not found[0].endswith("/>"):
            yield found.start(), _TAG_NAME.findall(found[0])[0], -1 if found[0][1] == "/" else 1


def _well_nested(delimiters: Iterable[_Delimiter]) -> bool:
    # Each open pair's name, and whether it has had its `else`.
    stack: list[tuple[str, bool]] = []
    for _, name, direction in delimiters:
        if direction > 0:
            stack.append((name, False))
            continue
        if not stack:
            return False
        opened, finished = stack.pop()
        if direction < 0 and opened != name:
            return False
        if direction == 0:
            if finished or opened not in {"else": ("if", "for"), "elif": ("if",)}.get(name, (opened,)):
                return False
            stack.append((opened, name in ("else", "{{else}}")))
    return not stack


def _partners(text: str) -> Iterator[tuple[int, int]]:
    """Yield the offsets of things that need each other."""
    brackets = ((m.start(), _OPENING.get(m[0], m[0]), -1 if m[0] in _OPENING else 1) for m in _BRACKET.finditer(text))
    yield from _pairs(brackets)
    yield from _pairs(_tags(text))
    yield from ((found.start(), found.end() - 1) for found in _QUOTED.finditer(text))
    fences = [found.start() for found in _FENCE.finditer(text)]
    yield from zip(fences[::2], fences[1::2], strict=False)
    for start, end in _pairs((offset, "", direction) for offset, _, direction in _statements(text)):
        yield start, end
        if loop := re.match(r"\{%[-+]?\s*for\s+([\w\s,]+?)\s+in\s", text[start : start + 200]):
            names = {"loop", *re.findall(r"\w+", loop[1])}
            inside = _JINJA.finditer(text, start, end)
            yield from ((start, found.start()) for found in inside if names & set(re.findall(r"\w+", found[0])))
    for start, end in _pairs((offset, "", direction) for offset, _, direction in _sections(text)):
        yield start, end
        # Any other block changes what the names inside it stand for.
        if not re.match(r"\{\{[~-]?\s*(#?if\b|#unless\b|\^)", text[start : start + 20]):
            yield from ((start, found.start()) for found in _JINJA.finditer(text, start, end))


def _pairs(delimiters: Iterable[_Delimiter]) -> Iterator[tuple[int, int]]:
    """Pair each closing delimiter with the nearest open one of its name, and pass over those that have none."""
    stacks = defaultdict(list)
    for offset, name, direction in delimiters:
        if direction > 0:
            stacks[name].append(offset)
        elif stacks[name]:
            yield stacks[name].pop() if direction else stacks[name][-1], offset

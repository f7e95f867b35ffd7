"""What the browser may write. A task loads a prompt and may render it, so an edit must never add anything that runs.

Wording can be edited. Template code can be kept, moved or removed, but not written.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

import yaml

from ..change.sources.files import MAX_FILE_BYTES
from ..errors import BisectError
from ..report.safety import one_line
from ..text_files import with_lf

_TEXT = {".md", ".markdown", ".txt", ".xml", ".j2", ".jinja", ".jinja2", ".mustache", ".hbs"}
_STRUCTURED = {".json", ".yaml", ".yml"}
_KEYS_OF_CODE = {
    *("assert", "providers", "targets", "tests", "defaultTest", "scenarios", "transform", "extensions"),
    *("command", "cmd", "entrypoint", "script", "exec"),
}
_MESSAGE_KEYS = {"role", "content"}
UNREADABLE = (ValueError, yaml.YAMLError, RecursionError)

# The braces of Jinja, Nunjucks and str.format, the tags of ERB and EJS, and what promptfoo loads as a file.
_OPENER = re.compile(r"\{|<%|file://")
_CODE = re.compile(
    r"""
      \{%[-+]?\s*raw\b.*?endraw\s*[-+]?%\}  # As one piece, or taking its tags away would bring its inside to life.
    | \{\#.*?\#\}
    | \{%.*?%\}
    | \{\{.*?\}\}
    | <%.*?%>
    | \{[^{}]*\}
    | (?:\{|<%|file://).*?$
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_HARMLESS = re.compile(
    r"""
      \{(?=\s*(?:"[^"\\{}]*"|'[^'\\{}]*')\s*:)  # The start of a JSON object.
    | (?<!\$)\{(?![%\#])(?:(?!__|\.[A-Za-z_])[^{}\[\]()<`$\\])*\}  # Words, with no attribute or call.
    | \{\{\ *(?!env\b|config\b|self\b)[A-Za-z]\w*\ *\}\}  # A variable, unless it stands for the server's settings.
    """,
    re.VERBOSE,
)
_TAGS = [("{{", "}}"), ("{%", "%}"), ("<%", "%>")]
_LOCATION = re.compile(
    r"""
      (?:[/~\\]|\.\.?/|[A-Za-z][A-Za-z0-9+.:-]*://|exec:|package:)[^\n]*
    | (?=[!-~]*(?:[/\\]|\.\w))[!-~]+
    | \S*\.\./\S*
    | [\w./\\-]+\.[A-Za-z]{1,5}  # Many scripts have no spaces, so a name in one of them is known by its extension.
    """,
    re.VERBOSE,
)
_PROSE = re.compile(r"\S \S|[^\x00-\x7f]")
_CONTROL = re.compile("[\0\ud800-\udfff]")


class Refused(BisectError):
    """A text that the browser may not save or run. `cause` is the first sentence of the message."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(f"{cause} {advice}")
        self.cause = cause


def why_read_only(name: str, text: str) -> Refused | None:
    """Why the browser may not edit a prompt file at all, if it may not."""
    if text.startswith("#!") or PurePosixPath(name).suffix.lower() not in _TEXT | _STRUCTURED:
        return Refused(f"{name} may be code.", "To edit its text here, ask an engineer to move that to a .md file.")
    if is_plain_text(name):
        return None
    try:
        keys = {path[-1] for path, _ in _nodes(parse(name, text)) if path}
    except UNREADABLE:
        return Refused(f"{name} is not plain JSON or YAML.", "Ask an engineer to change it.")
    if keys & _KEYS_OF_CODE or "promptfooconfig" in name:
        return Refused(f"{name} holds more than a prompt.", "To edit the prompt here, ask an engineer to move it out.")
    return None


def is_plain_text(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _TEXT


def check_edit(name: str, text: str, trusted: Iterable[str]) -> None:
    """Refuse a text that is not safe to save from the browser.

    Args:
        name: The prompt file.
        text: Its new text.
        trusted: Versions of it that are in git already. Their template code may be used.
    """
    trusted = list(trusted)
    if refusal := next(filter(None, (why_read_only(name, old) for old in trusted or [text])), None):
        raise refusal
    if not text.strip("\ufeff \t\r\n"):
        raise Refused("The prompt is empty.", "Write some text first.")
    if _CONTROL.search(text):
        raise Refused("The text holds a character that is not text.", "Delete what you pasted, and type it again.")
    if len(text.encode()) > MAX_FILE_BYTES:
        raise Refused(f"The prompt is larger than the limit of {MAX_FILE_BYTES:,} bytes.", "Shorten it.")
    if text.startswith("#!"):
        raise Refused("A file that starts with #! may be run as a program.", "Start with something else.")
    if is_plain_text(name):
        _check_text(text, trusted)
    else:
        _check_structure(name, text, trusted)


def _check_text(text: str, trusted: list[str]) -> None:
    # Inspect's solvers read a prompt that is just a path or an address from that place.
    if text not in trusted and _LOCATION.fullmatch(text.strip("\ufeff \t\r\n")):
        raise Refused(f"“{one_line(text, 60)}” would be read as the name of a file.", "Write it as a sentence.")
    _check_code(text, trusted, _template_code)


def _check_code(text: str, trusted: list[str], code_in: Callable[[str], Iterable[str]]) -> None:
    known = {code for old in trusted for code in code_in(with_lf(old))}
    for code in code_in(with_lf(text)):
        if code not in known:
            raise Refused(
                f"“{one_line(code, 60)}” is template code that this prompt does not have yet.",
                "Such code runs on the server, so only an engineer can add or change it. Undo that part; the rest of "
                "your text is fine.",
            )


def _template_code(text: str) -> Iterator[str]:
    position = 0
    while opener := _OPENER.search(text, position):
        harmless = _HARMLESS.match(text, opener.start())
        found = harmless or _CODE.match(text, opener.start())
        assert found
        if not harmless:
            yield found[0]
        position = found.end()


def _check_structure(name: str, text: str, trusted: list[str]) -> None:
    """Only prose and chat messages may change. Any other value may be a setting, such as an address."""
    try:
        nodes = list(_nodes(parse(name, text)))
    except UNREADABLE as error:
        raise Refused(f"{name} is no longer valid.", f"Check its quotes and its indentation.\n{error}") from None
    versions = [set(_nodes(parse(name, version))) for version in trusted]
    old = {node for version in versions for node in version}
    strings = [value for _, value in old if isinstance(value, str)]
    wording = {path for path, value in old if isinstance(value, str) and _PROSE.search(value)}
    wording |= {path for path, _ in old if path[-1:] and path[-1] in _MESSAGE_KEYS}
    removed = [node for node in old.difference(nodes) if all(node in version for version in versions)]
    removed = [(path, value) for path, value in removed if (*path[:-1], "role") not in wording]  # A whole message.
    added = [node for node in nodes if node not in old]
    for path, value in added + removed:
        if not (isinstance(value, str) and path in wording):
            place = ".".join(map(str, path)) or "The top level"
            raise Refused(f"“{place}” may be a setting.", "Only an engineer can add or change one. Undo that part.")
        _check_text(value, strings)
    # A task may render the file before it parses it, and then its comments and repeated keys run too.
    _check_code(text, trusted, _statements)


def _statements(raw: str) -> Iterator[str]:
    for opener, closer in (map(re.escape, pair) for pair in _TAGS):
        closed = re.findall(rf"({opener}.*?{closer})|{opener}.*", raw, re.DOTALL)
        yield from (code for code in closed if code and not _HARMLESS.fullmatch(code))


def parse(name: str, text: str) -> Any:
    if name.lower().endswith(".json"):
        return json.loads(text.removeprefix("\ufeff"))
    # A tag can name a Python object, and aliases can stand for more values than there is memory.
    if any(isinstance(token, yaml.AliasToken | yaml.TagToken) for token in yaml.scan(text)):
        raise ValueError("YAML's tags and aliases cannot be used here.")
    return yaml.safe_load(text)


def _nodes(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each value by its keys, with its type in the place of a list or a mapping. List items share their path."""
    yield path, type(value) if isinstance(value, dict | list) else value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _nodes(item, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from _nodes(item, path)

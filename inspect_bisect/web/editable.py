"""What the browser may write. A task loads a prompt and may render it, so an edit must never add anything that runs.

Wording can be edited. Template code can be kept, moved or removed, but not written.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

import yaml

from ..change.sources.files import MAX_FILE_BYTES
from ..errors import BisectError
from ..report.safety import one_line

_TEXT = {".md", ".markdown", ".txt", ".xml", ".j2", ".jinja", ".jinja2", ".mustache", ".hbs"}
_STRUCTURED = {".json", ".yaml", ".yml"}
_KEYS_OF_CODE = {"assert", "providers", "tests", "defaultTest", "transform", "extensions", "command", "script", "exec"}
_MESSAGE_KEYS = {"role", "content"}
_UNREADABLE = (ValueError, yaml.YAMLError, RecursionError)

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
    | (?<!\$)\{(?![^{}]*__)[\w\s,:|/+"'-]*\}  # Words with no dot, bracket or call among them.
    | \{\{\ *(?!env\b|config\b|self\b)[A-Za-z]\w*\ *\}\}  # A variable, unless it stands for the server's settings.
    """,
    re.VERBOSE,
)
_LOCATION = re.compile(r"(?:[/~\\]|\.\.?/|\w+://)[^\n]*|(?=\S*(?:[/\\]|\.\w))\S+")
_CONTROL = re.compile("[\0\ud800-\udfff]")


def why_read_only(name: str, text: str) -> str | None:
    """Why the browser may not edit a prompt file at all, if it may not."""
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in _TEXT:
        return None
    if suffix not in _STRUCTURED:
        return f"{name} may be code, so it cannot be edited here. Ask an engineer to move its text to a .md file."
    try:
        keys = {path[-1] for path, _ in _nodes(_parse(name, text)) if path}
    except _UNREADABLE:
        return f"{name} is not plain JSON or YAML, so it cannot be edited here. Ask an engineer to change it."
    if keys & _KEYS_OF_CODE:
        return f"{name} holds more than a prompt, so it cannot be edited here. Ask an engineer to move the prompt out."
    return None


def check_edit(name: str, text: str, trusted: Iterable[str]) -> None:
    """Refuse a text that is not safe to save from the browser.

    Args:
        name: The prompt file.
        text: Its new text.
        trusted: Versions of it that are in git already. Their template code may be used.
    """
    trusted = list(trusted)
    if reason := next(filter(None, (why_read_only(name, old) for old in trusted or [text])), None):
        raise BisectError(reason)
    if not text.strip("\ufeff \t\r\n"):
        raise BisectError("The prompt is empty. Write some text first.")
    if _CONTROL.search(text):
        raise BisectError("The text holds a character that is not text. Delete what you pasted, and type it again.")
    if len(text.encode()) > MAX_FILE_BYTES:
        raise BisectError(f"The prompt is larger than the limit of {MAX_FILE_BYTES:,} bytes. Shorten it.")
    if PurePosixPath(name).suffix.lower() in _TEXT:
        _check_text(text, trusted)
    else:
        _check_structure(name, text, trusted)


def _check_text(text: str, trusted: list[str]) -> None:
    # Inspect's solvers read a prompt that is just a path or an address from that place.
    if text not in trusted and _LOCATION.fullmatch(text.strip("\ufeff \t\r\n")):
        raise BisectError(f"“{one_line(text, 60)}” would be read as the name of a file. Write it as a sentence.")
    known = {code for old in trusted for code in _template_code(old)}
    for code in _template_code(text):
        if code not in known:
            raise BisectError(
                f"“{one_line(code, 60)}” is template code that this prompt does not have yet. Such code runs on the "
                "server, so only an engineer can add or change it. Undo that part; the rest of your text is fine."
            )


def _template_code(text: str) -> Iterator[str]:
    position = 0
    while opener := _OPENER.search(text, position):
        harmless = _HARMLESS.match(text, opener.start())
        found = harmless or _CODE.match(text, opener.start())
        assert found
        if not harmless:
            yield found[0].replace("\r\n", "\n")
        position = found.end()


def _check_structure(name: str, text: str, trusted: list[str]) -> None:
    """Only prose and chat messages may change. Any other value may be a setting, such as an address."""
    try:
        nodes = list(_nodes(_parse(name, text)))
    except _UNREADABLE as error:
        raise BisectError(f"{name} is no longer valid. Check its quotes and its indentation.\n{error}") from None
    old = {node for version in trusted for node in _nodes(_parse(name, version))}
    strings = [value for _, value in old if isinstance(value, str)]
    prose = {path for path, value in old if isinstance(value, str) and " " in value.strip()}
    messages = {path for path, _ in old if path[-1:] and path[-1] in _MESSAGE_KEYS}
    for path, value in nodes:
        if (path, value) in old:
            continue
        if not (isinstance(value, str) and path in prose | messages):
            place = ".".join(map(str, path)) or "The top level"
            raise BisectError(f"“{place}” may be a setting, so only an engineer can add or change it. Undo that part.")
        _check_text(value, strings)


def _parse(name: str, text: str) -> Any:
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


def with_line_ends(typed: str, original: str) -> str:
    """Give typed text the file's own line ends, which a browser does not keep."""
    old = original.split("\n")
    usual = "\r" * (2 * original.count("\r\n") > original.count("\n"))
    as_saved = {line.removesuffix("\r"): line for line in old[:-1]}
    *lines, last = typed.replace("\r\n", "\n").split("\n")
    return "\n".join([*(as_saved.get(line, line + usual) for line in lines), last])

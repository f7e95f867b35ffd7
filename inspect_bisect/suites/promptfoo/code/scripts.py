"""Call a config's own Python and JavaScript. Files run in a process of their own, as they do in promptfoo."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from ....errors import BisectError
from ..documents import FILE, is_file
from . import js

TIME_LIMIT_SECONDS = 300
_RUNNERS = Path(__file__).parent / "runners"
_REFERENCE = re.compile(r"(?P<path>.+\.(?:py|[cm]?[jt]s))(?::(?P<function>[\w.]+))?")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# What Node has and QuickJS lacks.
_NEEDS_NODE = re.compile(
    r"\b(process|Intl|Buffer|crypto)\.\w|\.(toLocale\w*String|localeCompare)\("
    r"|\b(URL|URLSearchParams|TextEncoder|TextDecoder|fetch|import|setTimeout|structuredClone)\("
)


def is_script(reference: str) -> bool:
    """Whether a path names a Python or JavaScript file, perhaps with `:function` after it."""
    return _REFERENCE.fullmatch(reference) is not None


def split_reference(reference: str) -> tuple[str, str | None]:
    """The path in a reference, and the function if it names one."""
    reference = reference.removeprefix(FILE)
    match = _REFERENCE.fullmatch(reference)
    return (match["path"], match["function"]) if match else (reference, None)


@dataclass(frozen=True)
class Script:
    """A function in a file, to be run in `folder`."""

    path: Path
    function: str | None
    folder: Path
    words: tuple[str, ...] | None = None
    """The arguments of a file that is run as a program of its own."""

    @classmethod
    def find(cls, reference: str, folder: Path) -> "Script":
        """The script that a reference names. Raises if the file, or the program that runs it, is missing."""
        name, function = split_reference(reference)
        script = cls(folder / name, function, folder)
        if not script.path.is_file():
            raise BisectError(f"There is no script {script.path}. Paths are relative to the config's folder.")
        if not script.is_python:
            _node()
        return script

    @property
    def is_python(self) -> bool:
        return self.path.suffix == ".py"

    def call(self, python_default: str, *arguments: Any) -> Any:
        """The function's result. With no function named, it is `python_default` or JavaScript's default export.

        Raises:
            js.Thrown: The function raised.
            BisectError: The file could not be loaded, or did not finish.
        """
        function = self.function or (python_default if self.is_python else None)
        request = {"path": str(self.path), "function": function, "arguments": arguments}
        return _run(_python() if self.is_python else _node(), request, self.folder, self.path.name)

    def printed(self, argument: Any) -> str:
        """What the file prints when run as a program, with a last argument in JSON."""
        program = [*_interpreter(), str(self.path)] if self.words is None else [str(self.path), *self.words]
        done = _spawn([*program, js.stringify(argument)], b"", self.folder, self.path.name)
        if done.returncode or (done.stderr and not done.stdout.strip()):
            raise _crashed(self.path.name, done.stderr)
        text = done.stdout.decode(errors="replace")
        return text.replace("\r\n", "\n").removesuffix("\n") if self.words is None else _COLOUR.sub("", text).strip()


class Resident:
    """A Node process that stays, so that its modules keep their state from call to call."""

    def __init__(self, folder: Path) -> None:
        replies, theirs = os.pipe()
        self._replies, self._lock = os.fdopen(replies, "rb"), Lock()
        command = [*_node(), f"/dev/fd/{theirs}"]
        # What it prints goes to stderr, since stdout is for results.
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, cwd=folder, pass_fds=[theirs])
        os.close(theirs)

    def call(self, script: Script, arguments: list[Any]) -> tuple[Any, list[Any]]:
        """The function's result, and its arguments as it left them."""
        request = {"path": str(script.path), "function": script.function, "arguments": arguments, "echo": True}
        assert self._process.stdin
        with self._lock, suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
            if line := self._replies.readline():
                return _returned(reply := json.loads(line), script.path.name), reply["arguments"]
        raise BisectError(f"{script.path.name} could not be run. Node's message is above.")


def call_code(code: str, python_default: str, folder: Path, inline_python: bool = False, **arguments: Any) -> Any:
    """The result of a `file://` script, of a one-line expression, or of a function body of several lines."""
    names, values = list(arguments), list(arguments.values())
    if is_file(code):
        return Script.find(code, folder).call(python_default, *values)
    body = code if "\n" in code else f"return {code}"
    if inline_python:
        source = f"import json\ndef main({', '.join(names)}):\n{textwrap.indent(body, '    ')}"
        return _run(_python(), {"source": source, "arguments": values}, folder, "Inline Python")
    if _NEEDS_NODE.search(body):
        return _run(_node(), {"body": body, "names": names, "arguments": values}, folder, "Inline JavaScript")
    return js.evaluate("new Function(...$[0], $[1])(...$[2])", names, body, values)


def transform(code: str, folder: Path, **arguments: Any) -> Any:
    """What a `transform` makes of an output, or a `transformVars` of the vars."""
    try:
        result = call_code(code, "get_transform", folder, **arguments)
    except js.Thrown as error:
        raise BisectError(f"The transform {code!r} failed: {error}") from None
    if result is None or result is js.UNDEFINED:
        raise BisectError(f"The transform {code!r} returned nothing. Code with a line break needs a `return`.")
    return result


def _interpreter() -> list[str]:
    return [os.environ.get("PROMPTFOO_PYTHON", sys.executable), "-B", "-X", "utf8"]


def _python() -> list[str]:
    return [*_interpreter(), str(_RUNNERS / "call_python.py")]


def _node() -> list[str]:
    if not (node := shutil.which("node")):
        raise BisectError("This JavaScript needs Node.js, and there is no `node` on the PATH. Install Node.js.")
    return [node, str(_RUNNERS / "call_node.mjs")]


def _run(command: list[str], request: dict[str, Any], folder: Path, name: str) -> Any:
    # The reply comes in a file because scripts print.
    with TemporaryDirectory() as scratch:
        reply_file = Path(scratch, "reply.json")
        done = _spawn([*command, str(reply_file)], json.dumps(request).encode(), folder, name)
        if not reply_file.exists():
            raise _crashed(name, done.stderr)
        return _returned(json.loads(reply_file.read_bytes()), name)


def _returned(reply: dict[str, Any], name: str) -> Any:
    if "thrown" in reply:
        raise js.Thrown(f"{name} raised {reply['thrown']}.")
    return reply.get("returned", js.UNDEFINED)


def _spawn(command: list[str], stdin: bytes, folder: Path, name: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, input=stdin, cwd=folder, capture_output=True, timeout=TIME_LIMIT_SECONDS)
    except subprocess.TimeoutExpired:
        raise BisectError(f"{name} did not finish within {TIME_LIMIT_SECONDS} seconds.") from None
    except OSError as error:
        raise BisectError(f"{name} could not be run: {error.strerror}.") from None


def _crashed(name: str, stderr: bytes) -> BisectError:
    return BisectError(f"{name} could not be run:\n{stderr.decode(errors='replace')[-2000:].strip()}")

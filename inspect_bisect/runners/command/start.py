"""One start of the command: its process, the results as they come, and what went wrong if anything did."""

import json
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...change.sources.promptfoo import ProviderChange
from ...change.variant import Variant
from ...english import count
from ...store.redaction import Redactor
from ..reads import file_digest
from ..tree import Places, ScratchTree
from .processes import RESULTS_VARIABLE, Guard, end_processes
from .results import CaseResult, is_json_lines, read_document, read_line
from .trees import CommandTree, editable_paths

Reporting = Literal["results", "pytest", "exit code"]
"""How a command gives its scores."""

CASES_VARIABLE = "INSPECT_BISECT_CASES"
WHOLE_COMMAND = "command"
"""The id of the one case of a command that writes no results."""

_SKIP, _NO_TESTS = 125, 5  # The exit codes of `git bisect run` and of pytest.
_LAST_CHARACTERS = 1500
_NOT_STARTED = re.compile(r"not found|No such file|Permission denied|cannot execute|[Ii]s a directory")
# The last words of Python and of Node. An exit code cannot tell these from an eval in which some case failed.
_UNCAUGHT = re.compile(r"(^Traceback .*\n( .*\n)+(?!AssertionError)\S.*|^Node\.js v[\d.]+)\s*\Z", re.M)


class Command:
    """The user's command line, and the trees that it runs in. It must be closed.

    Attributes:
        template: The bad side's files.
    """

    def __init__(
        self,
        line: str,
        template: ScratchTree,
        places: Places,
        provider: ProviderChange | None,
        jobs: int,
        redact: Redactor,
    ) -> None:
        self.line, self.template, self.redact, self._provider = line, template, redact, provider
        self.trees = [CommandTree(template, places, number) for number in range(jobs)]
        self.guard = Guard(template.folder)
        self._editable, self._named = editable_paths(template.repo), set[str]()

    def close(self) -> None:
        self.guard.close()

    def as_files(self, variant: Variant) -> Variant:
        """A promptfoo config's provider is kept out of the hunks of text, and must be written back into it."""
        if not (self._provider and (file := self._provider.file) and file in variant.files):
            return variant
        return variant.with_files({file: self._provider.written(variant.files[file], variant.provider_changes)})

    def digests(self, read: set[str]) -> dict[str, str | None]:
        """Those of the project's files that no earlier call named, for a draw to keep."""
        new, root = read - self._named, self.template.root
        self._named |= new
        own = (name for name in sorted(new) if {".git", ".env", "node_modules"}.isdisjoint(Path(name).parts))
        return {name: file_digest(root / name) for name in own if (root / name).is_file()}

    def moved(self, text: str, tree: ScratchTree) -> str:
        """The text with each path into the user's tree made a path into this one."""
        repo = rf"(?<![\w./-]){re.escape(str(tree.repo))}((?:/[^\s:'\";]*)?)(?![^\s:'\";])"
        return re.sub(repo, lambda m: f"{tree.root}{m[1]}" if Path(f"{tree.root}{m[1]}").exists() else m[0], text)

    def environment(self, tree: ScratchTree) -> dict[str, str]:
        left_out = (CASES_VARIABLE, "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # A git hook sets the last three.
        variables = {name: value for name, value in os.environ.items() if name not in left_out}
        paths = [*filter(None, [variables.get("PYTHONPATH")]), *self._editable]
        variables |= {"PYTHONPATH": self.moved(os.pathsep.join(paths), tree)} if paths else {}
        if (tree.repo / ".venv").is_dir():  # uv would install the scratch tree into the user's environment.
            variables["UV_NO_SYNC"] = "1"
        return variables | {"PWD": str(tree.cwd), "PYTHONUNBUFFERED": "1"}


@dataclass(frozen=True)
class Order:
    """What a start is to do.

    Attributes:
        ids: The cases to run, each as often as it is wanted. None stands for all.
        reporting: How the command gave its scores before, if it has run.
        patience: The seconds that it may take over one result.
        first: Tells pytest to run only its first so many tests.
        most: Tells pytest to run none, if it has more than this to run.
        watched: The files of which pytest is to say whether it read them as it collected the tests.
        decoys: The files to put a decoy beside.
    """

    variant: Variant
    ids: Sequence[str] | None
    reporting: Reporting | None
    patience: float
    first: int | None = None
    most: float = math.inf
    watched: Sequence[str] = ()
    decoys: Sequence[str] = ()


class Start:
    """A running command. It must be stopped.

    Attributes:
        results: All that it has given so far.
        problem: What went wrong, to follow "The command".
        is_over: Whether its processes have ended.
        longest_wait: The most seconds that a result took.
    """

    def __init__(self, command: Command, tree: CommandTree, order: Order, logs: Path) -> None:
        self.order, self.tree, self.reporting = order, tree, order.reporting
        self.results: list[CaseResult] = []
        self.problem: str | None = None
        self.is_over, self.has_crashed, self.longest_wait = False, False, 0.0
        self._command, self._log, self._new, self._lines = command, logs / "output.txt", deque[CaseResult](), 0
        tree.prepare(command.as_files(order.variant), order.decoys)
        variables = command.environment(tree.tree) | self._write_order()
        with (tree.folder / "output.txt").open("wb") as output:
            self._process = subprocess.Popen(
                command.moved(command.line, tree.tree),
                shell=True,
                cwd=tree.tree.cwd,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        command.guard.toggle(self._process.pid)
        self._began = self._heard = time.monotonic()

    @property
    def output(self) -> str:
        return self._command.redact(re.sub(r"\x1b\[[\d;]*m", "", self._read("output.txt")))

    @property
    def notes(self) -> set[str]:
        """What the pytest plugin has observed."""
        return set(self._read("notes.txt").splitlines())

    @property
    def last_output(self) -> str:
        last = self.output.strip()[-_LAST_CHARACTERS:]
        return f"Its last output was:\n{last}" if last else "It printed nothing."

    def explained(self, problem: str) -> str:
        return f"The command {problem} {self.last_output}"

    def pause(self) -> None:
        """Wait a little: longer for a command that has run for long, and not beyond its end."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(min(0.02 + (time.monotonic() - self._began) / 10, 1))

    def news(self) -> Iterator[CaseResult]:
        """The results that no earlier call gave."""
        if not self.is_over:
            has_ended = self._process.poll() is not None
            self._take_lines()
            if has_ended:
                self.stop()
            elif self.problem or time.monotonic() - self._heard > self.order.patience:
                seconds = f"{self.order.patience:,.0f} seconds"
                self.stop(f"gave no result for {seconds}, and was stopped. If it needs longer, give --timeout.")
        while self._new:
            yield self._new.popleft()

    def stop(self, problem: str | None = None) -> None:
        """End its processes, and take in what it has finished."""
        if self.is_over:
            return
        self.problem, was_running = self.problem or problem, self._process.poll() is None
        end_processes([self._process.pid], self.tree.folder)
        code, self.is_over = self._process.wait(), True
        self._command.guard.toggle(self._process.pid)
        if (self.tree.folder / "results.json").exists():
            self.reporting = self.reporting or "results"
        self.reporting = self.reporting or ("pytest" if "pytest" in self.notes else "exit code")
        self._take_lines()
        if not was_running:
            self._conclude(code if code >= 0 else 128 - code)
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("a", encoding="utf-8") as log:
            log.write(f"--- hunks {self.order.variant.label}\n{self.output}")

    def _write_order(self) -> dict[str, str]:
        """Write the files that say what to run, and return the variables that name them."""
        order, folder, root = self.order, self.tree.folder, self.tree.tree.root
        for name in ("results.json", "pytest.jsonl", "notes.txt"):
            (folder / name).unlink(missing_ok=True)
        # promptfoo chooses its format by the file's ending.
        variables = {RESULTS_VARIABLE: str(folder / "results.json")}
        ids = order.ids and [id.replace(f"{self.tree.tree.repo}/", f"{root}/") for id in order.ids]
        if ids:
            (folder / "cases.txt").write_text("".join(f"{id}\n" for id in ids), encoding="utf-8")
            variables[CASES_VARIABLE] = str(folder / "cases.txt")
        if order.reporting in (None, "pytest"):
            # A harness may run pytest for ends of its own, and must then get all of its tests.
            choice = {"wanted": ids and Counter(ids), "first": order.first, "most": order.most}
            request = choice if order.reporting or "pytest" in self._command.line else {}
            watched = [str(root / name) for name in order.watched]
            (folder / "request.json").write_text(json.dumps(request | {"watched": watched}))
            shutil.copyfile(Path(__file__).with_name("pytest_plugin.py"), folder / "conftest.py")
            variables["PYTEST_ADDOPTS"] = shlex.quote(f"--confcutdir={folder}") + f" {os.getenv('PYTEST_ADDOPTS', '')}"
        return variables

    def _read(self, name: str) -> str:
        """A file's text, with the tree's own path out of it, since that differs from run to run."""
        file, tree = self.tree.folder / name, self.tree.tree
        text = file.read_text(encoding="utf-8-sig", errors="replace") if file.exists() else ""
        return text.replace(str(tree.root), str(tree.repo))

    def _take(self, results: Sequence[CaseResult]) -> None:
        self.results += results
        self._new += results
        self.longest_wait, self._heard = max(self.longest_wait, time.monotonic() - self._heard), time.monotonic()

    def _take_lines(self) -> None:
        text = self._read("pytest.jsonl" if self.reporting == "pytest" else "results.json")
        *lines, last = text.split("\n")
        for line in [*lines, *[last] * self.is_over][self._lines :] if is_json_lines(text) else ():
            self._lines += 1
            try:
                self._take([read_line(line)] if line.strip() else [])
            except ValueError as error:
                if self._lines == 1 and not self.is_over:  # It may be the first line of some other format.
                    self._lines = 0
                    return
                self.problem = self.problem or f"wrote a line that is no result ({error}): {line[:200]}\n"

    def _conclude(self, code: int) -> None:
        """Take the results that come whole, and judge how the command ended."""
        text = self._read("results.json")
        if not is_json_lines(text):
            try:
                self._take(read_document(text))
            except ValueError as error:
                self.problem = f"wrote results that are not whole ({error})."
        lacks_some = self.order.ids is None or not {*self.order.ids} <= {str(result.id) for result in self.results}
        if self.problem:
            return
        if code in (126, 127) and not self.results and _NOT_STARTED.search(self.output):
            self.problem = f"could not be started (exit code {code})."
        elif code > 128 and lacks_some and not (code == 128 + signal.SIGTERM and self.results):  # As in `kill 0`.
            self.problem = f"was ended by signal {code - 128}."
        elif self.reporting == "exit code" and not text:
            outcome = {"error": "The exit code was 125."} if code == _SKIP else {"score": int(code == 0)}
            last = self.output.strip()[-_LAST_CHARACTERS:]
            self._take([CaseResult(id=WHOLE_COMMAND, output=last, explanation=f"Exit code {code}.", **outcome)])
        elif "collection error" in self.notes and self.reporting == "pytest":
            self.problem = "could not collect its tests."
        elif not self.results and (code not in (0, _NO_TESTS) or self.order.ids is None):
            self.problem = f"ended with exit code {code} and no results."
        elif code and lacks_some and is_json_lines(text) and text and _UNCAUGHT.search(self.output):
            self.problem = f"crashed after {count(len(self.results), 'result')}."
        self.has_crashed = bool(self.problem)

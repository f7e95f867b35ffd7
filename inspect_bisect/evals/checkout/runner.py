"""The parent's side: one subprocess for each variant that has jobs waiting."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ...change.change import Change
from ...change.scoring import scored_alike
from ...change.sources import Revisions
from ...change.variant import Variant
from ...errors import BisectError
from ...settings import RUN_OPTIONS
from ..draws import Draw
from ..flags import flags
from ..jobs import Job, JobQueue
from ..journal import read_entries
from ..records import EvalChoice, TaskOutline
from .child import CHOICE_VARIABLE, Description, Order
from .tree import ScratchTree

_POLL_SECONDS = 0.1
_MODEL_VARIABLES = ("INSPECT_EVAL_MODEL", "INSPECT_EVAL_MODEL_BASE_URL")


class CheckoutRunner:
    """Runs the waiting jobs one variant after another, in an order that turns round each time."""

    def __init__(self, choice: EvalChoice, change: Change, history: Revisions) -> None:
        self._choice = choice
        self._files = sorted({*change.good.files, *change.bad.files})
        self._child = _Child(ScratchTree(history.repo, history.bad), self._files)
        self._child.order.hunk_text = " ".join(f"{hunk.before} {hunk.after}" for hunk in change.text.hunks)
        description = self._child.describe(choice, show_output=True)
        self._child.order.identities = description.identities
        self.suite = description.suite
        self.pieces: list[str] = []
        self._reverse = False

    def run(self, queue: JobQueue, logs: Path) -> None:
        batches: dict[Variant, list[Job]] = {}
        for setup in queue.setups:
            while job := queue.take(setup):
                batches.setdefault(job.variant, []).append(job)
        self._reverse = not self._reverse
        for variant, jobs in list(batches.items())[:: -1 if self._reverse else 1]:
            if not (unanswered := {job.key: job for job in jobs if queue.confirm(job)}):
                continue
            self._child.tree.write(self._files, variant.files)
            details = {"keys": list(unanswered), "log": logs.name, "has_scores": queue.has_scores}
            order = self._child.order.model_copy(update=details)
            with contextlib.closing(self._child.probe(order, self._choice.under(variant), logs.resolve())) as draws:
                for draw in draws:
                    queue.record(unanswered.pop(draw.key), draw)
            for job in reversed(unanswered.values()):
                queue.give_back(job)


def revision_notes(choice: EvalChoice, history: Revisions, bad: TaskOutline | None) -> list[str]:
    """Say whether the dataset or the scorer differ between the two revisions. `bad` saves loading that one again."""
    try:
        good = _Child(ScratchTree(history.repo, history.good), []).describe(choice).suite
        bad = bad or _Child(ScratchTree(history.repo, history.bad), []).describe(choice).suite
    except BisectError as error:
        return [f"The datasets and scorers of the two revisions could not be compared. {error}"]
    before, after = ({(case.id, case.content, case.details) for case in suite.cases} for suite in (good, bad))
    notes = []
    if before != after:
        notes.append(
            f"The dataset changed between the revisions too: {len(after - before)} of {len(after)} samples are new or "
            f"different, and {len(before - after)} are no longer as they were. That alone can move the score."
        )
    if good.scorer_digest != bad.scorer_digest and not scored_alike(good.scoring, bad.scoring):
        notes.append("The scorer changed between the revisions too. That alone can move the score.")
    return notes


class _Child:
    """Starts subprocesses in a scratch tree."""

    def __init__(self, tree: ScratchTree, files: list[str]) -> None:
        self.tree = tree
        self.order = Order(parent=os.getpid(), repo=tree.repo, scratch=tree.root, files=files, hunk_text="")
        paths = [*tree.import_paths(files), *filter(None, [os.environ.get("PYTHONPATH")])]
        self._environment = {
            **os.environ,
            # The command line would take these as options. Empty, they are not set again from a committed .env.
            **{name: "" for name in os.environ if name.startswith("INSPECT_EVAL_") and name not in _MODEL_VARIABLES},
            "PYTHONPATH": os.pathsep.join(paths),
            # Bytecode is trusted by size and time, which two subsets can share.
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def describe(self, choice: EvalChoice, show_output: bool = False) -> Description:
        with self._start(self.order, choice, lambda file: [f"{__package__}.child", str(file)]) as (process, folder):
            process.wait()
            if not (folder / "description").exists():
                raise BisectError(_failure(folder))
            if show_output:  # A task may warn as it loads.
                sys.stderr.write((folder / "output").read_text(errors="replace"))
            return Description.model_validate_json((folder / "description").read_bytes())

    def probe(self, order: Order, choice: EvalChoice, logs: Path) -> Generator[Draw, None, None]:
        """Run an order, and yield each draw as the subprocess reports it."""
        options = ["--log-dir", str(logs), "--display", "none", "--no-log-realtime", "--ctl-server", "false"]
        options += flags(choice.options_in(RUN_OPTIONS))

        def command(file: Path) -> list[str]:
            return ["inspect_ai", "eval", "inspect_bisect/probe", "-T", f"order={file}", *options]

        with self._start(order, choice, command) as (process, folder), (folder / "draws").open("a+b") as spool:
            spool.seek(0)
            unread, running = b"", True
            while running:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
                running = process.returncode is None
                unread += spool.read()
                whole, _, unread = unread.rpartition(b"\n") if running else (unread, b"", b"")
                for draw in read_entries(whole):
                    assert isinstance(draw, Draw)
                    yield draw
            if (folder / "failure").exists():
                raise BisectError(_failure(folder))
            if not spool.tell():
                # This subset does not load. That is no score, and need not be the end of the run.
                yield from (Draw(key=key, error=_failure(folder)) for key in order.keys)

    @contextlib.contextmanager
    def _start(
        self, order: Order, choice: EvalChoice, module: Callable[[Path], list[str]]
    ) -> Iterator[tuple[subprocess.Popen[bytes], Path]]:
        arguments = {name: self.tree.translate(value) for name, value in choice.task_args.items()}
        choice = choice.model_copy(update={"task": self.tree.translate(choice.task), "task_args": arguments})
        with TemporaryDirectory() as name, Path(name, "output").open("wb") as output:
            file = Path(name, "order")
            file.write_text(order.model_dump_json(), encoding="utf-8")
            with subprocess.Popen(
                [sys.executable, "-P", "-Wignore::RuntimeWarning:runpy", "-m", *module(file)],
                cwd=self.tree.cwd,
                env=self._environment | {"INSPECT_CACHE_DIR": name, CHOICE_VARIABLE: choice.model_dump_json()},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            ) as process:
                try:
                    yield process, Path(name)
                finally:
                    process.send_signal(signal.SIGINT)


def _failure(folder: Path) -> str:
    if (folder / "failure").exists():
        return (folder / "failure").read_text(encoding="utf-8")
    return "The subprocess ran no sample. " + (folder / "output").read_text(errors="replace").strip()[-600:]

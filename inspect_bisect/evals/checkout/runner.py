"""The parent's side: one subprocess for each subset of a round."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ...change.hunks import Change
from ...change.sources import Revisions
from ...errors import BisectError
from ..feed import ERROR_STREAK, Round
from ..journal import read_entries
from ..records import Draw, EvalChoice, Key, Suite
from .child import CHOICE_VARIABLE, Description, Order
from .tree import ScratchTree

_POLL_SECONDS = 0.1
_MODEL_VARIABLES = ("INSPECT_EVAL_MODEL", "INSPECT_EVAL_MODEL_BASE_URL")


class CheckoutRunner:
    """Runs the variants of a round one after another, in an order that turns round each time."""

    def __init__(self, choice: EvalChoice, change: Change, history: Revisions) -> None:
        self._change = change
        self._files = sorted({*change.good, *change.bad})
        self._child = _Child(ScratchTree(history.repo, history.bad), choice, self._files)
        self._child.order.hunk_text = " ".join(f"{hunk.before} {hunk.after}" for hunk in change.hunks)
        description = self._child.describe(show_output=True)
        self._child.order.identities = description.identities
        self.suite = description.suite
        self.pieces: list[str] = []
        self._reverse = False

    def run(self, round: Round, logs: Path, record: Callable[[Draw], None]) -> None:
        batches: dict[tuple[str, bool], list[Key]] = {}
        for key in round.keys:
            batches.setdefault((key.hunks, key.old_model), []).append(key)
        self._reverse = not self._reverse
        for keys in list(batches.values())[:: -1 if self._reverse else 1]:
            subset = self._change.parse_subset(keys[0].hunks)
            self._child.tree.write(self._files, self._change.render(subset))
            order = self._child.order.model_copy(
                update={"round": round.model_copy(update={"keys": keys}), "subset": subset}
            )
            draws = self._child.probe(order, logs.resolve() / round.log, record)
            for draw in draws:
                round.scale.score(draw.value)
            if len(draws) < len(keys) or all(draw.error for draw in draws[-ERROR_STREAK:]):
                return
            if round.tokens_left is not None:
                round.tokens_left -= sum(draw.input_tokens + draw.output_tokens for draw in draws)
                if round.tokens_left <= 0:
                    return
            round.proven |= any(draw.value is not None for draw in draws)


def revision_notes(choice: EvalChoice, history: Revisions, bad: Suite | None) -> list[str]:
    """Say whether the dataset or the scorer differ between the two revisions. `bad` saves loading that one again."""
    try:
        good = _Child(ScratchTree(history.repo, history.good), choice, []).describe().suite
        bad = bad or _Child(ScratchTree(history.repo, history.bad), choice, []).describe().suite
    except BisectError as error:
        return [f"The datasets and scorers of the two revisions could not be compared. {error}"]
    before, after = ({(case.id, case.content, case.details) for case in suite.cases} for suite in (good, bad))
    notes = []
    if before != after:
        notes.append(
            f"The dataset changed between the revisions too: {len(after - before)} of {len(after)} samples are new or "
            f"different, and {len(before - after)} are no longer as they were. That alone can move the score."
        )
    if good.scorer_digest != bad.scorer_digest:
        notes.append("The scorer changed between the revisions too. That alone can move the score.")
    return notes


class _Child:
    """Starts subprocesses in a scratch tree."""

    def __init__(self, tree: ScratchTree, choice: EvalChoice, files: list[str]) -> None:
        self.tree = tree
        self.order = Order(parent=os.getpid(), repo=tree.repo, files=files, hunk_text="")
        arguments = {name: tree.translate(value) for name, value in choice.task_args.items()}
        choice = choice.model_copy(update={"task": tree.translate(choice.task), "task_args": arguments})
        paths = [*tree.import_paths(files), *filter(None, [os.environ.get("PYTHONPATH")])]
        self._environment = {
            **os.environ,
            # The command line would take these as options. Empty, they are not set again from a committed .env.
            **{name: "" for name in os.environ if name.startswith("INSPECT_EVAL_") and name not in _MODEL_VARIABLES},
            CHOICE_VARIABLE: choice.model_dump_json(),
            "PYTHONPATH": os.pathsep.join(paths),
            # Bytecode is trusted by size and time, which two subsets can share.
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def describe(self, show_output: bool = False) -> Description:
        with self._start(self.order, lambda file: [f"{__package__}.child", str(file)]) as (process, folder):
            process.wait()
            if not (folder / "description").exists():
                raise BisectError(_failure(folder))
            if show_output:  # A task may warn as it loads.
                sys.stderr.write((folder / "output").read_text(errors="replace"))
            return Description.model_validate_json((folder / "description").read_bytes())

    def probe(self, order: Order, logs: Path, record: Callable[[Draw], None]) -> list[Draw]:
        """Run an order, and pass on each draw as the subprocess reports it."""
        assert order.round
        options = ["--log-dir", str(logs), "--display", "none", "--no-log-realtime", "--ctl-server", "false"]
        draws: list[Draw] = []

        def command(file: Path) -> list[str]:
            return ["inspect_ai", "eval", "inspect_bisect/probe", "-T", f"order={file}", *options]

        with self._start(order, command) as (process, folder), (folder / "draws").open("a+b") as spool:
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
                    draws.append(draw)
                    record(draw)
            if (folder / "failure").exists():
                raise BisectError(_failure(folder))
            if not draws:
                # This subset does not load. That is no score, and need not be the end of the run.
                draws = [Draw(key=key, error=_failure(folder)) for key in order.round.keys]
                for draw in draws:
                    record(draw)
        return draws

    @contextlib.contextmanager
    def _start(
        self, order: Order, module: Callable[[Path], list[str]]
    ) -> Iterator[tuple[subprocess.Popen[bytes], Path]]:
        with TemporaryDirectory() as name, Path(name, "output").open("wb") as output:
            file = Path(name, "order")
            file.write_text(order.model_dump_json(), encoding="utf-8")
            with subprocess.Popen(
                [sys.executable, "-P", "-Wignore::RuntimeWarning:runpy", "-m", *module(file)],
                cwd=self.tree.cwd,
                env=self._environment | {"INSPECT_CACHE_DIR": name},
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

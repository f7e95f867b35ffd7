"""A run's folder: who may use it, and what its draws were made with."""

import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

from ..errors import BisectError
from . import events

FORMAT = 2
"""The version of a folder, which `state.json` holds. `draws/migration.py` says how the first one differs."""

STATE, RESULT, PAGE, JOURNAL = "state.json", "result.json", "report.html", "journal.jsonl"

Identity = dict[str, list[str]]
"""What draws depend on, by name. The first digest of each is stored, and any of them is accepted."""

_DEFAULT_PARENT = Path(".bisect")
_BEFORE_A_RUN = {".lock", ".gitignore", ".draft", events.SPEC, events.EVENTS}


@contextmanager
def claim(
    folder: str | Path | None, identity: Identity, migrate: Callable[[Path], None] | None = None
) -> Iterator[Path]:
    """Hold a run's folder, which is new unless it is named.

    Args:
        folder: The folder that the user named.
        identity: A folder whose draws were made with anything else is refused.
        migrate: Brings the journal of an older folder up to date. Without it, the folder keeps its format.
    """
    from filelock import FileLock, Timeout  # Slow to import, and `--help` loads this module.

    path = Path(folder) if folder else _DEFAULT_PARENT / secrets.token_hex(3)
    state = path / STATE
    if path.is_dir() and not state.exists() and {file.name for file in path.iterdir()} - _BEFORE_A_RUN:
        raise BisectError(f"{path} holds files that are not a run's. Give --dir a new or empty folder.")
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise BisectError(f"Another run is using {path}. Wait for it to end, or choose another --dir.") from None
    try:
        stored, format = {}, FORMAT
        if state.exists() and has_answers(path):
            stored, format = itemgetter("identity", "format")(read_versioned(state))
            _check_identity(path, stored, identity)
            if format < FORMAT and migrate:
                migrate(path / JOURNAL)
                format = FORMAT
        else:
            (path / JOURNAL).unlink(missing_ok=True)
            write_whole(path / ".gitignore", "*\n")
        digests = {name: digests[0] for name, digests in identity.items()} | stored
        write_whole(state, json.dumps({"format": format, "identity": digests}, indent=2))
        if log := events.current.get():
            spec = log.spec | {"arguments": log.spec["arguments"] | {"dir": str(path)}}
            write_whole(path / events.SPEC, json.dumps(spec, indent=2))
            log.start_in(path)
        yield path
    finally:
        lock.release()


def read_versioned(file: Path) -> dict[str, Any]:
    """Read one of a folder's JSON files."""
    try:
        content: dict[str, Any] = json.loads(file.read_bytes())
        newer = content["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise BisectError(f"{file} is damaged or is not from inspect-bisect. Choose another folder.") from None
    if newer:
        raise BisectError(f"{file} was written by a newer inspect-bisect. Upgrade to open it.")
    return content


def write_whole(file: Path, text: str) -> None:
    """Write a file so that a kill or a full disk leaves the old one, never half of the new."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(".draft")
    draft.write_bytes(text.encode(errors="replace"))
    draft.replace(file)


def has_answers(path: Path) -> bool:
    """Whether anything was paid for. A run that failed on its set-up leaves the folder free for the corrected one."""
    journal = path / JOURNAL
    return journal.exists() and b'"value":' in journal.read_bytes()


def changed_since(path: Path, names: Sequence[str]) -> BisectError:
    return BisectError(
        f"The {' and the '.join(names)} changed since the run in {path}, so its scores cannot be mixed with "
        "new ones. Choose another --dir, or undo the change to resume. The folder is as it was."
    )


def _check_identity(path: Path, stored: dict[str, str], current: Identity) -> None:
    if changed := [name for name in current if name in stored and stored[name] not in current[name]]:
        raise changed_since(path, changed)

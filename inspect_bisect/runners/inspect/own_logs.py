"""Keeps secrets out of the logs of a run. Inspect writes the task's arguments and the provider's errors into them."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import fsspec

from ...store.redaction import Redactor, secrets_in
from ..choice import EvalChoice


@contextmanager
def log_dir_for(logs: Path, choice: EvalChoice) -> Iterator[str]:
    """Where Inspect is to write. If an argument is a secret, that is in memory, so that a kill leaves none on disk."""
    if not any(secrets_in([choice.task_args, choice.options, choice.model.generate])):
        yield str(logs)
        return
    memory, folder = fsspec.filesystem("memory"), f"memory://inspect-bisect-{uuid.uuid4().hex}"
    memory.mkdir(folder)
    try:
        yield folder
    finally:
        logs.mkdir(parents=True, exist_ok=True)
        for name in memory.glob(f"{folder}/*.eval"):
            _write_clean(memory.open(name), logs / Path(name).name, Redactor(choice.model_dump()))
        memory.rm(folder, recursive=True)


def scrub_logs(logs: Path, redact: Redactor) -> None:
    for file in logs.glob("*.eval"):
        # A full disk leaves a broken archive, and is reported by the journal.
        with suppress(OSError, BadZipFile), ZipFile(file) as archive:
            if any(redact.finds_in(archive.read(entry).decode()) for entry in archive.infolist()):
                _write_clean(file, file, redact)


def _write_clean(source: Path | IO[bytes], file: Path, redact: Redactor) -> None:
    draft = file.with_suffix(".draft")
    with ZipFile(source) as archive, ZipFile(draft, "w") as clean:
        for entry in map(archive.getinfo, dict.fromkeys(archive.namelist())):
            clean.writestr(entry.filename, redact.in_json(archive.read(entry).decode()), entry.compress_type)
    draft.replace(file)

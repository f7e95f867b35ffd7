"""`--apply`: the one place where `fix` writes outside the run's folder."""

import os
import stat
from collections.abc import Mapping

from ...change.registries import register_version
from ...change.sources import Versions
from ...errors import BisectError
from ..shared.active_run import ActiveRun


def check_can_apply(versions: Versions) -> None:
    """Refuse `--apply` unless the user's files hold exactly the bad prompt, so that no other work is overwritten."""
    if versions.logs:
        raise BisectError(
            "The prompts were recovered from two logs, so --apply has no file to write. Leave it out, and copy the "
            "fix from fix.patch."
        )
    if not versions.registered[1]:
        _require_unchanged(versions, versions.bad)


def apply_fix(active: ActiveRun, files: Mapping[str, str]) -> bool:
    """Write the fix into the user's files or registry, and say whether that was done. If not, a note says why."""
    versions = active.change.versions
    before = versions.unchanged | versions.bad
    edited = {name: text for name, text in files.items() if text != before.get(name)}
    try:
        if registered := versions.registered[1]:
            version = register_version(registered, files, "A fix that inspect-bisect verified")
            active.note("registered", version=version)
            return True
        _require_unchanged(versions, {**versions.bad, **{name: before[name] for name in edited if name in before}})
    except BisectError as error:
        active.note("not_applied", why=str(error))
        return False
    for name, text in edited.items():
        (versions.root / name).write_bytes(text.encode())
    return True


def _require_unchanged(versions: Versions, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = versions.root / name
        if not path.is_file() or path.read_bytes() != text.encode():
            raise BisectError(
                f"{path} is not the bad prompt's version of that file, so --apply would overwrite other work. Leave "
                "--apply out, and apply fix.patch yourself."
            )
        if not (os.access(path, os.W_OK) and path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)):
            raise BisectError(
                f"{path} is read-only, so --apply cannot write it. Make it writable, or leave --apply out."
            )

"""Short names for values, which are the same in every process. Stored folders and notes hold them."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any


def digest(value: Any) -> str:
    return _hashed(json.dumps(value, default=_stable, skipkeys=True))


def portable_digest(value: Any, task_folder: str = ".") -> str:
    """A digest in which a path into the project is the same wherever the project is."""
    here = Path.cwd().resolve()
    shared = next((each for each in (here, *here.parents) if Path(task_folder).resolve().is_relative_to(each)), here)
    project = next((each for each in (here, *here.parents) if (each / ".git").exists()), shared)
    text = json.dumps(value, default=_stable, skipkeys=True)
    return _hashed(text.replace(json.dumps(str(project))[1:-1], "<project>") if project.name else text)


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _stable(value: Any) -> Any:
    """The same in every process, which a set's order and a repr with an address are not."""
    if isinstance(value, set | frozenset):
        return sorted(map(digest, value))
    return [value.pattern, value.flags] if isinstance(value, re.Pattern) else type(value).__name__

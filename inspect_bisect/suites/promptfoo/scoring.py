"""Digests of what decides a score, apart from the prompt, so that a change to it shows."""

import hashlib
import json
from pathlib import Path
from typing import Any

from .assertions.table import all_assertions
from .code.scripts import split_reference
from .documents import is_file, map_strings


def digest(parts: Any, folder: Path | None = None) -> str:
    """Names some data, with the content of the files that it refers to."""
    hashed, strings = hashlib.sha256(json.dumps(parts).encode()), set[str]()
    map_strings(parts, strings.add)
    for name in sorted(split_reference(value)[0] for value in strings if is_file(value)):
        if folder and (folder / name).is_file():
            hashed.update((folder / name).read_bytes())
    return hashed.hexdigest()[:16]


def scoring_digest(test: dict[str, Any], folder: Path | None, provider: Any = None) -> str | None:
    """Names how one test is scored. None if it asserts nothing, and so passes whatever the output is."""
    asserted = any(each["type"] != "assert-set" for each in all_assertions(test))
    if not (asserted or test.get("assertScoringFunction")):
        return None
    options = [
        test.get("options", {}).get(name)
        for name in ("transform", "postprocess", "provider", "rubricPrompt", "factuality")
    ]
    own = [test.get(name) for name in ("assert", "threshold", "assertScoringFunction")]
    return digest([own, options, provider], folder)

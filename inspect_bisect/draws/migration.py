"""Brings a journal of format 1 up to date. Its keys spelt out a subset of hunks, and its draws had one reason."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..change.hunks import format_subset
from ..change.variant import Variant
from ..store.folder import write_whole


def migrate_journal(path: Path, scorer: str, variant_of: Callable[[str, list[str]], Variant | None]) -> None:
    """Rewrite a journal in place. A line that is up to date stays as it is, so a kill meanwhile does no harm.

    Args:
        path: The journal.
        scorer: The main scorer's name.
        variant_of: Gives the variant for a subset of the text's hunks and the names of the reverted settings.
    """

    def variant(name: str) -> Variant | None:
        subset, _, reverted = name.partition(" without ")
        return variant_of(subset, reverted.split(","))

    def key(old: list[Any]) -> list[Any]:
        # The very first journals have a fourth item, which is true for a draw on the old model.
        name = f"{old[0]} without model" if old[3:] == [True] else old[0]
        return [found.key if (found := variant(name)) else name.removeprefix("text "), *old[1:3]]

    def entry(old: dict[str, Any]) -> dict[str, Any]:
        if "key" not in old:
            return {"lost": list(map(key, old["lost"]))} if "lost" in old else old
        new: dict[str, Any] = old | {"key": key(old["key"])}
        if (found := variant(old["key"][0])) and found.key == new["key"][0]:
            new["hunks"] = format_subset(found.hunks or frozenset())
        if "value" in old:
            main = {name: new.pop(name) for name in ("value", "reason", "assertions") if name in new}
            others = {name: {"value": value} for name, value in new.pop("other_values", {}).items()}
            new["scores"] = {scorer: main, **others}
        if "input_tokens" in old:
            new.setdefault("output_tokens", 0)
        return new | ({"ending": new.pop("reason")} if "reason" in new else {})

    lines = []
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):  # Torn by a kill.
            lines.append(json.dumps(entry(json.loads(line)), separators=(",", ":")))
    write_whole(path, "".join(f"\n{line}" for line in lines))

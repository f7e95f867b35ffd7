"""Who first wrote each line of a prompt, and why. To `git blame`, a line that an undo has put back is a new one."""

import re
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...change.merging import as_typed
from ...change.sources.git import git
from .timeline import line_origins, names_by_version, timeline

# A commit's trailers, and the place that the commit of a single hunk names.
_NO_REASON = re.compile(r"\A(?:[A-Z]\w*-[\w-]+: |\w+(?: changed)? at .+:\d+).*", re.DOTALL)


class Origin(NamedTuple):
    """The commit of the timeline that first had a line, with the line's author and the body of their commit."""

    version: str
    author: str
    reason: str


@lru_cache(maxsize=16)
def origins(repo: Path, tip: str, file: str, text: str) -> list[tuple[str, Origin]]:
    """Each line of a file's text with its origin. An empty line goes with the one before it."""
    names, versions = names_by_version(repo, tip, file), timeline(repo, tip)
    options = [
        "--topo-order",
        "--reverse",
        "--full-history",
        "--diff-merges=first-parent",
        "--format=%x00%H %an%n%b%x00",
    ]
    plain = ["--unified=0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature", "--text"]
    paths = {f":(literal){name}" for name in names.values()}
    fields = git("log", *options, *plain, tip, "--", *paths, cwd=repo).decode(errors="replace").split("\0")
    written: dict[str, tuple[str, str]] = {}
    first: dict[str, Origin] = {}
    for header, patch in zip(fields[1::2], fields[2::2], strict=False):
        sha, _, about = header.partition(" ")
        author, _, body = about.partition("\n")
        reason = " ".join(_NO_REASON.sub("", body.partition("\n\n")[0]).split())
        for line in as_typed("\n".join(row[1:] for row in patch.split("\n") if row.startswith("+"))).split("\n"):
            written.setdefault(line := as_typed(line), (author, reason))
            if sha in names:
                first.setdefault(line, Origin(sha, *written[line]))

    lines = as_typed(text).removesuffix("\n").split("\n")
    repeated = {line for line, times in Counter(lines).items() if times > 1 and line.strip()}
    # Only its place tells one copy of a line from another.
    blamed = line_origins(repo, tip, file) if repeated else []
    oldest = next(reversed(names))
    origin, found = Origin(oldest, versions[oldest].author, ""), []
    for number, line in enumerate(lines):
        origin = first.get(line, origin) if line.strip() else origin
        if line in repeated and len(blamed) == len(lines) and blamed[number] != origin.version:
            origin = Origin(blamed[number], versions[blamed[number]].author, "")
        found.append((line, origin))
    return found

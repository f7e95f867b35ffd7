"""Who a commit is from."""

import re
from pathlib import Path

from ...change.sources.git import GitError, git
from ...errors import BisectError

_NAME_AND_EMAIL = re.compile(r"([^<>\n]*\w[^<>\n]*?) *(?:<([^<>\s]*)>)?")


def identity(repo: Path, author: str = "") -> dict[str, str]:
    """The environment for a commit by `author`, a name or `Name <email>`. By default it is by git's own user."""
    env: dict[str, str] = {}
    try:
        git("var", "GIT_COMMITTER_IDENT", cwd=repo)
    except GitError:  # A server or a CI job often has no user configured.
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "inspect-bisect", f"GIT_{role}_EMAIL": ""}
    if author:
        name, email = split_author(author)
        env |= {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email}
    return env


def split_author(author: str) -> tuple[str, str]:
    """The name and the email address, which may be empty."""
    if found := _NAME_AND_EMAIL.fullmatch(author.strip()):
        return found[1], found[2] or ""
    raise BisectError("Give your name, as in Dana Li, or your name and address, as in Dana Li <dana@example.com>.")

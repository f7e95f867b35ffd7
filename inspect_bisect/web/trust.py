"""Which commits the browser may run. Whoever can push a branch must not get code run on the server by that."""

from functools import lru_cache

from ..change.sources.git import git_text
from ..store.requests import Repository
from ..text_files import NotText
from .editable import Refused, check_edit, is_plain_text

# The old and the new mode of an ordinary file that was edited, added or removed.
_PLAIN_MODES = {":100644 100644", ":100755 100755", ":000000 100644", ":100644 000000"}


@lru_cache(maxsize=1024)
def why_unsafe(repository: Repository, base: str, commit: str) -> str:
    """The first way in which a commit differs from the base by more than the editor could have written, if any."""
    options = ["-r", "-z", "--no-renames", "--ignore-submodules=none"]
    fields = git_text("diff-tree", *options, base, commit, cwd=repository.root).split("\0")
    modes = {name: details[:14] for details, name in zip(fields[::2], fields[1::2], strict=False)}
    for name in modes:
        if not repository.is_prompt(name):
            return f"It changes {name}, which is not a prompt."
        if modes[name] not in _PLAIN_MODES:
            return f"It makes or changes a link, a submodule or a program at {name}."
    try:
        old, new = (repository.texts(each, list(modes)) for each in (base, commit))
        for name in modes:
            if name in new:
                check_edit(name, new[name], [old[name]] if name in old else [])
            elif not is_plain_text(name):
                return f"It removes {name}, which may hold more than a prompt."
    except Refused as refusal:
        return refusal.cause
    except NotText as error:
        return f"One of its files is {error.cause}."
    return ""

"""The project's config: `inspect-bisect.toml`, or `[tool.inspect-bisect]` in `pyproject.toml`."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import BisectError

if TYPE_CHECKING:
    from .store.requests.repository import Repository

CONFIG_FILE = "inspect-bisect.toml"
UI_BUDGET = 20_000

_OWN_KEYS: dict[str, tuple[type, str]] = {
    "prompts": (list, 'a list of files or folders, as in ["prompts/support.md"]'),
    "base": (str, 'the name of a branch, as in "main"'),
    "remote": (str, 'the name of a remote, as in "origin"'),
    "push": (bool, "true or false"),
    "auto-merge": (bool, "true or false"),
    "ui-budget": (int, "a number of model calls"),
}
OWN_KEYS = tuple(_OWN_KEYS)


@dataclass(frozen=True)
class Project:
    """What a config file says.

    Attributes:
        file: The config file. Its paths start at its folder.
        prompts: The prompt files and folders.
        base: The branch whose prompts are in use. By default `main`, or `master` if there is no `main`.
        remote: Where notes and requests are shared. By default `origin`, if there is one. An empty name turns that off.
        push: Whether `merge` and `ui` push the base when they merge into it.
        auto_merge: Whether `ui` merges a request as soon as its gate passes.
        ui_budget: The model calls that `ui` may spend in any 24 hours.
        options: The other keys, which are defaults for the command-line options of the same names.
    """

    file: Path
    prompts: list[str] = field(default_factory=list)
    base: str | None = None
    remote: str | None = None
    push: bool = False
    auto_merge: bool = False
    ui_budget: int = UI_BUDGET
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return self.file.parent

    def repository(self) -> "Repository":
        """The prompts' place in git."""
        from .change.sources.git import resolve_commit, top_level
        from .store.requests.repository import Repository

        root = top_level(self.folder)
        if root is None:
            raise BisectError(
                f"{self.folder} is not in a git repository. Run `git init` there, and commit the prompts."
            )
        if not self.prompts:
            raise BisectError(f'{self.file} names no prompts. Add a line such as prompts = ["prompts/support.md"].')
        paths = [(self.folder / prompt).resolve() for prompt in self.prompts]
        if outside := [path for path in paths if root not in path.parents]:
            raise BisectError(
                f"A prompt must be a file or folder inside {root}, and {outside[0]} is not. Edit {self.file}."
            )
        remote = self.remote_in(root)
        if not remote and self.remote:
            raise BisectError(f"The repository has no remote {self.remote!r}. Correct `remote` in {self.file}.")
        folders = ["heads", *([f"remotes/{remote}"] if remote else [])]
        usual = (name for name in ("main", "master") for at in folders if resolve_commit(f"refs/{at}/{name}", root))
        return Repository(root, self.base or next(usual, "main"), self.prompts_in(root), remote, self.push)

    def prompts_in(self, root: Path) -> tuple[str, ...]:
        """The prompts that lie in a work tree, from its top level."""
        paths = ((self.folder / prompt).resolve() for prompt in self.prompts)
        return tuple(path.relative_to(root).as_posix() for path in paths if root in path.parents)

    def remote_in(self, root: Path) -> str | None:
        from .change.sources.git import git_text

        name = "origin" if self.remote is None else self.remote
        return name if name in git_text("remote", cwd=root).split() else None


def project_of(root: Path) -> Project:
    """The config that applies to a work tree, or else the defaults."""
    here = Path.cwd().resolve()
    return find_project(here if here.is_relative_to(root) else root) or Project(root / CONFIG_FILE)


def find_project(start: Path | None = None, revision: str | None = None) -> Project | None:
    """The nearest config in a folder or above it, up to the top level of its repository. By default that on disk."""
    start = (start or Path.cwd()).resolve()
    for folder in (start, *start.parents):
        own, shared = folder / CONFIG_FILE, folder / "pyproject.toml"
        if (content := _content(own, revision)) is not None:
            table = _read(own, content)
            return _project(own, table.get("tool", {}).get("inspect-bisect", table))
        # Someone else's broken pyproject.toml must not stop a command that has no config.
        if b"inspect-bisect" in (content := _content(shared, revision) or b""):
            table = _read(shared, content).get("tool", {})
            if "inspect-bisect" in table:
                return _project(shared, table["inspect-bisect"])
        if (folder / ".git").exists():
            break
    return None


def require_project() -> Project:
    if project := find_project():
        return project
    raise BisectError(f"There is no {CONFIG_FILE} here or in a folder above. Write one with `inspect-bisect init`.")


def _content(file: Path, revision: str | None) -> bytes | None:
    if revision is None:
        return file.read_bytes() if file.is_file() else None
    from .change.sources.git import git

    return git("cat-file", "blob", f"{revision}:./{file.name}", cwd=file.parent, exit_codes=(0, 128)) or None


def _read(file: Path, content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise BisectError(f"{file} is not valid TOML in UTF-8: {error}. Correct it.") from None


def _project(file: Path, table: dict[str, Any]) -> Project:
    options = {key.replace("_", "-"): value for key, value in table.items()}
    own = {key: options.pop(key) for key in OWN_KEYS if key in options}
    if isinstance(own.get("prompts"), str):
        own["prompts"] = [own["prompts"]]
    for key, value in own.items():
        kind, description = _OWN_KEYS[key]
        if type(value) is not kind or (isinstance(value, list) and not all(isinstance(item, str) for item in value)):
            raise BisectError(f"In {file}, `{key}` is {value!r}. Make it {description}.")
    return Project(file, **{key.replace("-", "_"): value for key, value in own.items()}, options=options)

"""From GOOD and BAD arguments to text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import BisectError
from ...text_files import NotText
from .carriers import prompt_carriers
from .changes import read_changes
from .files import prompt_text, same_content
from .git import resolve_commit, top_level
from .logs import LogPair, is_log, read_logs
from .places import Location, locate
from .recovery import later_differences, recover_prompts
from .revisions import Revisions

_KINDS = "Give two files, two folders, two git revisions or two Inspect logs; a file or folder may be REV:path."


@dataclass(frozen=True)
class Versions:
    """The two ends of a prompt change.

    Attributes:
        good: Text by file name. A file that was added is absent.
        bad: Text by file name. A file that was removed is absent.
        root: Where `git apply` accepts a patch with these names.
        history: The two commits, when both ends come from git.
        logs: The two logs, when the prompts were recovered from them.
        notes: What the user should know about the reading, such as changed files that were left out.
        untested: Differences between the two prompts that are in neither text, so that no all-clear can be given.
        unchanged: The text files that two folders share. A sample may send only one of these.
    """

    good: dict[str, str]
    bad: dict[str, str]
    root: Path
    history: Revisions | None = None
    logs: LogPair | None = None
    notes: tuple[str, ...] = ()
    untested: tuple[str, ...] = ()
    unchanged: dict[str, str] = field(default_factory=dict)


def read_versions(good: str, bad: str, *, paths: Sequence[str] = ()) -> Versions:
    """Read two files, two folders, two git revisions or two Inspect logs. `paths` narrows two revisions."""
    with _naming_unreadable_files():
        if history := _as_revisions(good, bad):
            good_texts, bad_texts, notes = read_changes(history, paths)
            return Versions(good_texts, bad_texts, history.repo, history, notes=tuple(notes))
        if paths:
            raise BisectError(f"--path goes with two git revisions, and {good} and {bad} are not. Leave it out.")
        if is_log(good) and is_log(bad):
            return _from_logs(read_logs(good, bad))
        places = locate(good), locate(bad)
        kinds = _kind(good, places[0]), _kind(bad, places[1])
        if kinds[0] != kinds[1]:
            raise BisectError(f"{good} is {kinds[0]} but {bad} is {kinds[1]}. {_KINDS}")
        return _from_places(*places)


def read_prompt(spec: str) -> dict[str, str]:
    """Read one file, folder or `REV:path`, with files named as `read_versions` names them."""
    with _naming_unreadable_files():
        place = locate(spec)
        if is_log(spec):
            raise BisectError(f"{spec} is an Inspect log. Give the prompt's file or folder.")
        if not place.files:
            raise BisectError(f"The folder {spec} holds no prompt files. Hidden files are not read.")
        return {place.name_of(name): prompt_text(file) for name, file in sorted(place.files.items())}


@contextmanager
def _naming_unreadable_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BisectError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _as_revisions(good: str, bad: str) -> Revisions | None:
    """The two commits, if that is what the arguments name."""
    unplaced = [spec for spec in (good, bad) if not Path(spec).exists()]
    if not unplaced:
        return None
    repo = top_level(Path.cwd())
    commits = {spec: resolve_commit(spec, repo) if repo else None for spec in (good, bad)}
    if repo and (good_sha := commits[good]) and (bad_sha := commits[bad]):
        return Revisions(repo, good_sha, bad_sha)

    for spec in unplaced:
        if not commits[spec] and ":" not in spec:
            raise BisectError(
                f"{spec!r} is not a file, a folder or a known git revision. Check the name, or fetch the revision."
                if repo
                else f"There is no file or folder {spec!r}. Check the path; for a git revision, run in its repository."
            )
    for spec, other in ((good, bad), (bad, good)):
        if spec in unplaced and commits[spec]:
            raise BisectError(f"{spec} is a git revision but {other} is not. {_KINDS}")
    return None


def _kind(spec: str, place: Location) -> str:
    return "an Inspect log" if is_log(spec) else "a prompt file" if place.is_file else "a folder"


def _from_places(good: Location, bad: Location) -> Versions:
    names = sorted(good.files.keys() | bad.files.keys())
    unchanged = {}
    if not bad.is_file:
        same = {name for name in names if same_content(good.files.get(name), bad.files.get(name))}
        names = [name for name in names if name not in same]
        for name in sorted(same):
            with suppress(NotText):
                unchanged[bad.name_of(name)] = prompt_text(bad.files[name])
    good_texts, bad_texts = (
        {bad.name_of(name): prompt_text(place.files[name]) for name in names if name in place.files}
        for place in (good, bad)
    )
    history = Revisions(bad.root, good.commit, bad.commit) if good.commit and bad.commit else None
    return Versions(good_texts, bad_texts, bad.root, history, unchanged=unchanged)


def _from_logs(logs: LogPair) -> Versions:
    good, bad, notes = recover_prompts(logs)
    untested = tuple(later_differences(logs, first_changed=good != bad))
    carriers = prompt_carriers(logs) if good != bad else []
    notes += [f"The prompt change came through {what} ({old} -> {new})." for what, old, new in carriers]
    others = tuple(difference for difference in logs.differences if difference not in carriers)
    return Versions(
        good, bad, Path.cwd(), logs=replace(logs, differences=others), notes=tuple(notes), untested=untested
    )

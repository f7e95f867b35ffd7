"""From GOOD and BAD arguments to text."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from ...errors import BisectError
from ...findings import Finding
from ...text_files import NotText
from ..registries import RegisteredPrompt
from .carriers import prompt_carriers
from .changes import read_changes
from .files import SourceFile, prompt_text, same_content
from .git import resolve_commit, top_level
from .logs import LogPair, is_log, read_logs
from .ordering import differ
from .places import Location, locate
from .promptfoo import ProviderChange, ResultFile, is_result_file, prompt_files, provider_change
from .recovered import Recovered
from .recovery import recover_prompts
from .renames import ALIKE, find_renames, likeness, with_new_names
from .revisions import Revisions
from .rubrics import recover_rubric

_KINDS = "Give two prompts, two folders, two git revisions or two Inspect logs."


@dataclass(frozen=True)
class Versions:
    """The two ends of a prompt change.

    Attributes:
        good: Text by file name. A file that was added is absent.
        bad: Text by file name. A file that was removed is absent.
        root: Where `git apply` accepts a patch with these names.
        history: The two commits, when both ends come from git.
        logs: The two logs, when the prompts were recovered from them.
        findings: What the user should know about the reading, such as differences that no hunk stands for.
        is_whole_revisions: Whether two revisions were given, and not a file or folder in each.
        whole_files: Of two revisions, both versions of each changed file that is not in `good` or `bad`.
        named: Of two revisions, the changed files that the user calls prompts.
        outside: Of two revisions, the changed files that `--path` leaves out of the question.
        unchanged: The text files that two folders share. A sample may send only one of these.
        renamed: The old name of each renamed file, by its new one. Both `good` and `bad` use the new name.
        registered: The good and the bad version in a registry. None for one that is from elsewhere.
        longer: For a single prompt, the texts in the project that hold one of its files and more, by file and place.
        provider: How a promptfoo config's provider differs, where that is kept out of the texts.
        results: The bad side's file, when the prompts come from two files of promptfoo's results.
        is_rubric: Whether the texts were recovered from what two logs' graders were sent.
        recovered: Where the texts from two logs stand in the requests, and how the tools differ.
        sent_later: Whether two logs show that no first request holds a changed text.
    """

    good: dict[str, str]
    bad: dict[str, str]
    root: Path
    history: Revisions | None = None
    logs: LogPair | None = None
    findings: tuple[Finding, ...] = ()
    is_whole_revisions: bool = False
    whole_files: dict[str, tuple[SourceFile | None, SourceFile | None]] = field(default_factory=dict)
    named: frozenset[str] = frozenset()
    outside: Sequence[str] = ()
    unchanged: dict[str, str] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    registered: tuple[RegisteredPrompt | None, RegisteredPrompt | None] = (None, None)
    longer: dict[str, dict[str, str]] = field(default_factory=dict)
    provider: ProviderChange | None = None
    results: Path | None = None
    is_rubric: bool = False
    recovered: Recovered = field(default_factory=Recovered)
    sent_later: bool = False


def read_versions(
    good: str, bad: str, *, paths: Sequence[str] = (), prompts: Sequence[str] = (), also: Collection[str] = ()
) -> Versions:
    """Read two files, two folders, two git revisions or two Inspect logs. `read_changes` explains the options."""
    with _naming_unreadable_files():
        if history := _as_revisions(good, bad):
            files = read_changes(history, paths, prompts, also)
            versions = Versions(files.good, files.bad, history.repo, history, is_whole_revisions=True)
            versions = replace(versions, whole_files=files.whole, named=files.named, outside=files.outside)
            return _following(files.renames, versions)
        if paths:
            raise BisectError(f"--path goes with two git revisions, and {good} and {bad} are not. Leave it out.")
        if is_log(good) and is_log(bad):
            return _from_logs(read_logs(good, bad))
        if is_result_file(good) or is_result_file(bad):
            return _from_results(good, bad)
        places = [None if is_log(spec) else locate(spec) for spec in (good, bad)]
        kinds = [_kind(place) for place in places]
        if kinds[0] != kinds[1]:
            raise BisectError(f"{good} is {kinds[0]} but {bad} is {kinds[1]}. {_KINDS}")
        return _from_places(*filter(None, places))


def read_prompt(spec: str) -> dict[str, str]:
    """Read one file, folder or `REV:path`, with files named as `read_versions` names them."""
    with _naming_unreadable_files():
        return {name: prompt_text(file) for name, file in unread_prompt(spec).items()}


def unread_prompt(spec: str) -> dict[str, SourceFile]:
    """The files of `read_prompt`, not yet read."""
    with _naming_unreadable_files():
        if is_log(spec):
            raise BisectError(f"{spec} is an Inspect log. Give the prompt's file or folder.")
        place = locate(spec)
        if not place.files:
            raise BisectError(f"The folder {spec} holds no prompt files. Hidden files are not read.")
        return {place.name_of(name): file for name, file in sorted(place.files.items())}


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


def _kind(place: Location | None) -> str:
    return "an Inspect log" if place is None else "a prompt file" if place.is_file else "a folder"


def _from_places(good: Location, bad: Location) -> Versions:
    if good.commit and bad.old_path:
        # Both sides will be run in the bad commit's tree, where the task knows only the name of that time.
        bad = replace(bad, path=PurePosixPath(bad.old_path))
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
    renames = {bad.name_of(now): bad.name_of(was) for now, was in find_renames(good.files, bad.files).items()}
    moved = {str(bad.path): good.old_path} if good.old_path and good.old_path != str(bad.path) else {}
    versions = Versions(good_texts, bad_texts, bad.root, history, unchanged=unchanged, renamed=moved)
    versions = _following(renames, versions)
    versions = replace(versions, findings=(*versions.findings, *_copies(versions)))
    return _with_registered(versions, good, bad) if good.registered or bad.registered else versions


def _with_registered(versions: Versions, good: Location, bad: Location) -> Versions:
    for one, other in ((good, bad), (bad, good)):
        if one.registered and one.registered.is_chat and other.path.suffix != ".json":
            raise BisectError(
                f"{one.registered.reference} is a list of chat messages, and {other.files['.'].label} is not. "
                "Give two chat prompts, each from a registry or in a .json file."
            )
    prompts = good.registered, bad.registered
    findings = list(versions.findings)
    if good.registered and bad.registered:
        old, new = good.registered.other_config, bad.registered.other_config
        findings += [Finding.of("unknown_config", key=key) for key in old | new if differ(old.get(key), new.get(key))]
        if bool(good.registered.model) != bool(bad.registered.model):
            findings.append(Finding.of("one_sided_model"))
    return replace(versions, registered=prompts, findings=tuple(findings))


def _following(renames: dict[str, str], versions: Versions) -> Versions:
    """The versions with each renamed file under its new name, and a finding on each text that one of them lacks."""
    followed = with_new_names(versions.good, versions.bad, renames)
    renamed = {} if followed is None else renames
    good, bad, unchanged = followed or dict(versions.good), dict(versions.bad), dict(versions.unchanged)
    for name in [name for name in bad if renamed and good.get(name) == bad[name]]:
        unchanged[name] = good.pop(name)
        del bad[name]
    return replace(
        versions,
        good=good,
        bad=bad,
        unchanged=unchanged,
        renamed=versions.renamed | renamed,
        findings=(*versions.findings, *_missing_texts(good, bad)),
    )


def _missing_texts(good: dict[str, str], bad: dict[str, str]) -> Iterator[Finding]:
    for side, own, other in (("good", good, bad), ("bad", bad, good)):
        if files := sorted(
            name for name in other if name not in own or (other[name].strip() and not own[name].strip())
        ):
            yield Finding.of("missing_text", side=side, files=files)


def _copies(versions: Versions) -> Iterator[Finding]:
    """A new file that was copied from an old one often replaces it. Testing it against nothing would prove nothing."""
    for name in sorted(versions.bad.keys() - versions.good.keys()):
        older = {other: likeness(text, versions.bad[name]) for other, text in versions.unchanged.items()}
        if older and older[original := max(older, key=older.__getitem__)] >= ALIKE:
            yield Finding.of("copied_file", file=name, original=original)


def _from_results(*specs: str) -> Versions:
    if others := [spec for spec in specs if not is_result_file(spec)]:
        raise BisectError(f"{others[0]} is no file of promptfoo's results, as the other side is. Give two of them.")
    good, bad = map(ResultFile.read, specs)
    old, new = good.settings, bad.settings
    provider = provider_change(old, new)
    names = [name for name in ("tests", "defaultTest", "scenarios") if old.get(name) != new.get(name)]
    findings = [Finding.of("cases_held", files=[str(bad.path)])] if names else []
    if not provider and differ(old.get("providers"), new.get("providers")):
        findings.append(Finding.of("result_providers", what="The providers differ", file=str(bad.path)))
    if differ(*([each.get("config") for each in side.prompts] for side in (good, bad))):
        findings.append(Finding.of("result_providers", what="A prompt's `config` differs", file=str(bad.path)))
    return Versions(*prompt_files(good, bad), Path.cwd(), findings=tuple(findings), provider=provider, results=bad.path)


def _from_logs(logs: LogPair) -> Versions:
    recovered = recover_prompts(logs)
    good, bad, findings = recovered.good, recovered.bad, list(recovered.findings)
    if rubric := recover_rubric(logs):
        if good == bad and not (logs.model_changed or recovered.tool_edits or any(each.bars for each in findings)):
            good, bad = ({name: texts[side] for name, texts in rubric.items()} for side in (0, 1))
            return Versions(good, bad, Path.cwd(), logs=logs, findings=tuple(findings), is_rubric=True)
        findings.append(Finding.of("scoring_held"))
    carriers = prompt_carriers(logs) if good != bad else []
    findings += [Finding.of("carried_by", **carrier._asdict()) for carrier in carriers]
    others = tuple(difference for difference in logs.differences if difference not in carriers)
    return Versions(
        good,
        bad,
        Path.cwd(),
        logs=replace(logs, differences=others),
        findings=tuple(findings),
        recovered=recovered,
        sent_later=good != bad and not recovered.is_first_request_changed,
    )

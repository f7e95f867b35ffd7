"""Finds out in scratch trees, with no model call, which changed files reach the eval and which make its cases."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import PurePosixPath
from typing import Any

from ..change.change import Change, read_change
from ..change.hunks import Hunk
from ..change.quotes import Quotes, is_for_people
from ..change.sources.changes import kind_of_file
from ..change.sources.files import MAX_FILE_BYTES, prompt_text
from ..draws.draw import Draw
from ..draws.runner import Suite
from ..errors import BisectError
from ..findings import Finding
from ..runners.choice import EvalChoice
from ..runners.inspect.scratch.child import Delivery, Rehearsal, TaskInTree, WrongTree
from ..runners.inspect.scratch.processes import Child, Processes
from ..runners.inspect.scratch.runner import ScratchRunner
from ..settings import Settings
from ..text_files import NotText
from .cases import choose_cases
from .experiment import Route, Standing
from .file_roles import is_inert
from .places import tree_for

_CASES_TO_REHEARSE = 4
_STARTS_PROGRAMS = re.compile(r"\bsubprocess\b|os\.system|os\.walk|rglob|iterdir|listdir")


def scratch_route(
    change: Change, choice: EvalChoice, settings: Settings, stack: ExitStack, known: Sequence[str] = ()
) -> Route:
    """`known` are the project's files that the task was seen to read, and that hold a version of the prompt."""
    processes = stack.enter_context(closing(Processes(choice, *tree_for(change, known), change)))
    survey = _Survey(processes, change, choice, settings)
    if change.versions.named and (
        more := {name for name in survey.read if not kind_of_file(name)} & {*change.files.values()}
    ):
        # Code that the eval runs is split too, since one file may hold both a case and a setting.
        whole = read_change(*change.names, settings.paths, settings.split_moves, prompts=settings.prompts, also=more)
        if whole.text.bad != change.text.bad or whole.text.good != change.text.good:
            survey = _Survey(processes, whole.with_settings([*change.settings.values()]), choice, settings)
    return survey.route()


class _Survey:
    """Loads both sides, rehearses a few cases on each, and looks closer at whatever differs.

    Attributes:
        read: The changed files that either side was seen to read.
    """

    def __init__(self, processes: Processes, change: Change, choice: EvalChoice, settings: Settings) -> None:
        self._processes, self._change, self._choice = processes, change, choice
        self._standings: dict[int, Standing] = {}
        self._findings: list[Finding] = []
        self._draws: list[Draw] = []
        self._scorer_files: set[str] = set()
        self.read: set[str] = set()
        with self._process(()) as child:
            self._bad: TaskInTree = child.ask("describe")
            self._cases = choose_cases(self._bad.suite.cases, settings, None, self._bad.suite.shuffled)
            self._first = self._rehearse(child, [case.sample_id for case in self._cases])
        self._good = self._load_good()

    def route(self) -> Route:
        change, versions = self._change, self._change.versions
        if _differ(self._good, self._bad.suite, strictly=self._dataset in self.read):
            self._hold_cases()
        self._hold(change.hunks_in(self._scorer_files))
        rescored = self._good.portable_scorer_digests != self._bad.suite.portable_scorer_digests
        if self._scorer_files or (rescored and self._bad.suite.scoring is None):
            self._findings.append(Finding.of("scoring_held"))
        unread = set(change.file_names) - self.read
        pieces, must_be_quoted = self._sort_unread(unread) if versions.is_whole_revisions else self._require_each()
        tested = [hunk for number, hunk in enumerate(change.hunks, 1) if number not in self._standings]
        delivery = Delivery(
            Quotes(change),
            must_be_quoted,
            " ".join([*(f"{hunk.before} {hunk.after}" for hunk in tested), *self._lines_of(tested)]),
            rescored or any(hunk.kind in ("code", "file") and hunk.file.endswith(".py") for hunk in tested),
        )
        return Route(
            change,
            ScratchRunner(self._processes, change, delivery, sorted(pieces)),
            self._cases,
            self._standings,
            self._findings,
            self._draws,
            frozenset(name for name in unread if versions.is_whole_revisions and not is_inert(change, name)),
            unproven=bool(pieces),
            in_scratch_trees=True,
        )

    def _load_good(self) -> Suite:
        change = self._change
        try:
            return self._try_good()
        except WrongTree:
            raise
        except BisectError as error:
            # A change may bring the eval itself, or a file without which it does not load.
            added = {name for name, (old, _) in change.versions.whole_files.items() if old is None}
            added |= change.text.bad.keys() - change.text.good.keys()
            added = set() if added & change.versions.named else added & self.read
            self._hold(change.hunks_in(added))
            with suppress(BisectError):
                if added and change.all - self._standings.keys():
                    self._findings.append(Finding.of("added_files_held", files=sorted(added)))
                    return self._try_good()
            raise BisectError(f"The good side cannot be run from its own files. {error}") from error

    def _try_good(self) -> Suite:
        with self._process(self._change.all - self._standings.keys() - self._change.settings.keys()) as child:
            good: TaskInTree = child.ask("describe")
            # A sample that makes no request runs in full, and one is enough to show that.
            self._rehearse(child, [] if self._draws[-1].external else [case.sample_id for case in good.suite.cases])
        return good.suite

    def _hold_cases(self) -> None:
        """Hold each hunk that changes the cases and nothing that is sent for them."""
        change, held = self._change, []
        for file in sorted(self.read - self._scorer_files):
            hunks = change.hunks_in([file]) - self._standings.keys()
            if not hunks or not self._changes_cases(hunks, file):
                continue
            for number in sorted(hunks):
                # What shapes a promptfoo provider's output counts among a case's assertions, but is no case.
                is_tested_part = re.match("prompts|providers", change.hunks[number - 1].heading or "")
                if not is_tested_part and self._changes_cases({number}, file, and_nothing_else=True):
                    self._hold({number})
                    held.append(file)
        if held:
            self._findings.append(Finding.of("cases_held", files=sorted(set(held))))
            self._good = self._load_good()
        if not {case.sample_id for case in self._cases} <= {case.sample_id for case in self._good.cases}:
            raise BisectError(
                "The good side lacks some of the cases, and the edits that add them change what is sent too. So the "
                "two sides cannot be run on the same cases. Commit the new cases first, or name the prompt with --path."
            )
        if _differ(self._good, self._bad.suite, strictly=False, with_scoring=False):
            self._findings.append(Finding.of("cases_differ"))

    def _changes_cases(self, reverted: Collection[int], file: str, and_nothing_else: bool = False) -> bool:
        bad = self._bad.suite
        with suppress(BisectError), self._process(reverted) as child:
            other: Suite = child.ask("describe").suite
            if not _differ(other, bad, strictly=file == self._dataset):
                return False
            if not and_nothing_else:
                return True
            ids = {case.content: case.sample_id for case in other.cases}
            shared = [case for case in bad.cases if case.content in ids]
            if not shared:  # Either every case is new, or the prompt is built into each.
                return file == self._dataset and _differ(other, bad, strictly=False, with_scoring=False)
            if other.solver_digests[0] != bad.solver_digests[0] or self._first[-1].external:
                return other.solver_digests[0] == bad.solver_digests[0]
            sent = _requests(self._rehearse(child, [ids[case.content] for case in shared]))
            with self._process(()) as same:
                return sent == _requests(self._rehearse(same, [case.sample_id for case in shared]))
        return not and_nothing_else

    def _sort_unread(self, unread: set[str]) -> tuple[set[str], set[str]]:
        """Of two revisions, an unread file is tested only if the eval's code could name it, and may read it later."""
        change, code = self._change, self._code()
        prompts = {name for name in unread & change.versions.named if not is_for_people(name)}
        is_open = self._bad.has_sandbox or bool(_STARTS_PROGRAMS.search(code))
        later = {name for name in unread if not is_inert(change, name) and (is_open or _could_name(code, name))}
        # If the eval read nothing of the change, a prompt that it should have read must turn up in whole samples.
        required = set() if change.hunks_in(self.read) - self._standings.keys() or change.settings else prompts
        if unreachable := unread - later - required:
            self._standings |= dict.fromkeys(change.hunks_only_in(unreachable), "unreachable")
            self._findings.append(Finding.of("unreachable", files=sorted(unreachable)))
        return required, set()

    def _require_each(self) -> tuple[set[str], set[str]]:
        """Each file that the user gave must be read, and either be quoted in a request or alter one."""
        change, quoted = self._change, {name for draw in self._draws for name in draw.quoted}
        files = {name for name in change.file_names if change.hunks_in([name]) - self._standings.keys()}
        unproven = files - self.read
        for file in sorted(files & self.read & Quotes(change).files - quoted) if not self._first[-1].external else ():
            with suppress(BisectError), self._process(change.hunks_in([file])) as child:
                sent = _requests(self._rehearse(child, [case.sample_id for case in self._cases]))
                unproven |= {file} if sent == _requests(self._first) else set()
        return unproven, set() if self._first[-1].external else unproven & Quotes(change).files

    def _code(self) -> str:
        """The text of all that the eval read, in both versions, and its arguments."""
        root, names = self._processes.tree.root, {name for draw in self._draws for name in draw.files}
        paths = [path for name in names if (path := root / name).is_file() and path.stat().st_size <= MAX_FILE_BYTES]
        texts = [path.read_text(errors="replace") for path in paths]
        old = [text for name, text in self._change.text.good.items() if name in self.read]
        return "\n".join([*texts, *old, repr(self._choice.task_args)])

    def _lines_of(self, hunks: Iterable[Hunk]) -> Iterator[str]:
        """The lines in which the two versions of each whole file differ."""
        for hunk in (hunk for hunk in hunks if hunk.kind == "file" and hunk.file in self.read):
            with suppress(NotText):
                versions = self._change.versions.whole_files[hunk.file]
                old, new = ({*prompt_text(file).splitlines()} if file else set() for file in versions)
                yield from old ^ new

    @property
    def _dataset(self) -> str | None:
        """The changed file that the task names as the source of its cases."""
        location = PurePosixPath(self._bad.suite.location or "")
        paths = self._processes.paths
        return next((n for n in paths if any(location.name == PurePosixPath(path).name for path in paths[n])), None)

    def _hold(self, hunks: Iterable[int]) -> None:
        self._standings |= dict.fromkeys(hunks, "held")

    def _rehearse(self, child: Child, cases: Sequence[Any]) -> list[Draw]:
        some = cases[:: -(-len(cases) // (1 if self._bad.has_sandbox else _CASES_TO_REHEARSE)) or 1]
        rehearsal: Rehearsal = child.ask("rehearse", list(some))
        self._draws += rehearsal.draws
        self._scorer_files |= rehearsal.scorer_files
        self.read |= rehearsal.read
        return rehearsal.draws

    @contextmanager
    def _process(self, reverted: Collection[int]) -> Iterator[Child]:
        variant = self._change.variant(self._change.all - {*reverted})
        child = self._processes.start(self._change, variant, Delivery(Quotes(self._change)))
        try:
            yield child
        finally:
            self._processes.dismiss(child)


def _differ(one: Suite, other: Suite, strictly: bool, with_scoring: bool = True) -> bool:
    """Whether two suites have other cases. Inputs count only `strictly`, since a task may build the prompt in."""

    def cases(suite: Suite) -> Counter[Any]:
        scoring = (suite.scoring or {}) if with_scoring else {}
        return Counter(
            (
                suite.renumbered or case.id,
                case.target,
                scoring.get(str(case.id)),
                strictly and (case.content, case.details),
            )
            for case in suite.cases
        )

    return cases(one) != cases(other)


def _requests(draws: Sequence[Draw]) -> list[str | None]:
    return [draw.invalid for draw in draws]


def _could_name(code: str, name: str) -> bool:
    """Whether code holds a file's name, or what it would need to build that name or to import the file."""
    path = PurePosixPath(name)
    forms = [re.escape(path.name), rf"""[*}}"']{re.escape(path.suffix or path.name)}["']"""]
    forms += [rf"""["'/]{re.escape(folder)}["'/.]""" for folder in path.parent.parts[-1:]]
    forms += [rf"\b(from|import)\b.*\b{re.escape(path.stem)}\b"] if path.suffix == ".py" else []
    return bool(re.search("|".join(forms), code))

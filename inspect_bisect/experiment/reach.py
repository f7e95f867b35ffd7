"""Finds out in scratch trees, with no model call, which changed files reach the eval and which make its cases."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property, partial
from typing import Any

from ..change.change import Change, read_change
from ..change.hunks import Hunk
from ..change.quotes import Quotes, is_for_people
from ..change.sources import Revisions
from ..change.sources.changes import kind_of_file
from ..change.sources.files import MAX_FILE_BYTES, files_in_commit, prompt_text
from ..change.sources.git import read_blobs
from ..change.sources.renames import with_new_names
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
from .mentions import could_build_name, could_name, helps_to_make, names_file, names_file_or_folder, reaches_anywhere
from .places import tree_for

_CASES_TO_REHEARSE = 4


def scratch_route(
    change: Change, choice: EvalChoice, settings: Settings, stack: ExitStack, known: Sequence[str] = ()
) -> Route:
    """`known` are the project's files that the task was seen to read, and that hold a version of the prompt."""
    processes = stack.enter_context(closing(Processes(choice, *tree_for(change, known), change)))
    survey = _Survey(processes, change, choice, settings)
    read_again = partial(read_change, *change.names, settings.paths, settings.split_moves, prompts=settings.prompts)
    # Code that the eval runs is split too, since one file may hold both a case and a setting.
    more = {name for name in survey.read if not kind_of_file(name)} & {*change.files.values()}
    if change.versions.is_whole_revisions and (renames := survey.renames_in_reach()):
        # A new name can itself change what is sent, unless the eval's code was changed to use it.
        literal = read_again(also=renames).text
        good = {name: text for name, text in literal.good.items() if name in survey.read and name in literal.bad}
        for now, was in renames.items():
            more |= {now, was} if with_new_names(good, literal.bad, {now: was}) == good else set()
    if more:
        whole = read_again(also=more)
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
        self._good_grading = ""
        self.read: set[str] = set()
        with self._process(()) as child:
            self._bad: TaskInTree = child.ask("describe")
            self._cases = choose_cases(self._bad.suite.cases, settings, None, self._bad.suite.shuffled)
            self._first = self._rehearse(child, [case.sample_id for case in self._cases])
        self._good = self._load_good()

    def route(self) -> Route:
        change, versions = self._change, self._change.versions
        # A rehearsal ends at the first request, after which a tool may read the same file as the scorer.
        scorer_files = {name for name in self._scorer_files if not could_build_name(self._bad.solving, name)}
        self._hold(change.hunks_only_in(scorer_files))
        rescored = self._is_rescored(self._good)
        if rescored or _differ(self._good, self._bad.suite, strictly=self._dataset in self.read):
            self._hold_cases_and_scoring()
        self._findings += [Finding.of("scoring_held")] * bool(scorer_files or rescored)
        self._findings += [Finding.of("env_file", file=name) for name in self.read if name.split("/")[-1] == ".env"]
        unread = set(change.file_names) - self.read
        pieces, must_be_quoted = self._sort_unread(unread) if versions.is_whole_revisions else self._require_each()
        unread = {name for name in unread if versions.is_whole_revisions and not is_inert(self._change, name)}
        if versions.history and versions.is_whole_revisions:
            self._findings += self._outside_git(versions.history, unread)
        tested = [hunk for number, hunk in enumerate(change.hunks, 1) if number not in self._standings]
        delivery = Delivery(
            Quotes(change),
            must_be_quoted,
            " ".join([*(f"{hunk.before} {hunk.after}" for hunk in tested), *self._lines_of(tested)]),
            self._bad.grading_state if self._loads_alike else None,
        )
        return Route(
            change,
            ScratchRunner(self._processes, change, delivery, sorted(pieces)),
            self._cases,
            self._standings,
            self._findings,
            self._draws,
            frozenset(unread),
            unproven=bool(pieces),
            in_scratch_trees=True,
        )

    def renames_in_reach(self) -> dict[str, str]:
        """The renamed files that the eval may read, but for those that an option calls by their new names."""
        options = repr([self._choice.task, self._choice.task_args])
        return {
            now: was
            for now, was in self._change.versions.renamed.items()
            if (now in self.read or self._may_read(now) or self._may_read(was)) and not names_file(options, now)
        }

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
            self._hold(change.hunks_only_in(added))
            with suppress(BisectError):
                if added and change.all - change.hunks_only_in(added):
                    self._findings.append(Finding.of("added_files_held", files=sorted(added)))
                    return self._try_good()
            raise BisectError(f"The good side cannot be run from its own files. {error}") from error

    def _try_good(self) -> Suite:
        change = self._change
        reverted = (change.all - change.settings.keys()) | self._arguments.keys()
        with self._process(reverted - self._standings.keys()) as child:
            good: TaskInTree = child.ask("describe")
            # A sample that makes no request runs in full, and one is enough to show that.
            self._rehearse(child, [] if self._draws[-1].external else [case.sample_id for case in good.suite.cases])
        self._good_grading = good.grading_state
        return good.suite

    def _hold_cases_and_scoring(self) -> None:
        """Hold each hunk that changes the cases or the scoring, and nothing that is sent."""
        change, before, with_cases = self._change, len(self._standings), set()
        places = {file: change.hunks_only_in([file]) - self._standings.keys() for file in sorted(self.read)}
        for place, hunks in (places | {name: frozenset([number]) for number, name in self._arguments.items()}).items():
            for number in sorted(hunks) if len(hunks) < 2 or self._effect(hunks, place, alone=False) else ():
                # A promptfoo variable that all tests share is part of each case, but is there for the prompt.
                is_shared = re.match(r"defaultTest\W+vars", change.hunks[number - 1].heading or "")
                if not is_shared and (effect := self._effect({number}, place)):
                    self._hold({number})
                    with_cases |= {place} if effect == "cases" else set()
        self._findings += [Finding.of("cases_held", files=sorted(with_cases))] * bool(with_cases)
        if len(self._standings) > before:
            self._good = self._load_good()
        if not {case.sample_id for case in self._cases} <= {case.sample_id for case in self._good.cases}:
            raise BisectError(
                "The good side lacks some of the cases, and the edits that add them change what is sent too. So the "
                "two sides cannot be run on the same cases. Commit the new cases first, or name the prompt with --path."
            )
        if _differ(self._good, self._bad.suite, strictly=False, with_scoring=False):
            self._findings.append(Finding.of("cases_differ"))

    def _effect(self, reverted: Collection[int], place: str, alone: bool = True) -> str | None:
        """Whether some hunks change the "cases" or the "scoring". If they must do so `alone`, they send the same."""
        bad = self._bad
        with suppress(BisectError), self._process(reverted) as child:
            other: TaskInTree = child.ask("describe")
            is_alike = other.solving == bad.solving
            if _differ(other.suite, bad.suite, strictly=place == self._dataset):
                # A tool may hold the cases too, so only the solvers' own code and arguments must stay.
                effect, is_alike = "cases", is_alike or bad.suite.scoring is None
                is_alike &= other.suite.solver_digests[0] == bad.suite.solver_digests[0]
            elif self._is_rescored(other.suite):
                effect, is_alike = "scoring", is_alike and not _differ(other.suite, bad.suite, strictly=True)
                is_alike &= place.endswith(".py") or not could_build_name(bad.solving, place)
            else:
                return None
            return effect if not alone or (is_alike and self._sends_the_same(child, other.suite, place)) else None
        return None if alone else "cases"

    def _sends_the_same(self, child: Child, other: Suite, place: str) -> bool:
        ids = {case.content: case.sample_id for case in other.cases}
        shared = [case for case in self._bad.suite.cases if case.content in ids]
        if not shared:  # Either every case is new, or what changed is built into each.
            targets = {case.target for case in other.cases}
            return place == self._dataset and targets.isdisjoint(case.target for case in self._bad.suite.cases)
        if self._first[-1].external:
            return True
        sent = _requests(self._rehearse(child, [ids[case.content] for case in shared]))
        with self._process(()) as same:
            return sent == _requests(self._rehearse(same, [case.sample_id for case in shared]))

    def _is_rescored(self, other: Suite) -> bool:
        bad = self._bad.suite
        differs = bad.scoring is None and other.portable_scorer_digests != bad.portable_scorer_digests
        return differs and self._loads_alike

    @cached_property
    def _loads_alike(self) -> bool:
        """Scorers that get a new temporary folder or id at each load can score only the solvers of that same load."""
        if self._good_grading == self._bad.grading_state:
            return True
        with self._process(()) as child:
            again: TaskInTree = child.ask("describe")
        return again.grading_state == self._bad.grading_state

    def _sort_unread(self, unread: set[str]) -> tuple[set[str], set[str]]:
        """Of two revisions, an unread file is tested only if the eval's code could name it, and may read it later."""
        change, later = self._change, set(filter(self._may_read, unread))
        prompts = {name for name in unread & change.versions.named if not is_for_people(name)}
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

    def _outside_git(self, history: Revisions, unread: Collection[str]) -> Iterator[Finding]:
        """Both sides get the user's own copy of a file that is in neither revision, which can hide a change."""
        root, tracked = self._processes.tree.root, files_in_commit(history.repo, history.bad, history.bad)
        others = {name: text for name, text in self._texts.items() if name not in tracked and name not in self.read}
        ignored = {name for name in others if not (root / name).resolve().is_relative_to(root)}
        # A file that the eval finds by a pattern may be new. One that it names is needed, or is used by one side only.
        found = sorted(name for name in others.keys() - ignored if not names_file(self._code, name))
        if found and not any(name.endswith(".py") for name in others.keys() - ignored):
            yield Finding.of("untracked_file", files=found)
        if made := sorted(name for name in ignored if not (name.endswith(".py") or kind_of_file(name))):
            blobs = [f"{commit}:{name}" for name in sorted(unread) for commit in (history.good, history.bad)]
            texts = dict(zip(blobs, read_blobs(history.repo, blobs), strict=True))
            for file in made:
                sources = {blob.partition(":")[2] for blob in blobs if helps_to_make(texts[blob], file, others[file])}
                yield from [Finding.of("generated_file", file=file, sources=sorted(sources))] * bool(sources)

    def _may_read(self, name: str) -> bool:
        """Whether the eval could get at a file later in a sample, or in one that was not rehearsed."""
        if is_inert(self._change, name):
            may_be_listed = self._reaches_anywhere and not is_for_people(name)
            return (could_name if may_be_listed else names_file_or_folder)(self._code, name)
        return self._reaches_anywhere or could_name(self._code, name)

    @cached_property
    def _reaches_anywhere(self) -> bool:
        return self._bad.has_sandbox or reaches_anywhere(self._code, self._bad.solving)

    @cached_property
    def _texts(self) -> dict[str, str]:
        """The bad side's text of all that the eval read."""
        paths = {name: self._processes.tree.root / name for draw in self._draws for name in draw.files}
        small = {name: path for name, path in paths.items() if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES}
        return {name: path.read_text(errors="replace") for name, path in small.items()}

    @cached_property
    def _code(self) -> str:
        """All the text that could name a file for the eval, on either side."""
        old = [text for name, text in self._change.text.good.items() if name in self.read]
        return "\n".join([*self._texts.values(), *old, repr(self._choice.task_args)])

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
        tree, paths = self._processes.tree, self._processes.paths
        location = os.path.normpath(tree.cwd / (self._bad.suite.location or ""))
        return next((n for n in paths for path in paths[n] if location.endswith(f"/{tree.root.name}/{path}")), None)

    @property
    def _arguments(self) -> dict[int, str]:
        """The hunks that are task arguments, with their names."""
        return {number: hunk.name for number, hunk in self._change.settings.items() if "task_args." in hunk.name}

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

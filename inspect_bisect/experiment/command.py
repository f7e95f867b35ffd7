"""The route of `--command`: what is held the same on both sides, and whether the change arrives at all."""

import math
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from pathlib import Path

from ..change.change import Change, read_change
from ..change.quotes import is_for_people
from ..change.sources.changes import kind_of_file
from ..change.sources.files import files_on_disk
from ..change.variant import Variant
from ..digests import digest
from ..draws.draw import Draw
from ..draws.evaluator import Evaluator
from ..draws.journal import Journal
from ..draws.measure import Measure
from ..draws.queue import Budget
from ..draws.runner import Suite
from ..english import listing
from ..errors import BisectError
from ..findings import Finding
from ..runners.choice import EvalChoice
from ..runners.command.results import SCORER
from ..runners.command.runner import CommandRunner
from ..runners.command.start import Command
from ..runners.command.trees import isolate
from ..runners.tree import Places, submodule_complaint
from ..scale import Scale
from ..settings import Progress, Settings
from ..store.folder import Identity
from ..text_files import read_text
from ..trials import OutOfBudget
from .cases import choose_cases
from .controls import illegible, scores_higher
from .experiment import Route, Standing
from .file_roles import hunks_of_cases, is_inert, is_prose, looks_like_a_prompt, may_be_the_eval
from .first_runs import DoesNotRun, FirstRun, FirstRuns
from .identity import identity_before_running, require_same_files
from .measures import choose_aims
from .places import tree_for

OpenFolder = Callable[[Identity], AbstractContextManager[tuple[Journal, Progress]]]
"""Holds the run's folder. Only running a command shows its cases, and those runs are paid for like any others."""

_LEAST_PATIENCE = 120
_WAYS_TO_ARRIVE = (
    "A service that was started elsewhere, or a copy of the file outside the project, gets none of the variants. Let "
    "the command start the service itself, and find its files from the current folder."
)


def command_route(
    change: Change, choice: EvalChoice, settings: Settings, stack: ExitStack, open_folder: OpenFolder, is_a_glance: bool
) -> Route:
    """`stack` ends the command's processes. A glance at some answers gives no verdict, so it pays for no control."""
    versions = change.versions
    if versions.logs or versions.results or any(versions.registered):
        raise BisectError("--command runs your project's files. Give two files, two folders or two git revisions.")
    if not (change.all or versions.is_whole_revisions or change.names[0] == change.names[1]):
        raise BisectError(f"The prompts of {' and '.join(change.names)} are identical. Give two versions that differ.")
    if versions.named and (more := {name for name in change.files.values() if not kind_of_file(name)}):
        # Code is split too, since one file may hold both a case and a setting.
        change = read_change(*change.names, settings.paths, settings.split_moves, prompts=settings.prompts, also=more)
    # The config's model is not the command's. A promptfoo config's is.
    change = change if versions.provider else change.with_settings([])
    tree, places = tree_for(change)
    with open_folder(identity_before_running(change, choice)) as (journal, progress):
        isolate(tree, journal.path.parent)
        tree.write(places, change.bad)
        require_same_files(tree.root, journal)
        command = Command(choice.task, tree, places, change.versions.provider, settings.jobs, journal.redact)
        stack.enter_context(closing(command))
        try:
            return _Survey(change, settings, command, places, journal, progress).route(is_a_glance)
        except OutOfBudget:
            raise BisectError(
                "The budget does not cover the first runs of the command, which show its cases and what it reads. "
                "Raise --max-calls."
            ) from None


class _Survey:
    """Runs the bad side, settles what the good side is, and looks for the change in what the command read."""

    def __init__(
        self, change: Change, settings: Settings, command: Command, places: Places, journal: Journal, progress: Progress
    ) -> None:
        self._change, self._settings, self._command, self._journal = change, settings, command, journal
        self._progress, self._findings, self._held = progress, list[Finding](), frozenset[int]()
        self._prompts, self._failure = self._changed_prompts(), ""
        self._other_prompts = set() if self._prompts else self._unchanged_prompts()
        self._paths = {name: {*places.get(name, [name])} for name in {*change.file_names, *self._other_prompts}}
        self._of_the_eval = {n for n in change.file_names if may_be_the_eval(n, command.line)} - self._prompts
        if not change.versions.is_whole_revisions:
            self._of_the_eval.clear()
        suspects = self._prompts or self._other_prompts or self._paths.keys() - self._of_the_eval
        self._first = FirstRuns(
            command, journal, settings, progress, self._in_tree(self._paths), self._in_tree(suspects)
        )
        self._bad = self._first.of(change.bad, change.names[1], [str(id) for id in settings.cases] or None)
        self._cases = choose_cases(list(self._bad.cases), settings)

    def route(self, is_a_glance: bool) -> Route:
        change = self._change
        if is_a_glance:
            return Route(change, self._runner(), self._cases, in_scratch_trees=True)
        if change.names[0] != change.names[1]:
            self._settle_the_good_side()
        if complaint := submodule_complaint(self._command.template.repo, self._read):
            raise BisectError(complaint)
        self._refuse_originals()
        unread = change.files_of(change.all - self._held) - self._read
        if unreachable := unread - self._require_arrival(unread):
            self._findings.append(Finding.of("unreachable", files=sorted(unreachable)))
        standings: dict[int, Standing] = dict.fromkeys(change.hunks_only_in(unreachable), "unreachable")
        standings |= dict.fromkeys(self._held, "held")
        return Route(change, self._runner(), self._cases, standings, self._findings, in_scratch_trees=True)

    def _settle_the_good_side(self) -> None:
        """The good side has its own files, but for the cases and the scoring.

        A file that may hold those may also shape what is sent. So the good side keeps its own, and any harm in the
        edits is found. But edits that only raise the score could hide harm elsewhere, so both sides get those.
        """
        change, ids = self._change, [case.id for case in self._bad.cases]
        removed = {name for name, paths in self._paths.items() if not any(map(self._exists, paths))}
        in_use = self._read | removed
        sure = frozenset[int]().union(*(hunks_of_cases(change, name, ids) for name in in_use & self._of_the_eval))
        live = change.all - change.hunks_only_in(self._paths.keys() - in_use)
        unsure = live & change.hunks_only_in(self._of_the_eval) - sure
        others = live - sure - unsure
        own = self._try(sure) if unsure or others else self._bad
        lent = own if not unsure else self._try(sure | unsure) if others else self._bad
        if sure and not (own and lent and own.unscored <= lent.unscored):  # New tests may need other new code.
            sure, unsure = frozenset(), sure | unsure
            own = self._try(sure)
        if own and not (unsure and others and lent and self._only_raise(sure, unsure, own.ids, lent.ids)):
            self._held, good = sure, own
        elif lent and (own or change.files_of(unsure).isdisjoint(self._files_of_the_good_side())):
            self._held, good = sure | unsure, lent
        else:
            raise BisectError(f"The good side cannot be run from its own files. {self._failure}")
        self._findings += [Finding.of("cases_held", files=sorted(change.files_of(sure)))] * bool(self._held & sure)
        self._findings += [Finding.of("eval_held", files=sorted(change.files_of(unsure)))] * bool(self._held & unsure)
        # A hunk that removes a function together with its test is no part of the eval alone.
        is_entangled = self._of_the_eval & in_use & change.files_of(others)
        expected = (self._bad if is_entangled else lent or good).ids
        self._match_cases(good, expected, has_own_cases=bool(is_entangled) or self._held != sure | unsure)

    def _only_raise(self, sure: frozenset[int], unsure: frozenset[int], own: set[str], lent: set[str]) -> bool:
        """Whether the unsure edits raise some score, or bring a case that the change breaks, and lower no score."""
        change = self._change
        without, with_them = change.variant(sure), change.variant(sure | unsure)
        if self._beats(without, with_them, own & lent):
            self._findings.append(Finding.of("maybe_stricter", files=sorted(change.files_of(unsure))))
            return False
        return self._beats(with_them, without, own & lent) or self._beats(with_them, change.bad, lent - own)

    def _match_cases(self, good: FirstRun, expected: set[str], has_own_cases: bool) -> None:
        """`expected` are the ids of the bad side's eval. A case that only the prompt makes vanish stays in."""
        if not self._is_narrowed:
            self._cases += [case for case in good.cases if str(case.id) in expected - self._bad.ids]
            if removed := sorted(good.ids - expected - self._bad.ids):
                self._findings.append(Finding.of("removed_cases", cases=removed))
        if has_own_cases and (new := [case for case in self._cases if str(case.id) not in good.ids]):
            self._cases = [case for case in self._cases if case not in new]
            if not self._cases:
                raise BisectError("The two sides have no case in common. Commit the change to the cases by itself.")
            self._findings.append(Finding.of("new_cases", cases=[case.id for case in new]))

    def _try(self, held: frozenset[int]) -> FirstRun | None:
        try:
            return self._run_good(held)
        except DoesNotRun as error:
            self._failure = str(error)
            return None

    def _run_good(self, held: frozenset[int]) -> FirstRun:
        ids = [str(case.id) for case in self._cases] if self._is_narrowed else None
        side = self._change.names[0] + f" with the new {listing(sorted(self._change.files_of(held)), 3)}" * bool(held)
        run = self._first.of(self._change.variant(held), side, ids, len(self._cases))
        if self._bad.reporting == "exit code" != run.reporting:
            raise BisectError(f"The command gave no results on {self._change.names[1]}. {self._bad.last_output}")
        if run.reporting != self._bad.reporting:
            del self._first.runs[self._change.variant(held)]
            raise DoesNotRun(f"The command gave no results. {run.last_output}")
        return run

    def _refuse_originals(self) -> None:
        """An editor may well open a file during one run, but hardly during each."""
        originals = set.intersection(*(run.originals for run in self._first.runs.values()))
        names = (name for name in self._change.files_of(self._change.all - self._held) if self._paths[name] & originals)
        if files := sorted(name for name in names if name in self._prompts or not is_inert(self._change, name)):
            raise BisectError(
                f"While the command ran, {listing(files, 5)} was read from your own tree and not from the scratch "
                f"copy. The cause may be an absolute path, a link or an editable install. {_WAYS_TO_ARRIVE}"
            )

    def _require_arrival(self, unread: set[str]) -> set[str]:
        """Refuse unless the application is shown to run from the scratch tree. Returns the prompts that may not."""
        change, read, prompts = self._change, self._read, self._prompts
        may_call = any(run.may_call_a_service for run in self._first.runs.values())
        used = self._seen(lambda run: run.read - run.read_in_passing)
        if prompts:
            doubted = prompts & read - used
            groups = [doubted] if change.names[0] == change.names[1] else [{name} for name in sorted(doubted)]
            arrived = (prompts & used).union(*(group for group in groups if group and self._scores_depend_on(group)))
            if not arrived:
                raise self._refusal(prompts)
            untested = ((prompts if may_call else doubted) - arrived) & change.files_of(change.all)
            self._findings += [Finding.of("unread_prompts", files=sorted(untested))] * bool(untested)
            return untested
        changed = {name for name in change.files_of(change.all - self._held) if not is_inert(change, name)}
        if may_call and changed:
            # Without a prompt to go by, a file that was read may be only the service's client.
            witnesses = self._other_prompts or {*filter(is_prose, changed & read)}
            is_shown = used & witnesses if witnesses else changed <= used
            if not (is_shown or self._scores_depend_on((witnesses or changed) & read)):
                raise self._refusal(self._other_prompts or changed - used)
        return set()

    def _refusal(self, files: set[str]) -> BisectError:
        names = listing(sorted(files - self._read or files), 5)
        cause = f"The command did not read {names}."
        if files <= self._read:
            cause = f"The command opens {names}, but scores the same when that text is made illegible."
        advice = (
            "" if self._prompts or self._other_prompts else " If it does so already, name the prompt with --prompt."
        )
        if not self._change.versions.history:
            advice = " Check too that the file which it reads holds one of the two versions."
        return BisectError(f"{cause} So the change cannot be tested. {_WAYS_TO_ARRIVE}{advice} {self._bad.last_output}")

    def _scores_depend_on(self, files: set[str]) -> bool:
        """Whether the two sides differ in score for no other reason, or else either does from its illegible twin."""
        change, ids = self._change, {str(case.id) for case in self._cases}
        good, root = change.variant(self._held), self._command.template.root
        pairs = [(good, change.bad)] * (change.files_of(change.all - self._held) & self._read <= files)
        pairs *= not change.settings
        texts = {}
        for name in files:
            with suppress(BisectError):
                texts[name] = read_text(root / min(self._paths[name]))
        for side, own in ((change.bad, texts), (good, {name: good.files[name] for name in files & {*good.files}})):
            if (twin := {name: illegible(name, text) for name, text in own.items()}) != own:
                pairs.append((side, side.with_files(twin)))
        if files:
            self._progress.say(f"Checking that the scores depend on {listing(sorted(files), 5)}.")
        pairs = [pair for pair in pairs if files and pair[0] != pair[1]]
        return any(self._beats(one, other, ids) or self._beats(other, one, ids) for one, other in pairs)

    def _beats(self, one: Variant, other: Variant, ids: Collection[str]) -> bool:
        settings = self._settings
        score = choose_aims("", [SCORER], {}, settings, every_score=False)[0].measure

        def or_the_worst(draw: Draw) -> float:
            """An answer to an illegible prompt may well end its case in an error."""
            return 0 if draw.is_call and math.isnan(score(draw)) else score(draw)

        budget = Budget(settings.budget(len(self._cases)), settings.token_budget, settings.max_cost)
        measure = Measure(Scale(), reader=or_the_worst)
        evaluator = Evaluator(self._runner(), self._cases, self._journal, measure, budget, Progress())
        return scores_higher(evaluator, one, other, [n for n, case in enumerate(self._cases) if str(case.id) in ids])

    def _runner(self) -> CommandRunner:
        runs, bad, line = self._first.runs, self._bad, self._command.line
        scoring = digest([line, bad.eval_digest])
        suite = Suite(
            name=line,
            cases=bad.cases,
            scorers=[SCORER],
            unused_scorers=[],
            scorer_digest=scoring,
            portable_scorer_digests=[scoring],
            solver_digests=[digest(line)],
            model="",
        )
        known = [case.id for run in reversed(runs.values()) for case in run.cases]
        patience = self._settings.generate.get("timeout") or max(_LEAST_PATIENCE, 10 * bad.longest_wait)
        return CommandRunner(self._command, suite, known, bad.reporting, patience, runs)

    def _changed_prompts(self) -> set[str]:
        versions, names = self._change.versions, self._change.file_names
        if not versions.is_whole_revisions:
            return {name for name in names if not is_for_people(name)} or {*names}
        if self._settings.prompts:
            return {name for name in names if self._is_called_a_prompt(name)}
        return {*filter(looks_like_a_prompt, names)}

    def _is_called_a_prompt(self, name: str) -> bool:
        path, prompts = self._command.template.repo / name, self._settings.prompts
        is_under = any(path.is_relative_to(Path(prompt).resolve()) for prompt in prompts)
        return (is_under or (name in self._change.versions.named and not self._settings.paths)) and not is_for_people(
            name
        )

    def _unchanged_prompts(self) -> set[str]:
        tree = self._command.template
        places = (Path(tree.translate(str(Path(prompt).resolve()))) for prompt in self._settings.prompts)
        files = (place / name for place in places if place.is_relative_to(tree.root) for name in files_on_disk(place))
        return {file.relative_to(tree.root).as_posix() for file in files if not is_for_people(file.name)}

    def _files_of_the_good_side(self) -> set[str]:
        whole = self._change.versions.whole_files
        return {*self._change.text.good, *(name for name in whole if whole[name][0])}

    @property
    def _is_narrowed(self) -> bool:
        return bool(self._settings.cases or self._settings.slices or self._settings.limit)

    @property
    def _read(self) -> set[str]:
        return self._seen(lambda run: run.read)

    def _seen(self, paths_of: Callable[[FirstRun], set[str]]) -> set[str]:
        paths = {path for run in self._first.runs.values() for path in paths_of(run)}
        return {name for name in self._paths if self._paths[name] & paths}

    def _in_tree(self, names: Collection[str]) -> set[str]:
        return {path for name in names for path in self._paths[name]}

    def _exists(self, path: str) -> bool:
        return (self._command.template.root / path).exists()

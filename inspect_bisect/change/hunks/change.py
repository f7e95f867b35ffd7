"""A change between two versions of a prompt."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from ...errors import BisectError
from .dependencies import find_dependencies
from .describe import describe, describe_endings, position
from .edits import EditScript, too_many_edits
from .files import ChangedFile, too_deep
from .hunk import Hunk, HunkId
from .moves import join_moves
from .partials import Inlined, restore_partials
from .partition import partition
from .patch import unified_diff
from .subsets import Subset, parse_subset
from .syntax import logic_words, variable_names
from .validity import Group, Validator

Files = Mapping[str, str]

MAX_CHARACTERS = 2_000_000
MAX_HUNKS = 5_000
# Subsets are tried until this much text has been checked, within these bounds on their number.
_TRIAL_CHARACTERS, _FEWEST_TRIALS, _MOST_TRIALS = 1_500_000, 16, 128


def split_change(good: Files, bad: Files, *, split_moves: bool = False, last: Collection[str] = ()) -> "TextChange":
    """Split the change between two versions of a prompt into hunks.

    Args:
        good: The text of each file by its name, whose extension gives its format.
        bad: Likewise. A name that one side lacks is an added or removed file.
        split_moves: Give a move as a deletion and an insertion.
        last: The files whose hunks are numbered after those of the others.

    Raises:
        BisectError: A changed file does not parse, or the change is past a limit of size, nesting or hunks.
    """
    names = sorted(name for name in {*good, *bad} if good.get(name) != bad.get(name))
    for end, version in (("good", good), ("bad", bad)):
        sizes = {name: len(version.get(name, "")) for name in names}
        if sum(sizes.values()) > MAX_CHARACTERS:
            raise BisectError(
                f"The changed files hold {sum(sizes.values()):,} characters in the {end} version, and the limit is "
                f"{MAX_CHARACTERS:,}. The largest is {max(sizes, key=sizes.__getitem__)}. Name only the prompt's files."
            )
    script, old, new = EditScript(split_moves), dict(good), dict(bad)
    inlined = [] if split_moves else restore_partials(old, new)
    try:
        changed = (name for name in names if old.get(name) != new.get(name))
        files = [ChangedFile(script, name, old.get(name), new.get(name)) for name in changed]
    except RecursionError:
        raise too_deep(script.file) from None
    if not split_moves:
        join_moves(script, files)
    script.inseparable += list(find_dependencies(script, files))
    return TextChange(good, bad, script, files, old, inlined, last)


class TextChange:
    """The hunks between two versions of a prompt, and the text of any subset of them. Made by `split_change`.

    Attributes:
        good: The good version's files.
        bad: The bad version's files.
        hunks: In order of file and line, numbered from 1.
        all: The numbers of all hunks.
        warnings: What a user should know before trusting a subset.
    """

    def __init__(
        self,
        good: Files,
        bad: Files,
        script: EditScript,
        files: Sequence[ChangedFile],
        good_with_partials: Files,
        inlined: Sequence[Inlined],
        last: Collection[str],
    ) -> None:
        self.good: Files = dict(good)
        self.bad: Files = dict(bad)
        self._last = last
        self._script, self._good_with_partials, self._inlined = script, good_with_partials, inlined
        self._files = {file.name: file for file in files}
        self._checks = script.validators
        size = sum(max(len(file.good.text), len(file.bad.text)) for file in files)
        self._trials = min(max(_TRIAL_CHARACTERS // (size or 1), _FEWEST_TRIALS), _MOST_TRIALS)
        self._edits: dict[HunkId, Group] = {}
        self._parts: dict[int, tuple[Hunk, ...]] = {}
        self._inseparable = _by_edit(partition(range(script.next), script.inseparable))

        groups = self._gather()
        if len(groups) > MAX_HUNKS:
            raise too_many_edits(f"{len(groups):,} hunks, and the limit is {MAX_HUNKS:,}")
        hunks = self._describe(self._merge_until_valid(groups, self._checks, [set()]))
        self._inlining_hunks = dict(enumerate(inlined, len(hunks) + 1))
        for index, (number, each) in enumerate(self._inlining_hunks.items()):
            hunks += (_relocated(each.hunk(number, good_with_partials), inlined[:index]),)
            self._edits[number] = []
        # Last, so that the other hunks have the numbers that they would have without it.
        self._endings_hunk = len(hunks) + 1
        if restyled := next((file for file in files if file.endings_differ), None):
            hunks += (describe_endings(self._endings_hunk, restyled),)
            self._edits[self._endings_hunk] = []
        self.hunks = hunks
        self.all = frozenset(range(1, len(hunks) + 1))
        self.warnings = _variable_warnings(good, bad)

    def render(self, subset: Iterable[HunkId]) -> dict[str, str]:
        """Return the good files with just these hunks and parts applied."""
        subset = frozenset(subset)
        applied = self._applied(subset)
        texts: dict[str, str | None] = dict(self._good_with_partials)
        for name, file in self._files.items():
            texts[name] = file.render(applied, bad_endings=self._endings_hunk in subset)
        files = {name: text for name, text in texts.items() if text is not None}
        for number, inlined in reversed(self._inlining_hunks.items()):
            if (number in subset) == inlined.in_bad:
                inlined.inline(files)
        return files

    def files_of(self, hunk_id: int) -> set[str]:
        """Return the files that a hunk edits. A move has two, and so may a name and its uses."""
        inlined = self._inlining_hunks.get(hunk_id)
        files = {self._script.edits[edit].file for edit in self._edits[hunk_id]}
        return {self.hunks[hunk_id - 1].file, *files, *([inlined.partial, inlined.parent] if inlined else [])}

    def parts(self, hunk_id: int) -> tuple[Hunk, ...]:
        """Return a hunk's sentences, items or word groups, with ids such as "11.2". Empty if it cannot be divided."""
        if hunk_id not in self._parts:
            edits = self._applied([hunk_id])
            groups = _groups_of(edits, self._inseparable)
            if len(groups) > 1 and self._checks_for_parts:
                groups = self._merge_until_valid(
                    groups, self._checks_for_parts, [set(), set(self._inseparable) - edits]
                )
            self._parts[hunk_id] = self._describe(groups, hunk_id) if len(groups) > 1 else ()
        return self._parts[hunk_id]

    def runs(self) -> list[list[int]]:
        """Return each run of two or more hunks that may be one edit: see `Edit.touches`."""
        numbers = [number for number, hunk in enumerate(self.hunks, 1) if hunk.kind != "whitespace"]
        edits = {number: [self._script.edits[edit] for edit in self._edits[number]] for number in numbers}
        runs: list[list[int]] = []
        for number in numbers:
            if runs and any(a.touches(b) for a in edits[runs[-1][-1]] for b in edits[number]):
                runs[-1].append(number)
            else:
                runs.append([number])
        return [run for run in runs if len(run) > 1]

    def problem(self, subset: Iterable[HunkId]) -> str | None:
        """Say why this subset's rendering is invalid, or return None if it may be sent."""
        applied = self._applied(subset)
        return next(filter(None, (check.problem(applied) for check in self._checks)), None)

    def parse_subset(self, spec: object) -> Subset:
        """Read a subset such as "1-3,7", "none", "all,-7" or "11.2", in any type that Inspect's -T hands over.

        Raises:
            BisectError: It cannot be read, or names a hunk that does not exist.
        """
        return parse_subset(spec, len(self.hunks), lambda number: [part.id for part in self.parts(number)])

    def patch(self, subset: Iterable[HunkId], context: int = 3) -> str:
        """Return a unified diff for `git apply` that turns the bad files into this subset's rendering."""
        return unified_diff(self.bad, self.render(subset), context)

    def _applied(self, subset: Iterable[HunkId]) -> set[int]:
        applied: set[int] = set()
        for hunk_id in subset:
            # Parsing an id works out the parts of its hunk, or says why there is no such id.
            for known in [hunk_id] if hunk_id in self._edits else self.parse_subset(str(hunk_id)):
                applied.update(self._edits[known])
        return applied

    def _gather(self) -> list[Group]:
        """Return the edits of each hunk, with all the mere whitespace of a file in one."""
        script = self._script
        groups = []
        whitespace: dict[str, Group] = {}
        for group in partition(range(script.next), [*script.groups, *script.inseparable]):
            if all(script.edits[edit].kind == "whitespace" for edit in group):
                whitespace.setdefault(script.edits[group[0]].file, []).extend(group)
            else:
                groups.append(group)
        return [*groups, *whitespace.values()]

    @cached_property
    def _checks_for_parts(self) -> list[Validator]:
        """The checks that parts can fail. Trying the parts of all hunks at once spares a parse for each hunk."""
        return [
            check
            for check in self._checks
            if not check.passes(_groups_of(check.edits, self._inseparable), 2 * self._trials)
        ]

    def _merge_until_valid(
        self, groups: Sequence[Group], checks: Sequence[Validator], backgrounds: Sequence[set[int]]
    ) -> list[Group]:
        """Merge groups until their subsets are valid, with each background of other edits applied."""
        group_of = _by_edit(groups)
        for check in checks:
            for background in backgrounds:
                inside = _groups_of(check.edits, group_of)
                group_of |= _by_edit(check.merge_until_valid(inside, background, self._trials))
        return _groups_of(group_of, group_of)

    def _describe(self, groups: Sequence[Group], parent: int | None = None) -> tuple[Hunk, ...]:
        edits = self._script.edits
        hunks = []
        groups = sorted(groups, key=lambda group: position([edits[n] for n in group]))
        for number, group in enumerate(sorted(groups, key=lambda group: edits[group[0]].file in self._last), 1):
            hunk_id = number if parent is None else f"{parent}.{number}"
            self._edits[hunk_id] = group
            hunks.append(_relocated(describe(hunk_id, [edits[n] for n in group], self._files), self._inlined))
        return tuple(hunks)


def _relocated(hunk: Hunk, inlined: Sequence[Inlined]) -> Hunk:
    for each in reversed(inlined):
        hunk = each.relocated(hunk)
    return hunk


def _by_edit(groups: Iterable[Group]) -> dict[int, Group]:
    return {edit: group for group in groups for edit in group}


def _groups_of(edits: Iterable[int], group_of: Mapping[int, Group]) -> list[Group]:
    return sorted({group[0]: group for edit in edits if (group := group_of.get(edit))}.values())


def _variable_warnings(good: Files, bad: Files) -> tuple[str, ...]:
    old, new = ({name for text in files.values() for name in variable_names(text)} for files in (good, bad))
    old_logic, new_logic = (logic_words("\n".join(files.values())) for files in (good, bad))
    return tuple(
        f"Only the {end} version uses the template variable{'s' * (len(names) > 1)} {', '.join(sorted(names))}."
        for end, names in (("good", old - new - new_logic), ("bad", new - old - old_logic))
        if names
    )

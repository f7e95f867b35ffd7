"""What a process in a scratch tree reads: the variant's files, and never the user's own copies of them."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from ....draws.draw import Draw
from ...reads import Reads
from ...tree import submodule_complaint, was_read


class TreeWatch:
    """Listens for the rest of the process. `paths` gives the places of each changed file in either tree."""

    def __init__(self, repo: Path, scratch: Path, paths: Mapping[str, Sequence[str]]) -> None:
        self._names = {path: name for name, places in paths.items() for path in places}
        self._originals, self._copies, self._stack = Reads(repo), Reads(scratch), ExitStack()
        self._quoted: set[str] = set()
        for reads in (self._originals, self._copies):
            self._stack.enter_context(reads.listening())

    def complaint(self) -> str | None:
        folders = {str(folder) for name in self._originals.names | self._copies.names for folder in Path(name).parents}
        if not (read := self._originals.names & self._names.keys()):
            return submodule_complaint(self._originals.root, folders & self._names.keys())
        return (
            f"The task read {self._originals.root / min(read)} from your own tree and not from the scratch copy, so it "
            "did not run the version under test. Make it find that file by a relative path or an ordinary import."
        )

    def complete(self, draw: Draw, must_be_quoted: Collection[str] = ()) -> None:
        """Add the files to a draw. A changed one has arrived once it is read, and quoted too if it must be."""
        copies, read = self._copies, self.read
        self._quoted.update(draw.quoted)
        draw.pieces = sorted(name for name in read if name in self._quoted or name not in must_be_quoted)
        draw.scorer_files = sorted({self._names[path] for path in copies.by_scorers & self._names.keys()})
        draw.files = copies.news(self._names, apart_from=copies.root / ".bisect")

    @property
    def read(self) -> set[str]:
        """The changed files that this process or any of its programs has read."""
        opened, root = self._copies.names, self._copies.root
        return {name for path, name in self._names.items() if path in opened or was_read(root / path)}

    @property
    def read_by_scorers_alone(self) -> set[str]:
        return {self._names[path] for path in (self._copies.by_scorers - self._copies.by_others) & self._names.keys()}

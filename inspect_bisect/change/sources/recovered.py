"""What two logs yield: files, the places where those stand, and what could not be recovered."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...findings import Finding
from .requests import Sighting, Toolset
from .rewrites import Rewrite
from .templates import Column
from .tool_edits import ToolEdit
from .varying import VaryingValue

# Hunks are numbered in the order of their files' names. This one comes after all those of a first request.
LATER = "while-running/"


@dataclass
class Recovered:
    """Two logs' prompts.

    Attributes:
        good: Text by file name.
        bad: Text by file name.
        stems: For a tool's description or a later message, the stems of the texts in which to look for it.
        unchanged: The texts that both logs sent in the same place. One may look like a version of a file.
        tool_edits: The differences in tools that can be tested.
        findings: What the user should know, such as the differences that cannot be tested.
        varying: The values that were taken for the task's own, such as the day's date, and are no edits.
        placeholders: The number of each placeholder so far.
    """

    good: dict[str, str] = field(default_factory=dict)
    bad: dict[str, str] = field(default_factory=dict)
    stems: dict[str, frozenset[str]] = field(default_factory=dict)
    unchanged: set[Sighting] = field(default_factory=set)
    tool_edits: list[ToolEdit] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    varying: list[VaryingValue] = field(default_factory=list)
    placeholders: dict[Column, int] = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter)

    @property
    def is_first_request_changed(self) -> bool:
        return any(self.good[name] != self.bad[name] for name in self.good if not name.startswith(LATER))

    def add(self, title: str, rewrite: Rewrite, stems: Iterable[str] = ()) -> str:
        """Add a file unless the same edit to the same place has one already, and return its name."""
        stems = frozenset(stems)
        for name in self.stems:
            if (self.good[name], self.bad[name], self.stems[name]) == (*rewrite, stems):
                return name
        self._counts[title] += 1
        name = f"{title}.md" if self._counts[title] == 1 else f"{title}-{self._counts[title]}.md"
        self.good[name], self.bad[name] = rewrite
        if stems:
            self.stems[name] = stems
        return name

    def keep(self, toolsets: Iterable[Toolset], stems: Iterable[str], text: str) -> None:
        """Note a text that both logs sent in the same place."""
        self.unchanged |= {Sighting(tools, stem, text) for stem in stems for tools in toolsets}

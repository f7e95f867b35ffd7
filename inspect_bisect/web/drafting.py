"""A draft on top of what others have saved since it was started."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property

from ..change.merging import Merge, as_saved, as_typed, merge_texts
from ..errors import BisectError
from ..store.drafts import Draft
from ..store.history import CommitDraft
from ..store.history.branches import write_commits
from ..store.requests import ChangeRequest, Repository, conflicts, list_requests
from ..store.requests.editing import merged_with_base, name_now
from .choices import chosen_text
from .editable import check_edit


@dataclass(frozen=True)
class RebasedDraft:
    """A draft, and where it would go if it were submitted now.

    Attributes:
        request: The request that it revises, while that is open.
        start: That request's tip, or else the base's.
        file: The prompt's name there.
        current: Its text there. None if it is no longer one of the prompts.
    """

    repository: Repository
    draft: Draft
    request: ChangeRequest | None
    start: str
    file: str
    current: str | None

    @classmethod
    def of(cls, repository: Repository, draft: Draft) -> "RebasedDraft":
        requests = list_requests(repository) if draft.branch else []
        request = next((each for each in requests if (each.branch, each.state) == (draft.branch, "open")), None)
        start = request.tip if request else repository.base_tip()
        file = name_now(repository, start, draft.file)
        return cls(repository, draft, request, start, file, repository.texts(start, [file]).get(file))

    @property
    def is_behind(self) -> bool:
        return self.current is not None and as_typed(self.current) != self.draft.original

    @cached_property
    def merge(self) -> Merge:
        return merge_texts(self.file, self.draft.original, self.current or self.draft.original, self.draft.text)

    @cached_property
    def text(self) -> str:
        """The file with the draft's edits and everyone else's."""
        return as_saved(chosen_text(self.file, self.merge, self.draft.choices), self.current or "")

    @property
    def digest(self) -> str:
        """Changes with all that `commit_on_base` depends on."""
        inputs = [self.repository.base_tip(), self.start, self.draft.text, self.draft.choices]
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()

    def check(self) -> str:
        """Refuse a draft that cannot be submitted, and return the text that it would replace."""
        if self.current is None:
            raise BisectError(
                f"{self.file} is no longer one of the prompts. Your text is kept here, to copy to another prompt. If "
                "the file was moved, ask whoever runs the app to start it again."
            )
        if self.draft.text == self.draft.original:
            raise BisectError("Nothing has changed yet. Edit the text first.")
        check_edit(self.file, self.text, [self.current])
        return self.current

    def commit_on_base(self) -> str:
        """What would be live once the draft is merged. No branch leads to this commit, so git removes it in time."""
        step = CommitDraft(f"Try the draft {self.draft.id}\n", {self.file: self.text})
        [commit] = write_commits(self.repository.root, self.start, [step])
        if not (self.request and self.request.is_behind):
            return commit
        if conflicts(revised := replace(self.request, tip=commit)):
            raise BisectError(
                "The live version has since changed the same words. Choose between the two on the change request's "
                "page, then come back. Your draft is kept."
            )
        return merged_with_base(revised)

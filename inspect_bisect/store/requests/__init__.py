"""Change requests, with git as the only store.

A request is a branch that changes a prompt. What happens to it is kept in git notes. Its branch only ever gains
commits, and moves only from the commit that the caller saw, so nothing that anyone saved is lost.
"""

from .editing import bring_up_to_date, conflicts, open_request, revise
from .events import REQUEST_NOTES_REF, MeasuredEdit, RequestEvent, add_event, read_events
from .gate import change_arguments, gate_digest, settings_for
from .merging import merge_request
from .outside import note_outside_merges
from .remote import is_pushed, pull_request_url, push
from .repository import BranchMoved, Repository
from .request import ChangeRequest, changed_files, find_request, list_requests

__all__ = [
    "REQUEST_NOTES_REF",
    "BranchMoved",
    "ChangeRequest",
    "MeasuredEdit",
    "Repository",
    "RequestEvent",
    "add_event",
    "bring_up_to_date",
    "change_arguments",
    "changed_files",
    "conflicts",
    "find_request",
    "gate_digest",
    "is_pushed",
    "list_requests",
    "merge_request",
    "note_outside_merges",
    "open_request",
    "pull_request_url",
    "push",
    "read_events",
    "revise",
    "settings_for",
]

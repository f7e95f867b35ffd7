"""The text that a finished `fix` proposes for a change request."""

from ..store.requests import ChangeRequest
from .workspace import Workspace


def proposed_fix(workspace: Workspace, request: ChangeRequest) -> dict[str, str]:
    """The new text of each file that it changes."""
    job = workspace.request_job("fix", request)
    if workspace.jobs.state(job) != "finished":
        return {}
    repaired, current = workspace.jobs.folder(job).path / "repaired", request.change.bad
    texts = {name: (repaired / name).read_bytes().decode() for name in current if (repaired / name).is_file()}
    return {name: text for name, text in texts.items() if text != current[name]}

"""A request on the remote, and its page on the forge."""

import re
from urllib.parse import quote

from ...change.sources.git import git_text
from ..history.remote import push_branch
from .repository import Repository

_REMOTE_URL = re.compile(
    r"(?:https?://(?:[^/]*@)?(?P<web>[\w.-]+(?::\d+)?)/|ssh://(?:[^/]*@)?(?P<ssh>[\w.-]+)(?::\d+)?/"
    r"|(?:[^/]*@)?(?P<scp>[\w.-]+):(?!/))(?P<path>[\w./~-]+?)(?:\.git)?/?"
)


def push(repository: Repository, branch: str) -> None:
    """Push a branch, never by force. Without a remote, do nothing."""
    if repository.remote:
        push_branch(repository.root, repository.remote, branch, f"refs/heads/{branch}")


def is_pushed(repository: Repository, branch: str, tip: str) -> bool:
    tracking = f"refs/remotes/{repository.remote}/{branch}"
    return bool(git_text("for-each-ref", f"--contains={tip}", tracking, cwd=repository.root))


def pull_request_url(repository: Repository, branch: str) -> str | None:
    """The forge's page that opens a pull request for a branch, or shows the one that is open."""
    if not repository.remote:
        return None
    found = _REMOTE_URL.fullmatch(git_text("config", f"remote.{repository.remote}.url", cwd=repository.root))
    if not found:
        return None
    host = found["web"] or found["ssh"] or found["scp"]
    project, source, target = f"https://{host}/{found['path']}", quote(branch), quote(repository.base)
    if "gitlab" in host:
        branches = f"merge_request[source_branch]={source}&merge_request[target_branch]={target}"
        return f"{project}/-/merge_requests/new?{branches}"
    if "bitbucket" in host:
        return f"{project}/pull-requests/new?source={source}&dest={target}"
    return f"{project}/compare/{target}...{source}?expand=1"  # GitHub, Gitea and Forgejo

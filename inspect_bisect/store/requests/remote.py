"""Pushing a request, fetching those of others, and a request's page on the forge."""

import re
from urllib.parse import quote

from ...change.sources.git import git, git_text
from .repository import Repository

_SECONDS = 30
_REMOTE_URL = re.compile(
    r"(?:https?://(?:[^/]*@)?(?P<web>[\w.-]+(?::\d+)?)/|ssh://(?:[^/]*@)?(?P<ssh>[\w.-]+)(?::\d+)?/"
    r"|(?:[^/]*@)?(?P<scp>[\w.-]+):(?!/))(?P<path>[\w./~-]+?)(?:\.git)?/?"
)


def push(repository: Repository, branch: str) -> None:
    """Push a branch, never by force. Without a remote, do nothing."""
    if repository.remote:
        words = ["push", "--quiet", "--", repository.remote, f"refs/heads/{branch}:refs/heads/{branch}"]
        git(*words, cwd=repository.root, env={"GIT_TERMINAL_PROMPT": "0"}, timeout=_SECONDS)


def fetch(repository: Repository) -> None:
    """Update the remote-tracking branches, and nothing else."""
    if remote := repository.remote:
        options = ["--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="]
        words = ["fetch", *options, "--", remote, f"+refs/heads/*:refs/remotes/{remote}/*"]
        git(*words, cwd=repository.root, env={"GIT_TERMINAL_PROMPT": "0"}, timeout=_SECONDS)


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

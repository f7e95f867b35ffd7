"""The first page: each prompt with its score, the drafts, and the open change requests."""

from fastapi import APIRouter, Request, Response

from ...store.requests import list_requests
from ..forms import CurrentWorkspace
from ..paging import Paging
from ..rendering import render
from ..scores import BaseScores
from ..views import job_view, request_tag

router = APIRouter()

_OPEN_REQUESTS = 10


@router.get("/")
def prompts(http: Request, workspace: CurrentWorkspace, page: int = 1) -> Response:
    board = BaseScores(workspace.repository)
    cards, paging = [], Paging(workspace.prompts(), page)
    for file in paging.items:
        latest = board.versions(file)[0]
        scoring = job_view(workspace, workspace.job("record", bad=board.tip, subject=file))
        cards.append((file, latest, board.of_version(latest, file), board.chart(file), scoring))
    requests = [request for request in list_requests(workspace.repository) if request.state == "open"]
    rows = [(request, request_tag(workspace, request)) for request in requests[:_OPEN_REQUESTS]]
    lists = {"cards": cards, "rows": rows, "drafts": workspace.drafts.all()}
    return render(http, "prompts.html", **lists, paging=paging, board=board, n_open=len(requests))

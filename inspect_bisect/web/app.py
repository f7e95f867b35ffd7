"""The app, and the server that runs it."""

import gc
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from ..errors import BisectError
from .address import Address
from .guards import Guard
from .pages import actions, editor, history, prompts, requests, runs, undoing
from .rendering import asset, compile_templates, error_response
from .watcher import watching
from .wording import error_text
from .workspace import Workspace

_ASSETS = {"app.css": "text/css", "app.js": "text/javascript", "icon.svg": "image/svg+xml"}


def create_app(workspace: Workspace, guard: Guard) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with watching(workspace):
            yield

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.workspace = workspace

    @app.middleware("http")
    async def read_again_if_a_run_ended(
        request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        """Such a page may show neither the run nor its findings, and so would never refresh itself."""
        running = workspace.jobs.running()
        response = await call_next(request)
        if request.method == "GET" and not all(workspace.jobs.current(job).running for job in running):
            return RedirectResponse(f"?{request.url.query}")
        return response

    app.middleware("http")(guard)
    for module in (prompts, editor, requests, actions, history, undoing, runs):
        app.include_router(module.router)

    @app.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in _ASSETS:
            raise HTTPException(404)
        return Response(asset(name), media_type=_ASSETS[name])

    @app.exception_handler(BisectError)
    def refused(request: Request, error: BisectError) -> Response:
        return error_response(request, 409, "That could not be done", error_text(error))

    @app.exception_handler(HTTPException)
    def not_served(request: Request, error: HTTPException) -> Response:
        if error.status_code == 413:
            return error_response(request, 413, "That is too much text", error.detail)
        cause = "" if error.detail == HTTPStatus(error.status_code).phrase else f"{error.detail}. "
        advice = f"{cause}Check the address, or start again from the list of prompts."
        return error_response(request, error.status_code, "There is no such page", advice)

    @app.exception_handler(RequestValidationError)
    def not_understood(request: Request, error: RequestValidationError) -> Response:
        return not_served(request, HTTPException(404))

    @app.exception_handler(Exception)
    def crashed(request: Request, error: Exception) -> Response:
        advice = "Nothing that was saved is lost. Whoever started the app will find the details in its terminal."
        return error_response(request, 500, "Something went wrong in inspect-bisect", advice)

    return app


def warm_up() -> None:
    """Do at the start what the first pages would otherwise wait for."""
    compile_templates()
    gc.freeze()  # Reading a large note sets off full collections, which need not walk the modules each time.


def serve(workspace: Workspace, address: Address) -> None:
    """Run the app until it is interrupted."""
    warm_up()
    config = uvicorn.Config(create_app(workspace, address.guard), log_level="warning", access_log=False, ws="none")
    uvicorn.Server(config).run([address.socket])

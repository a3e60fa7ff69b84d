"""The studio's HTTP interface."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from impasto.errors import ImpastoError
from impasto.options.masks import MASK_NAMES
from impasto.options.painting import HardwareOptions, parse_options
from impasto.progress import OnProgress
from impasto.samples import named_styles
from impasto.store import Store
from impasto.studio.command import Target, describe
from impasto.studio.guard import Guard
from impasto.studio.lanes import BusyError, File, Job, Lane
from impasto.studio.library import GoneError, bundled, icon
from impasto.studio.selecting import SelectionError
from impasto.studio.work import Place, Work
from impasto.studio.workspace import Workspace, as_png

UPLOAD_BYTES, WORK_BYTES = 64 << 20, 512 << 10
_QUICK_QUEUE, _SLOW_QUEUE, _KEPT_JOBS = 8, 3, 8
_GLANCE_SECONDS, _POLL_SECONDS = 0.03, 0.3
_MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


class TooLargeError(Exception):
    """A request's body is over its limit."""


class _Page(StaticFiles):
    """Windows takes media types from its registry, where other programs change them."""

    def file_response(
        self, full_path: str | os.PathLike[str], *more: Any, **named: Any
    ) -> Response:
        response = super().file_response(full_path, *more, **named)
        response.headers["content-type"] = _MEDIA_TYPES[Path(full_path).suffix]
        return response


def _sentence(said: object) -> str:
    words = str(said)
    return f"{words[:1].upper()}{words[1:]}."


def _invalid(error: Exception) -> str:
    assert isinstance(error, ValidationError | RequestValidationError)
    first = error.errors()[0]
    return f"{' '.join(map(str, first['loc'])) or 'The request'}: {first['msg']}."


_REFUSALS: dict[type[Exception], tuple[int, Callable[[Exception], str]]] = {
    ImpastoError: (400, _sentence),
    ValidationError: (400, _invalid),
    RequestValidationError: (400, _invalid),
    GoneError: (404, lambda _: "The studio no longer has that. Choose the picture again."),
    ClientDisconnect: (400, lambda _: "The upload was abandoned."),
    TooLargeError: (413, _sentence),
    BusyError: (429, lambda _: "The studio is busy. Try again in a moment."),
}


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    status, words = next(found for kind, found in _REFUSALS.items() if isinstance(error, kind))
    place = error.place if isinstance(error, SelectionError) else None
    return JSONResponse({"error": words(error), "selection": place}, status)


async def _body(request: Request, limit: int) -> bytes:
    refusal = TooLargeError(f"that is too large: the limit is {limit / 2**20:.3g} MB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise refusal
    return bytes(body)


async def _work(request: Request) -> Work:
    return Work.model_validate_json(await _body(request, WORK_BYTES))


def _send(file: File) -> Response:
    return Response(file.data, media_type=file.media_type)


async def _while_wanted(
    request: Request, lane: Lane, make: Callable[[Work, OnProgress], File]
) -> Response:
    """A picture that nobody waits for any more would only slow the next one."""
    job = Job(lane, partial(make, await _work(request)))
    while not await job.ends_within(_GLANCE_SECONDS):
        if await request.is_disconnected():
            job.cancel()
            return Response(status_code=204)
    return _send(job.future.result())


def create_app(host: str, hardware: HardwareOptions) -> FastAPI:
    workspace = Workspace(hardware)
    # Apart, so that a slider waits for nothing, and the picture for no thumbnail or print.
    quick, reading, finishing = (Lane(_QUICK_QUEUE) for _ in range(3))
    slow, idle = Lane(_SLOW_QUEUE), Lane(_SLOW_QUEUE)
    jobs: Store[Job] = Store(_KEPT_JOBS, Job.cancel)

    def job_of(name: str) -> Job:
        if not (job := jobs.get(name)):
            raise GoneError
        return job

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        jobs.clear()

    # No /docs: that page loads from a CDN.
    app = FastAPI(
        openapi_url=None, lifespan=lifespan, exception_handlers=dict.fromkeys(_REFUSALS, _refuse)
    )
    app.add_middleware(Guard, host=host)

    @app.get("/api/catalogue")
    def catalogue() -> dict[str, object]:
        styles, usual = named_styles(), parse_options({})
        return {
            "photos": [name for name in bundled() if name not in styles],
            "paintings": [
                {"id": n, "title": s.title, "artist": s.artist} for n, s in styles.items()
            ],
            "masks": MASK_NAMES,
            "defaults": {"abstraction": usual["abstraction"], "likeness": usual["likeness"]},
        }

    @app.get("/api/icons/{name}")
    def small(name: str) -> Response:
        return Response(icon(name), media_type="image/jpeg")

    @app.post("/api/pictures")
    async def upload(request: Request) -> dict[str, object]:
        data, library = await _body(request, UPLOAD_BYTES), workspace.library
        job = Job(reading, lambda _: File(b"", "", {"id": library.add(data)}))
        facts: dict[str, object] = (await asyncio.wrap_future(job.future)).facts
        return facts | {"notices": [*map(_sentence, job.notices)]}

    @app.get("/api/pictures/{name}")
    def original(name: str) -> Response:
        return _send(workspace.original(name))

    @app.delete("/api/pictures", status_code=204)
    def forget() -> None:
        """With all that was made of them. A page that still needs one sends it again."""
        nonlocal workspace
        workspace = Workspace(hardware)

    @app.post("/api/rough")
    async def rough(request: Request) -> Response:
        return await _while_wanted(request, quick, workspace.rough)

    @app.post("/api/thumbnail")
    async def thumbnail(request: Request) -> Response:
        return await _while_wanted(request, idle, workspace.thumbnail)

    @app.post("/api/overlays/{place}")
    async def overlay(place: Place, request: Request) -> Response:
        return await _while_wanted(request, reading, partial(workspace.overlay, place=place))

    @app.post("/api/masks/{place}")
    async def mask(place: Place, request: Request) -> Response:
        return await _while_wanted(request, reading, partial(workspace.mask, place=place))

    @app.post("/api/command/{target}")
    async def command(target: Target, request: Request) -> dict[str, object]:
        return describe(await _work(request), target)

    @app.post("/api/jobs/{kind}")
    async def start(
        kind: Literal["preview", "refine", "full", "onnx"], request: Request
    ) -> dict[str, str]:
        make = {"full": workspace.full_size, "onnx": workspace.onnx}.get(kind, workspace.preview)
        lane, name = finishing if kind == "preview" else slow, secrets.token_urlsafe(12)
        jobs[name] = Job(lane, partial(make, await _work(request)))
        return {"id": name}

    @app.get("/api/jobs/{name}")
    async def status(name: str) -> dict[str, object]:
        await job_of(name).ends_within(_POLL_SECONDS)
        job = job_of(name)
        progress, outcome = job.progress, job.outcome()
        return {
            "finished": outcome is not None,
            "stage": progress.stage,
            "share": progress.done,
            "preview": bool(progress.preview),
            "notices": [*map(_sentence, job.notices)],
            "facts": outcome and outcome.facts,
        }

    @app.get("/api/jobs/{name}/file")
    def file(name: str) -> Response:
        """The result, or until then the picture so far."""
        job = job_of(name)
        preview = job.progress.preview
        if outcome := job.outcome():
            return _send(outcome)
        return _send(as_png(preview())) if preview else Response(status_code=204)

    @app.delete("/api/jobs/{name}", status_code=204)
    def cancel(name: str) -> None:
        jobs.forget(name)

    app.mount("/", _Page(directory=Path(__file__).parent / "static", html=True))
    return app

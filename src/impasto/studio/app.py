"""The studio's HTTP interface."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from impasto.errors import ImpastoError
from impasto.options.painting import HardwareOptions
from impasto.samples import PAINTINGS, PHOTOS
from impasto.studio.guard import Guard
from impasto.studio.store import GoneError, Store
from impasto.studio.work import BusyError, File, Job, Lane
from impasto.studio.workspace import Controls, Workspace, as_png

UPLOAD_BYTES = 64 << 20
_CONTROL_BYTES = 4 << 10
_QUICK_QUEUE, _SLOW_QUEUE, _KEPT_JOBS = 8, 3, 6
_GLANCE_SECONDS, _POLL_SECONDS = 0.03, 0.3
_SAMPLES = {"photos": PHOTOS, "paintings": PAINTINGS}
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
        self, full_path: "str | os.PathLike[str]", *more: Any, **named: Any
    ) -> Response:
        response = super().file_response(full_path, *more, **named)
        response.headers["content-type"] = _MEDIA_TYPES[Path(full_path).suffix]
        return response


def _sentence(error: BaseException) -> str:
    words = str(error)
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
    return JSONResponse({"error": words(error)}, status)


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


async def _controls(request: Request) -> Controls:
    return Controls.model_validate_json(await _body(request, _CONTROL_BYTES))


def _send(file: File) -> Response:
    return Response(file.data, media_type=file.media_type)


def create_app(host: str, hardware: HardwareOptions) -> FastAPI:
    workspace, quick, slow = Workspace(hardware), Lane(_QUICK_QUEUE), Lane(_SLOW_QUEUE)
    sharpening = Lane(_SLOW_QUEUE)  # Its own lane, so that a slider never waits behind it.
    jobs: Store[Job] = Store(_KEPT_JOBS, Job.cancel)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        jobs.clear()

    # No /docs: that page loads from a CDN.
    app = FastAPI(
        openapi_url=None, lifespan=lifespan, exception_handlers=dict.fromkeys(_REFUSALS, _refuse)
    )
    app.add_middleware(Guard, host=host)

    @app.get("/api/samples")
    def samples() -> dict[str, list[str]]:
        return {
            kind: sorted(path.name for path in folder.glob("*.jpg"))
            for kind, folder in _SAMPLES.items()
        }

    @app.post("/api/pictures")
    async def upload(request: Request) -> dict[str, object]:
        data = await _body(request, UPLOAD_BYTES)
        name = await asyncio.wrap_future(quick.submit(lambda: workspace.add(data)))
        height, width = workspace.uploads[name].size
        return {"id": name, "width": width, "height": height}

    @app.get("/api/pictures/{name}")
    def original(name: str) -> Response:
        return _send(workspace.original(name))

    @app.post("/api/paint")
    async def paint(request: Request) -> Response:
        """The network's picture follows a control at once; the sharp one adds the patches."""
        controls = await _controls(request)
        patches = controls.patches and controls.sharp
        controls = controls.model_copy(update={"method": "meta", "patches": patches})
        lane = sharpening if controls.sharp else quick
        job = Job(lane, lambda job: workspace.preview(controls, job.report))
        # A picture that nobody waits for any more would only slow the next one.
        while not await job.ends_within(_GLANCE_SECONDS):
            if await request.is_disconnected():
                job.cancel()
                return Response(status_code=204)
        if controls.sharp:
            with suppress(BusyError):
                lane.submit(lambda: workspace.anticipate(controls))
        return _send(job.future.result())

    @app.post("/api/jobs/{kind}")
    async def start(kind: Literal["preview", "full", "onnx"], request: Request) -> dict[str, str]:
        controls = await _controls(request)
        work = {"preview": workspace.preview, "full": workspace.full_size, "onnx": workspace.onnx}[
            kind
        ]
        return {"id": jobs.add(Job(slow, lambda job: work(controls, job.report)))}

    @app.get("/api/jobs/{name}")
    async def status(name: str) -> dict[str, object]:
        await jobs[name].ends_within(_POLL_SECONDS)
        job = jobs[name]
        progress, finished = job.progress, job.outcome() is not None
        share = progress.done / progress.total
        return {
            "finished": finished,
            "stage": progress.stage,
            "share": share,
            "preview": bool(progress.preview),
        }

    @app.get("/api/jobs/{name}/file")
    def file(name: str) -> Response:
        """The result, or until then the picture so far."""
        job = jobs[name]
        preview = job.progress.preview
        if outcome := job.outcome():
            return _send(outcome)
        return _send(as_png(preview())) if preview else Response(status_code=204)

    @app.delete("/api/jobs/{name}", status_code=204)
    def cancel(name: str) -> None:
        jobs.forget(name)

    for kind, folder in _SAMPLES.items():
        app.mount(f"/samples/{kind}", StaticFiles(directory=folder))
    app.mount("/", _Page(directory=Path(__file__).parent / "static", html=True))
    return app

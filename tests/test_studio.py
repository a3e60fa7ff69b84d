import asyncio
import http.client
import io
import json
import threading
from urllib.parse import urlsplit

import pytest
from PIL import Image
from support import CAFE, gap, run_onnx, sample_photo, serving

import impasto
from impasto.options.painting import HardwareOptions
from impasto.progress import ignore
from impasto.studio.app import create_app
from impasto.studio.work import BusyError, Lane
from impasto.studio.workspace import Controls, Workspace


@pytest.fixture(scope="module")
def url():
    with serving("-m", "impasto", "studio", "--port", 0) as address:
        yield address


def ask(url, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request(method, path, body, headers or {})
    with connection.getresponse() as response:
        return response.status, response.read()


def test_it_listens_on_loopback_and_refuses_strangers(url):
    assert url.startswith("http://127.0.0.1:")
    assert ask(url, "GET", "/")[0] == 200
    for headers in (
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
    ):
        assert ask(url, "GET", "/api/samples", headers=headers)[0] == 403


def test_limits_and_paths(url):
    assert ask(url, "POST", "/api/pictures", headers={"Content-Length": str(65 << 20)})[0] == 413
    assert ask(url, "POST", "/api/paint", iter([b" " * 5000]))[0] == 413
    named = {"photo": str(CAFE), "styles": [str(CAFE)]}
    assert ask(url, "POST", "/api/paint", json.dumps(named))[0] == 404
    assert ask(url, "POST", "/api/paint", json.dumps({**named, "model": "x"}))[0] == 400
    for path in ("/../app.py", "/samples/photos/%2e%2e/__init__.py", "/docs"):
        assert ask(url, "GET", path)[0] == 404


def test_a_full_lane_refuses_work_until_there_is_room():
    lane, gate = Lane(2), threading.Event()
    running, waiting = lane.submit(gate.wait), lane.submit(gate.wait)
    with pytest.raises(BusyError):
        lane.submit(gate.wait)
    waiting.cancel()
    late = lane.submit(lambda: "done")
    gate.set()
    assert (running.result(), late.result()) == (True, "done")


def test_scripts_keep_their_type_whatever_the_system_says(monkeypatch):
    monkeypatch.setattr("starlette.responses.guess_type", lambda *_: ("text/plain", None))
    page = create_app("127.0.0.1", HardwareOptions()).routes[-1].app
    path, status = page.lookup_path("studio.js")
    response = page.file_response(path, status, {"type": "http", "headers": []})
    assert response.headers["content-type"].startswith("text/javascript")


def test_the_sharp_preview_is_the_download_with_its_patches():
    workspace = Workspace({})
    sample_photo((1500, 1000)).save(photo := io.BytesIO(), "PNG")
    chosen = Controls(
        photo=workspace.add(photo.getvalue()), styles=[workspace.add(CAFE.read_bytes())], sharp=True
    )
    preview, download = (
        Image.open(io.BytesIO(make(chosen, ignore).data))
        for make in (workspace.preview, workspace.full_size)
    )
    assert gap(download, impasto.paint(photo.getvalue(), CAFE)) == 0
    assert gap(preview.resize((256, 171)), download.resize((256, 171))) < 4


def chosen(workspace, size=(1500, 1000), **controls):
    sample_photo(size).save(photo := io.BytesIO(), "PNG")
    names = workspace.add(photo.getvalue()), workspace.add(CAFE.read_bytes())
    return Controls(photo=names[0], styles=names[1:], **controls)


def test_a_download_after_refine_adds_only_the_finer_levels():
    workspace, stages = Workspace({}), []
    controls = chosen(workspace, (1200, 480), method="gatys", brush=3)
    refined = workspace.preview(controls, lambda progress: stages.append(progress.stage))
    assert "Optimising" in stages
    stages.clear()
    download = workspace.full_size(controls, lambda progress: stages.append(progress.stage))
    assert all(stage.startswith("Painting at") for stage in stages)
    small = [Image.open(io.BytesIO(file.data)).resize((100, 40)) for file in (refined, download)]
    assert gap(*small) < 2


@pytest.mark.parametrize("colours", [None, "sqrt", "luminance"])
def test_the_export_paints_like_the_preview_without_patches(colours):
    workspace = Workspace({})
    controls = chosen(workspace, (300, 200), keep_color=colours, brush=1.6, strength=0.7)
    preview = workspace.preview(controls.model_copy(update={"patches": False}))
    painted = run_onnx(workspace.onnx(controls, ignore).data, sample_photo((300, 200)))
    assert gap(painted, Image.open(io.BytesIO(preview.data))) < 2


def test_an_abandoned_upload_raises_nothing():
    app, sent = create_app("127.0.0.1", HardwareOptions()), []
    scope = {"type": "http", "method": "POST", "path": "/api/pictures", "query_string": b""}

    async def gone():
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)

    asyncio.run(app(scope | {"headers": [(b"host", b"127.0.0.1")], "scheme": "http"}, gone, send))
    assert sent[0]["status"] == 400 and b"abandoned" in sent[1]["body"]

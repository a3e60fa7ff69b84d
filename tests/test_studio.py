import asyncio
import http.client
import io
import json
import logging
import shlex
import subprocess
import threading
import weakref
from functools import partial
from urllib.parse import urlsplit

import pytest
from PIL import Image
from support import CAFE, CHURCH, gap, run_onnx, sample_photo, small

from impasto.options.painting import HardwareOptions
from impasto.progress import Progress, ignore
from impasto.studio import easel
from impasto.studio.app import WORK_BYTES, create_app
from impasto.studio.command import describe, powershell_quoted
from impasto.studio.lanes import BusyError, File, Job, Lane
from impasto.studio.selecting import SelectionError
from impasto.studio.work import Work
from impasto.studio.workspace import Workspace

pytestmark = pytest.mark.usefixtures("few_steps")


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
        assert ask(url, "GET", "/api/catalogue", headers=headers)[0] == 403


def test_limits_and_paths(url):
    assert ask(url, "POST", "/api/pictures", headers={"Content-Length": str(65 << 20)})[0] == 413
    assert ask(url, "POST", "/api/rough", iter([b" " * (WORK_BYTES + 1)]))[0] == 413
    named = {"photo": {"id": "../photos/coffee.jpg"}, "painting": {"id": "harvest"}}
    assert ask(url, "POST", "/api/rough", json.dumps(named))[0] == 404
    assert ask(url, "POST", "/api/rough", json.dumps({**named, "model": "x"}))[0] == 400
    for path in ("/../app.py", "/api/icons/%2e%2e%2f__init__.py", "/docs"):
        assert ask(url, "GET", path)[0] == 404


def test_clearing_forgets_the_uploads(url, photo):
    name = json.loads(ask(url, "POST", "/api/pictures", photo.read_bytes())[1])["id"]
    assert ask(url, "GET", f"/api/pictures/{name}")[0] == 200
    assert ask(url, "DELETE", "/api/pictures")[0] == 204
    assert ask(url, "GET", f"/api/pictures/{name}")[0] == 404


def test_a_failed_job_lets_go_of_what_it_held():
    held = weakref.WeakSet()

    def work(on_progress):
        held.add(large := threading.Event())
        raise MemoryError(type(large))

    job = Job(Lane(1), work)
    assert isinstance(job.future.exception(), MemoryError) and not held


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


@pytest.fixture(scope="module")
def workspace():
    return Workspace({})


@pytest.fixture
def add(workspace, tmp_path):
    """Uploads a picture, which also lies where the command runs."""

    def upload(picture, name):
        picture.save(tmp_path / name)
        return {"id": workspace.library.add((tmp_path / name).read_bytes()), "name": name}

    return upload


@pytest.fixture
def work_of(add):
    def make(photo=(61, 43), **fields):
        pictures = add(sample_photo(photo), "-my photo.png"), add(small(CAFE), "it's.png")
        return Work(photo=pictures[0], painting=pictures[1], **fields)

    return make


def picture(make, work):
    return Image.open(io.BytesIO(make(work, ignore).data))


MARK = {"width": 0.3, "points": [[0.1, 0.2], [0.6, 0.7]]}
SETTINGS = {
    "sliders": {"abstraction": 0.8, "likeness": 0.3, "seed": 3, "brush": 1.3, "strength": 0.7},
    "a panorama": {"photo": (1500, 354), "brush": 3},
    "a print": {"size": "5x5cm", "dpi": 100, "format": "jpg", "quality": 70},
    "a name": {"where": {"base": "subject", "invert": True}, "feather": 2, "size": 150},
    "brushed": {"where": {"base": "subject", "marks": [MARK | {"erase": True}]}, "format": "tif"},
    "a part": {"part": {"marks": [MARK]}, "keep_color": "sqrt", "share": 0.35},
    "refined": {"refined": True, "seed": 1, "keep_color": "luminance", "brush": 2},
    "no patches": {"patches": False, "abstraction": 1, "size": 90, "keep_color": "sqrt"},
}


@pytest.mark.parametrize("fields", SETTINGS.values(), ids=SETTINGS)
def test_the_preview_the_download_and_the_command_are_one_picture(
    workspace, work_of, add, cli, tmp_path, fields
):
    second = {"second": add(small(CHURCH), "second.png")} if "share" in fields else {}
    work = work_of(**fields, **second)
    preview = picture(workspace.preview, work)
    download, command = workspace.full_size(work, ignore), describe(work, "photo")
    for place, name in command["files"].items():
        (tmp_path / name).write_bytes(workspace.mask(work, ignore, place).data)
    assert cli(*shlex.split(command["line"])[1:]).code == 0
    assert (tmp_path / download.facts["name"]).read_bytes() == download.data
    if crop := workspace.preview(work, ignore).facts["crop"]:
        left, top, width, height = (
            round(n * side) for n, side in zip(crop, preview.size * 2, strict=True)
        )
        preview = preview.crop((left, top, left + width, top + height))
    size = preview.width // 8, preview.height // 8
    assert gap(preview.resize(size), Image.open(io.BytesIO(download.data)).resize(size)) < 3


def test_strength_mask_and_size_see_and_draw_nothing_again(workspace, work_of, monkeypatch):
    before = picture(workspace.preview, work_of(seed=8))
    for stage in ("Scene.of", "composed"):
        monkeypatch.setattr(f"impasto.painting.default.painter.{stage}", None)
    monkeypatch.setattr("impasto.painting.photo.Sight.of", None)
    monkeypatch.setattr(easel.JobSpec, "prepare", None)
    for fields in ({"strength": 0.4}, {"where": {"base": "subject"}}, {"size": "4x4cm", "dpi": 80}):
        for make in (workspace.rough, workspace.preview, workspace.full_size):
            after = picture(make, work_of(seed=8, **fields))
        assert after.tobytes() != before.tobytes()


@pytest.mark.parametrize(
    "fields", [{"abstraction": 1}, {"brush": 2}, {"keep_color": "sqrt"}, {"strength": 0.5}]
)
def test_a_rough_picture_follows_a_control_without_any_network(
    workspace, work_of, monkeypatch, fields
):
    workspace.preview(work_of(), ignore)
    before = picture(workspace.rough, work_of())
    monkeypatch.setattr("torch.nn.functional.scaled_dot_product_attention", None)
    monkeypatch.setattr(easel.JobSpec, "prepare", None)
    assert 0.5 < gap(picture(workspace.rough, work_of(**fields)), before) < 60


def test_marks_have_their_place_and_width(workspace, work_of):
    across = {"width": 0.1, "points": [[0.25, 0.5], [0.75, 0.5]]}
    dab = {"width": 0.05, "points": [[0.5, 0.5]], "erase": True}
    work = work_of((2000, 1000), where={"marks": [across, dab]})
    mask = picture(partial(workspace.mask, place="where"), work)
    assert mask.getbbox() == pytest.approx((400, 400, 1600, 600), abs=1)
    assert [mask.getpixel((x, 500)) for x in (940, 960, 1040, 1060)] == [255, 0, 0, 255]
    erased = picture(partial(workspace.mask, place="where"), work_of(where={"marks": [dab]}))
    assert [erased.getpixel((x, 21)) for x in (0, 25, 30)] == [255, 255, 0]


def test_a_mask_of_another_shape_is_refused_with_the_real_sizes(workspace, work_of, add):
    work = work_of((3000, 200), where={"base": add(Image.new("L", (1200, 1100), 255), "mask.png")})
    with pytest.raises(SelectionError, match=r"1200 × 1100.*3000 × 200") as refusal:
        workspace.rough(work, ignore)
    assert refusal.value.place == "where"


def test_a_shell_gets_each_name_as_it_is():
    name = "-a b'$(echo c)`echo d`;*\x1b.png"
    work = Work(photo={"id": "0", "name": name}, painting={"id": "harvest"})
    line = describe(work, "photo")["line"].replace("impasto", "printf '%s\\n'", 1)
    words = subprocess.run(line, shell=True, capture_output=True, text=True).stdout.splitlines()
    assert words[:3] == ["paint", "./" + name.replace("\x1b", "?"), "harvest"]
    assert powershell_quoted("a’s $b's.png") == "'a’’s $b''s.png'"


def test_the_line_for_a_folder_and_a_clip(work_of, cli, tmp_path):
    work = work_of(size="4x3cm", dpi=50, format="jpg", quality=70, patches=False, strength=0.5)
    (tmp_path / "photos").mkdir()
    sample_photo().save(tmp_path / "photos/a.png")
    assert cli(*shlex.split(describe(work, "folder")["line"])[1:]).code == 0
    assert Image.open(tmp_path / "painted/a.png").size == (79, 59)
    clip = describe(work, "clip")
    assert clip["line"].endswith("--no-patches --strength 0.5 -o painted.mp4")
    assert sorted(clip["left_out"]) == ["dpi", "quality", "size"]


def test_a_job_only_rises_and_hears_only_its_own_notices():
    def work(on_progress):
        for done in (1, 4, 2):
            on_progress(Progress("Painting", done, 5))
        other = threading.Thread(target=logging.getLogger("impasto").warning, args=["other"])
        other.start()
        other.join()
        logging.getLogger("impasto").warning("own")
        return File(b"", "")

    job = Job(Lane(1), work)
    job.future.result()
    assert (job.progress.done, job.notices) == (0.8, ["own"])


@pytest.mark.parametrize("colours", [None, "sqrt", "luminance"])
def test_the_export_paints_like_the_preview_without_patches(workspace, work_of, colours):
    work = work_of((180, 120), keep_color=colours, brush=1.6, strength=0.7)
    preview = picture(workspace.preview, work.model_copy(update={"patches": False}))
    assert gap(run_onnx(workspace.onnx(work, ignore).data, sample_photo((180, 120))), preview) < 2


def test_an_abandoned_upload_raises_nothing():
    app, sent = create_app("127.0.0.1", HardwareOptions()), []
    scope = {"type": "http", "method": "POST", "path": "/api/pictures", "query_string": b""}

    async def gone():
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)

    asyncio.run(app(scope | {"headers": [(b"host", b"127.0.0.1")], "scheme": "http"}, gone, send))
    assert sent[0]["status"] == 400 and b"abandoned" in sent[1]["body"]

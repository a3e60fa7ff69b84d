import base64
import http.client
import io
import json
import shutil
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import CAFE, gap, sample_photo

import impasto
from impasto.options.painting import HardwareOptions
from impasto.progress import ignore
from impasto.studio.app import create_app
from impasto.studio.work import BusyError, Lane
from impasto.studio.workspace import Controls, Workspace


@pytest.fixture(scope="module")
def url():
    command = [sys.executable, "-m", "impasto", "studio", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[4]
        finally:
            process.kill()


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


@pytest.fixture
def page(url):
    browser_path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not browser_path:
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path).new_page()
        page.set_default_timeout(120_000)
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: url in request.url or problems.append(request.url))
        page.goto(url)
        expect(page.locator("#status")).to_contain_text("451 × 300")
        yield page
        assert not problems


def send_file(page, event, selector, path, name):
    page.locator(selector).evaluate(
        """(target, [event, data, name]) => {
            const files = new DataTransfer();
            files.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
            const init = { bubbles: true, dataTransfer: files, clipboardData: files };
            target.dispatchEvent(new (event === "drop" ? DragEvent : ClipboardEvent)(event, init));
        }""",
        [event, base64.b64encode(path.read_bytes()).decode(), name],
    )


def repainted(page, **wanted):
    def matches(response):
        return (
            response.url.endswith("api/paint")
            and response.ok
            and wanted.items() <= response.request.post_data_json.items()
        )

    return page.expect_response(matches)


def test_the_whole_flow(page, photo, tmp_path):
    after, status = page.locator("#after"), page.locator("#status")
    name = "<img src=x onerror=alert(1)>.png"
    send_file(page, "paste", "body", photo, name)
    expect(status).to_contain_text("61 × 43")
    expect(page.locator("#photo small")).to_have_text(name)

    with repainted(page):
        send_file(page, "drop", "#painting .drop", CAFE, "cafe.jpg")
    with repainted(page, strength=0.95):
        page.locator("#strength").press("ArrowLeft")
    with repainted(page, brush=1.1):
        page.locator("#brush").press("ArrowRight")
    with repainted(page, blend=[0.5, 0.5]):
        page.get_by_text("Mix in a second painting").press("Enter")
        page.locator("#second").get_by_role("button", name="harvest").press("Enter")
    with repainted(page, keep_color="luminance"):
        page.locator("#colour").select_option("luminance")

    with repainted(page, patches=False, sharp=True):
        page.get_by_label("own strokes").uncheck()

    frame = page.locator("#frame").bounding_box()
    page.mouse.move(frame["x"] + frame["width"] / 4, frame["y"] + 50)
    page.mouse.down()
    page.mouse.move(frame["x"] + frame["width"] * 0.8, frame["y"] + 50)
    page.mouse.up()
    assert page.locator("#handle").bounding_box()["x"] == pytest.approx(
        frame["x"] + frame["width"] * 0.8, abs=15
    )

    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert Image.open(download.value.path()).size == (61, 43)
    with page.expect_download() as download:
        page.get_by_role("button", name="Style as ONNX").click()
    assert download.value.suggested_filename == "cafe.onnx"
    assert 1e6 < download.value.path().stat().st_size < 2e6

    instant = after.get_attribute("src")
    page.get_by_role("button", name="Refine").click()
    expect(status).to_contain_text("Refined")
    assert after.get_attribute("src") != instant


def test_cancel_errors_and_a_narrow_window(page, tmp_path):
    page.get_by_role("button", name="Refine").click()
    expect(page.locator("#status")).to_contain_text("Optimising")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        page.get_by_role("button", name="Cancel").press("Enter")
    expect(page.locator("#status")).to_contain_text("Instant")

    (tmp_path / "notes.png").write_text("words")
    page.locator("#photo input").set_input_files(tmp_path / "notes.png")
    expect(page.get_by_role("alert")).to_contain_text(
        "notes.png: Cannot read that file: not a picture"
    )
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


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

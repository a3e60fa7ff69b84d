import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from browsing import chromium, opened, rgba, send_file
from playwright.sync_api import expect
from support import gap, levels, sample_photo, serving

EXAMPLE = Path(__file__).parents[1] / "examples/web"
FAKE_CAMERA = ("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream")
EMULATED_GPU = ("--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader")


@pytest.fixture(scope="module")
def url(style_file, tmp_path_factory):
    if not shutil.which("npm"):
        pytest.skip("needs npm on the PATH")
    folder = tmp_path_factory.mktemp("example") / "web"
    shutil.copytree(EXAMPLE, folder)
    with serving(folder / "start.py", style_file, "--port", 0) as address:
        yield address


@pytest.fixture(scope="module")
def launch():
    with chromium() as launch:
        yield launch


def test_an_older_node_is_refused_in_one_line(tmp_path):
    shutil.copy(EXAMPLE / "start.py", tmp_path)
    for name in ("node", "npm"):
        (tmp_path / name).write_text("#!/bin/sh\necho v24.1.0\n")
        (tmp_path / name).chmod(0o700)
    command, environment = (
        [sys.executable, tmp_path / "start.py"],
        os.environ | {"PATH": str(tmp_path)},
    )
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "Node.js 26 or newer" in line and "v24.1.0" in line


def test_the_camera_is_painted_and_nothing_is_sent(launch, url):
    with launch(*FAKE_CAMERA) as browser, opened(browser, url) as page:
        methods = set()
        page.context.on("request", lambda request: methods.add(request.method))
        expect(page.locator("#status")).to_contain_text("by WebAssembly")
        expect(page.locator("#status")).to_contain_text("frames a second")
        assert levels(rgba(page.locator("canvas"))).reshape(-1, 4)[:, 0].std() > 20
        assert methods == {"GET"}


@pytest.mark.parametrize(("query", "name"), [("", "WebAssembly"), ("?backend=webgpu", "WebGPU")])
def test_without_a_camera_a_dropped_photo_is_painted(launch, url, photo, painter, query, name):
    with launch(*EMULATED_GPU, FAKE_CAMERA[1]) as browser, opened(browser, url + query) as page:
        expect(page.get_by_role("alert")).to_contain_text("There is no camera")
        send_file(page, "drop", "h1", Path(__file__), "notes.png")
        expect(page.get_by_role("alert")).to_contain_text("notes.png is not a picture")
        send_file(page, "drop", "h1", photo, "cup.png")
        expect(page.locator("#status")).to_have_text(f"cup.png, 61 × 43 by {name}")
        painted = levels(rgba(page.locator("canvas"))).reshape(43, 61, 4)[..., :3]
        assert gap(painted, painter(sample_photo())) < 1

"""Driving Chromium."""

import base64
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright


@contextmanager
def chromium():
    """Gives a function that launches it with some flags."""
    paths = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (path := next(paths, None)):
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        yield lambda *flags: playwright.chromium.launch(executable_path=path, args=flags)


@contextmanager
def visited(context, url):
    """A page that must raise no error and ask no other host for anything."""
    problems, host = [], url.split("/")[2]
    context.set_default_timeout(120_000)
    with (
        _heard(context, "weberror", lambda error: problems.append(error.error)),
        _heard(context, "request", lambda sent: host in sent.url or problems.append(sent.url)),
    ):
        page = context.new_page()
        page.goto(url)
        yield page
    assert not problems


@contextmanager
def opened(browser, url, prepare=lambda context: None, **settings):
    """Such a page, in a window of its own."""
    with browser.new_context(**settings) as context:
        prepare(context)
        with visited(context, url) as page:
            yield page


@contextmanager
def _heard(context, event, listener):
    context.on(event, listener)
    try:
        yield
    finally:
        context.remove_listener(event, listener)


def rgba(locator):
    """The levels of an image or a canvas. They travel as text, which is many times as quick."""
    text = locator.evaluate(
        """async (image) => {
            await image.decode?.();
            const width = image.naturalWidth ?? image.width;
            const height = image.naturalHeight ?? image.height;
            const pen = new OffscreenCanvas(width, height).getContext("2d");
            pen.drawImage(image, 0, 0);
            return pen.getImageData(0, 0, width, height).data.join();
        }"""
    )
    return [*map(int, text.split(","))]


def send_files(page, event, selector, files):
    """Drops or pastes those paths, under those names."""
    page.locator(selector).evaluate(
        """(target, [event, named]) => {
            const files = new DataTransfer();
            for (const [name, data] of named) {
                const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
                files.items.add(new File([bytes], name));
            }
            const init = { bubbles: true, dataTransfer: files, clipboardData: files };
            target.dispatchEvent(new (event === "drop" ? DragEvent : ClipboardEvent)(event, init));
        }""",
        [event, [(n, base64.b64encode(path.read_bytes()).decode()) for n, path in files.items()]],
    )


def send_file(page, event, selector, path, name):
    send_files(page, event, selector, {name: path})

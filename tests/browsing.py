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
def opened(browser, url, prepare=lambda context: None, **settings):
    """A page that must raise no error and ask no other host for anything."""
    with browser.new_context(**settings) as context:
        problems, host = [], url.split("/")[2]
        context.set_default_timeout(120_000)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda request: host in request.url or problems.append(request.url))
        prepare(context)
        page = context.new_page()
        page.goto(url)
        yield page
        assert not problems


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

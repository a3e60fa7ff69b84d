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
def opened(browser, url):
    """A page that must raise no error and ask no other host for anything."""
    with browser.new_context() as context:
        page, problems = context.new_page(), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: problems.append(error))
        host = url.split("/")[2]
        context.on("request", lambda request: host in request.url or problems.append(request.url))
        page.goto(url)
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

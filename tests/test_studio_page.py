"""The studio's page, in a real browser."""

import shlex
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
import uvicorn
from browsing import chromium, opened, rgba, send_files, visited
from PIL import Image
from playwright.sync_api import expect
from support import CAFE, CHURCH, gap, levels, sample_photo, small

import impasto
from impasto.studio.app import create_app
from impasto.studio.server import listen


@pytest.fixture(scope="module")
def browser():
    with chromium() as launch:
        yield launch()


@pytest.fixture
def painting(tmp_path):
    small(CAFE).save(tmp_path / "cafe.png")
    return tmp_path / "cafe.png"


def sparing(context):
    """The first screen's large photo and the thumbnails are left waiting, and so cost nothing."""
    # In the page, since with a route every request would pass through Playwright.
    context.add_init_script("""{
        window.spared = ["api/pictures/lake", "api/thumbnail"];
        const real = fetch;
        window.fetch = (path, ...more) =>
            spared.includes(path) ? new Promise(() => {}) : real(path, ...more);
    }""")


def begin(page, photo, painting):
    expect(page.locator("#photo small")).to_have_text("Lake")
    send_files(page, "drop", "#stage", {"photo.png": photo, "cafe.png": painting})
    finished(page, "61 × 43")
    return page


@pytest.fixture(scope="module")
def window(browser):
    """Shared, since a new one costs more than most tests. A blank tab keeps it open."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        sparing(context)
        yield context, context.new_cdp_session(context.new_page())


@pytest.fixture
def page(window, url, photo, painting):
    context, browser_tools = window
    stored = {"origin": url.rstrip("/"), "storageTypes": "all"}
    browser_tools.send("Storage.clearDataForOrigin", stored)
    try:
        with visited(context, url) as page:
            yield begin(page, photo, painting)
    finally:
        for tab in context.pages[1:]:
            tab.close()


def finished(page, words=""):
    """The picture, once it is finished."""
    expect(page.locator("#status")).to_contain_text(words)
    expect(page.locator("#frame")).to_have_attribute("data-state", "finished")
    expect(page.locator("#cancel")).to_be_hidden()
    return pixels(page, "#after")


def pixels(page, selector):
    return [n for at, n in enumerate(rgba(page.locator(selector))) if at % 4 < 3]


def flat(picture):
    return levels(picture).ravel().tolist()


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def unfold(page, *sections):
    for section in sections:
        page.locator(f"#{section} summary").click()


def slide(page, name, key):
    page.get_by_role("slider", name=name).press(key)


def downloaded(page, button="Download"):
    with page.expect_download() as download:
        press(page, button)
    return download.value


def hold(page, pattern):
    """Keeps such requests waiting, and lists them."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def release(page, held, pattern):
    while not held:
        page.wait_for_timeout(20)
    for route in held:
        route.continue_()
    page.unroute(pattern)


def pull(page, start, end):
    """Across the selection, between two points that are shares of its sides."""
    box = page.locator("#overlay").bounding_box()
    points = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end)]
    page.mouse.move(*points[0])
    page.mouse.down()
    page.mouse.move(*points[1], steps=3)
    page.mouse.up()


def test_the_controls_and_undo(page, photo, painting, tmp_path):
    first = finished(page)
    assert first == flat(impasto.paint(photo, painting))
    held = hold(page, "**/api/jobs/preview")  # Only the last of these changes needs painting.
    small(CHURCH).save(church := tmp_path / "church.png")
    send_files(page, "drop", "#second summary", {"<img src=x onerror=alert(1)>.png": church})
    expect(page.locator("#second summary small")).to_have_text("<img src=x onerror=alert(1)>.png")
    unfold(page, "look")
    for name in ("Strength", "Abstraction", "Likeness", "Stroke size", "Its share"):
        slide(page, name, "ArrowLeft")
    page.get_by_label("Colours").select_option("luminance")
    release(page, held, "**/api/jobs/preview")
    press(page, "Another")
    unfold(page, "look", "second")  # Folding only folds.
    options = {"strength": 0.95, "abstraction": 0.45, "likeness": 0.75, "brush": 0.9, "seed": 1}
    wanted = impasto.paint(
        photo, [painting, church], blend=[0.55, 0.45], keep_color="luminance", **options
    )
    assert finished(page) == flat(wanted) == flat(downloaded(page).path())

    for _ in range(8):
        page.keyboard.press("Control+z")
    assert finished(page) == first
    for _ in range(8):
        press(page, "Redo")
    assert finished(page) == flat(wanted)
    unfold(page, "second")
    press(page, "Remove", "#second")
    expect(page.locator("#second summary small")).to_be_empty()


def test_a_drag_is_one_step_to_undo(page):
    unfold(page, "look")
    slider = page.get_by_role("slider", name="Strength")
    slider.drag_to(slider, source_position={"x": 200, "y": 8}, target_position={"x": 80, "y": 8})
    expect(slider).not_to_have_value("1")
    press(page, "Undo", "header")
    expect(slider).to_have_value("1")


def test_thumbnails_show_the_photo_and_give_way_to_the_picture(page):
    url = page.url
    page.goto("about:blank")  # So that every request is the new page's, and is held.
    page.add_init_script("addEventListener('DOMContentLoaded', () => spared.pop())")
    held = hold(page, "**/api/thumbnail")
    with page.expect_request("**/api/thumbnail"):
        page.goto(url)
    unfold(page, "look")
    with page.expect_event("requestfailed", lambda request: request.url.endswith("thumbnail")):
        slide(page, "Strength", "ArrowLeft")
    held.clear()
    finished(page)
    while not held:
        page.wait_for_timeout(20)
    name = held[0].request.post_data_json["painting"]["id"]
    held[0].continue_()
    tile = page.locator(f"#gallery .ready:has([value={name}])")
    assert (
        tile.locator(".painted").evaluate(
            "(image) => image.decode().then(() => image.naturalWidth)"
        )
        == 61
    )

    hold(page, "**/api/jobs/preview")
    with page.expect_request("**/api/rough") as asked:
        tile.click()
    assert asked.value.post_data_json["painting"]["id"] == name


def test_rough_is_marked_and_a_failure_is_named(page):
    before, held = finished(page), hold(page, "**/api/jobs/preview")
    unfold(page, "look")
    with page.expect_request("**/api/jobs/preview"):
        slide(page, "Abstraction", "End")
    expect(page.locator("#rough")).to_have_text("Rough")
    assert pixels(page, "#after") != before
    held[0].fulfill(status=500)
    expect(page.locator("#status")).to_contain_text("could not be finished")
    expect(page.locator("#rough")).to_be_visible()
    page.unroute("**/api/jobs/preview")
    press(page, "Try again")
    finished(page, "Finished")
    expect(page.locator("#rough")).to_be_hidden()


def test_a_named_mask_is_brushed_and_the_copied_command_repeats_it(page, photo, painting, cli):
    unfold(page, "where", "part", "elsewhere")
    press(page, "Subject", "#where")
    assert gap(downloaded(page).path(), impasto.paint(photo, painting, mask="subject")) == 0
    press(page, "Brush", "#where")
    expect(page.locator("#overlay")).to_have_attribute("width", "61")
    pull(page, (0.02, 0.05), (0.3, 0.05))
    press(page, "Eraser", "#tools")
    page.locator("#overlay").focus()
    for _ in range(4):
        page.keyboard.press("Shift+ArrowDown")
    press(page, "Brush", "#part")
    expect(page.locator("#overlay")).to_have_attribute("height", "110")
    page.get_by_role("slider", name="Width of the brush").press("End")
    pull(page, (0.2, 0.2), (0.8, 0.7))
    overlay = rgba(page.locator("#overlay"))[3::4]
    press(page, "Done")

    for button in ("Save the mask", "Save the painting's part"):
        file = downloaded(page, button)
        file.save_as(file.suggested_filename)
    assert gap(overlay, flat(Image.open("cafe-part.png"))) < 6
    mask = Image.open("photo-mask.png")
    assert (mask.getpixel((5, 2)), mask.getpixel((18, 5))) == (255, 0)
    press(page, "Copy as command")
    expect(page.locator("#notice")).to_contain_text("copied")
    assert cli(*shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:]).code == 0
    download = downloaded(page)
    assert gap(download.path(), Image.open(download.suggested_filename)) == 0
    assert gap(finished(page), flat(download.path())) < 1
    page.get_by_label("These settings, for").select_option("folder")
    expect(page.locator("#command")).to_contain_text("impasto paint photos cafe.png --mask")


def test_a_mask_file_and_a_photo_of_another_shape(page, photo, painting, tmp_path):
    mask = Image.new("L", (61, 43))
    mask.paste(255, (0, 0, 30, 43))
    mask.save(tmp_path / "mask.png")
    send_files(page, "drop", "#where summary", {"mask.png": tmp_path / "mask.png"})
    press(page, "Invert", "#where")
    slide(page, "Feather", "ArrowRight")
    unfold(page, "where")
    wanted = flat(impasto.paint(photo, painting, mask=mask, invert_mask=True, feather=2))
    press(page, "100%")
    expect(page.locator("#close-picture")).to_have_css("width", "61px")
    assert pixels(page, "#close-picture") == wanted
    page.keyboard.press("Escape")
    expect(page.locator("#close")).to_be_hidden()
    assert finished(page) == wanted

    sample_photo((30, 70)).save(tmp_path / "tall.png")
    page.locator("#photo input").set_input_files(tmp_path / "tall.png")
    expect(page.get_by_role("alert")).to_contain_text(
        "61 × 43 it has another shape than the photo's 30 × 70"
    )
    assert pixels(page, "#after") == flat(tmp_path / "tall.png")
    press(page, "Remove the mask")
    finished(page, "30 × 70")


def test_sizes_the_crop_and_the_file(page):
    unfold(page, "saving")
    page.get_by_label("Size", exact=True).select_option("pixels")
    page.get_by_label("Long side, in pixels").fill("122")
    assert Image.open(downloaded(page).path()).size == (122, 86)
    page.get_by_label("Dots per inch").fill("0")
    page.get_by_label("Dots per inch").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("must be a number from 2")
    page.get_by_label("Dots per inch").fill("10")
    page.get_by_label("Dots per inch").press("Enter")
    page.get_by_label("Size", exact=True).select_option("paper")
    page.get_by_label("Format").select_option("jpg")
    finished(page, "197 × 197")
    expect(page.locator("#printed")).to_contain_text("50 × 50 cm at 10 dpi. 29% of the photo is")
    crop, frame = (page.locator(part).bounding_box() for part in ("#crop", "#frame"))
    assert [crop["width"], crop["height"]] == pytest.approx([frame["height"]] * 2, abs=3)
    download = downloaded(page)
    assert download.suggested_filename == "photo-cafe.jpg"
    assert (Image.open(download.path()).size, Image.open(download.path()).info["dpi"]) == (
        (197, 197),
        (10, 10),
    )
    expect(page.locator("#notice")).to_contain_text("cropped off")


def test_pins_compare_and_return(page):
    first = finished(page)
    press(page, "Pin")
    press(page, "Another")
    second = finished(page)
    assert second != first
    page.reload()
    press(page, "Compare with pin 1")
    expect(page.locator("#compared")).to_have_text("Pin 1")
    assert (pixels(page, "#before"), finished(page)) == (first, second)
    frame = page.locator("#frame").bounding_box()
    page.mouse.click(right := frame["x"] + frame["width"] * 0.8, frame["y"] + 80)
    assert page.locator("#handle").bounding_box()["x"] == pytest.approx(right, abs=15)
    press(page, "Return to pin 1")
    assert finished(page) == first
    press(page, "Remove pin 1")
    expect(page.locator("#pins")).to_be_hidden()
    press(page, "Undo", "header")
    expect(page.locator("#pins")).to_be_visible()


def test_a_refined_picture_comes_back(page, painting, tmp_path):
    plain = finished(page)
    unfold(page, "look")
    page.evaluate("""() => {
        window.shares = [];
        const bar = document.getElementById("progress");
        const note = () => bar.hidden || shares.push(bar.value);
        new MutationObserver(note).observe(bar, { attributes: true });
    }""")
    press(page, "Refine")
    refined, shares = finished(page, "Refined"), page.evaluate("shares")
    assert refined != plain and shares == sorted(shares) and shares[-1] == 1
    page.reload()
    assert finished(page, "Refined") == refined
    small(CHURCH).save(tmp_path / "church.png")
    page.locator("#painting input").set_input_files(tmp_path / "church.png")
    finished(page, "Finished")
    page.locator("#painting input").set_input_files(painting)
    assert finished(page, "Refined") == refined == flat(downloaded(page).path())


def test_a_change_during_long_work_is_announced(page):
    unfold(page, "look")
    held = hold(page, "**/api/jobs/full")
    with page.expect_download():
        press(page, "Download")
        slide(page, "Strength", "ArrowLeft")
        release(page, held, "**/api/jobs/full")
    expect(page.locator("#notice")).to_contain_text("settings from before your last change")
    held = hold(page, "**/api/jobs/refine")
    press(page, "Refine")
    press(page, "Another")
    expect(page.locator("#notice")).to_contain_text("Refine stopped")
    release(page, held, "**/api/jobs/refine")
    finished(page, "Finished")


def test_onnx_and_cancel(page):
    unfold(page, "elsewhere")
    export = downloaded(page, "Style as ONNX")
    assert export.suggested_filename == "cafe.onnx"
    assert 1e6 < export.path().stat().st_size < 2e6
    finished(page)
    page.route("**/api/jobs/*", lambda route: route.request.method == "GET" or route.continue_())
    with page.expect_response("**/api/jobs/onnx"):
        press(page, "Style as ONNX")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        press(page, "Cancel")
    finished(page, "Finished")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_pasting_dropping_and_bad_files(page, photo, tmp_path):
    names, alert = page.locator("section .drop small"), page.get_by_role("alert")
    hold(page, "**/api/jobs/preview")
    press(page, "Swap")
    expect(names).to_have_text(["cafe.png", "photo.png"])
    page.get_by_role("radio", name="The Harvest").check(force=True)
    page.locator("#frame").hover()
    send_files(page, "paste", "#gallery :checked", {"pasted.png": photo})
    expect(names).to_have_text(["pasted.png", "The Harvest, Vincent van Gogh"])
    page.locator("#painting .drop").hover()
    send_files(page, "paste", "body", {"under the pointer.png": photo})
    expect(names).to_have_text(["pasted.png", "under the pointer.png"])

    (cut := tmp_path / "cut.jpg").write_bytes(CAFE.read_bytes()[:5000])
    page.locator("#photo input").set_input_files(cut)
    expect(alert.locator("p")).to_have_text(
        "cut.jpg: Cannot read that file: it is cut short or damaged."
    )
    dropped = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    browser_tools = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        browser_tools.send(
            "Input.dispatchDragEvent", {"type": kind, "x": 700, "y": 200, "data": dropped}
        )
    expect(alert).to_contain_text("That is a folder")
    expect(names.first).to_have_text("pasted.png")


def test_download_waits_for_a_new_photo(page, tmp_path):
    sample_photo((30, 70)).save(tmp_path / "new.png")
    held = hold(page, "**/api/pictures")
    page.locator("#photo input").set_input_files(tmp_path / "new.png")
    expect(page.locator("#photo small")).to_have_text("Reading new.png…")
    with page.expect_download() as download:
        press(page, "Download")
        expect(page.locator("#status")).to_have_text("Reading the picture…")
        release(page, held, "**/api/pictures")
    assert Image.open(download.value.path()).size == (30, 70)


def test_work_is_found_again_and_copies_are_apart(page, url):
    unfold(page, "look")
    slide(page, "Strength", "ArrowLeft")
    finished(page)
    with page.expect_popup() as popup:  # Which, like a duplicated tab, inherits the session.
        page.evaluate("void open(location.href)")
    copy = popup.value
    expect(copy.locator("#strength")).to_have_value("0.95")
    unfold(copy, "look")
    slide(copy, "Strength", "Home")
    finished(copy)
    page.reload()
    expect(page.locator("#strength")).to_have_value("0.95")
    finished(page)
    copy.close()
    page.close()

    later = page.context.new_page()
    later.goto(url)
    finished(later, "61 × 43")
    expect(later.locator("#strength")).to_have_value("0.95")
    press(later, "Earlier work")
    expect(later.locator("#earlier li")).to_have_count(2)
    later.locator("#earlier li button").last.click()
    expect(later.locator("#strength")).to_have_value("0")

    later.on("dialog", lambda dialog: dialog.accept())
    press(later, "Earlier work")
    with later.expect_event("load"):
        press(later, "Clear all stored work")
    press(later, "Earlier work")
    expect(later.locator("#earlier")).to_be_visible()
    expect(later.locator("#earlier li")).to_have_count(0)
    expect(later.locator("#photo small")).to_have_text("Lake")
    stored = later.context.storage_state(indexed_db=True)["origins"]
    assert not any(s["records"] for o in stored for d in o["indexedDB"] for s in d["stores"])


def test_a_phone(browser, url, photo, painting):
    screen = {"viewport": {"width": 390, "height": 660}, "has_touch": True}
    with opened(browser, url, sparing, **screen) as page:
        begin(page, photo, painting)
        downloads, button = [], page.get_by_role("button", name="Download")
        page.on("download", lambda download: downloads.append(download))
        for twice in (button.dblclick, lambda: [page.keyboard.press("Enter") for _ in range(2)]):
            with page.expect_download():
                twice()
            expect(button).to_be_enabled()
        assert len(downloads) == 2

        page.locator("#where summary").tap()
        for width, height in ((390, 660), (740, 360)):
            page.set_viewport_size({"width": width, "height": height})
            page.locator("#where [data-tool=brush]").tap()
            page.locator("#overlay").tap()
            page.locator("#done").tap()
            expect(page.locator("#where summary small")).to_have_text("Brushed")
            page.locator("#feather").scroll_into_view_if_needed()
            for part in ("#frame", "#feather", "#download", "#undo"):
                expect(page.locator(part)).to_be_in_viewport(ratio=0.95)
            assert page.locator("#panel").bounding_box()["height"] > 250
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            page.locator("#undo").tap()
            expect(page.locator("#where summary small")).not_to_have_text("Brushed")


@contextmanager
def served_here(port):
    """In a thread, which has torch and the networks already."""
    server = uvicorn.Server(uvicorn.Config(create_app("127.0.0.1", {}), log_config=None))
    with listen("127.0.0.1", port) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


def test_the_page_catches_up_with_a_server_that_comes_back(browser, photo, painting):
    server = served_here(0)
    with opened(browser, url := server.__enter__(), sparing) as page:
        try:
            begin(page, photo, painting)
        finally:
            server.__exit__(None, None, None)
        press(page, "Another")
        expect(page.get_by_role("alert")).to_contain_text("not answering")
        with served_here(urlsplit(url).port):
            assert finished(page, "Finished") == flat(impasto.paint(photo, painting, seed=1))
        expect(page.get_by_role("alert")).to_be_hidden()

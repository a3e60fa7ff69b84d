"""The studio's page, in a real browser."""

from urllib.parse import urlsplit

import pytest
from browsing import chromium, opened, send_file
from PIL import Image
from playwright.sync_api import expect
from support import CAFE, CHURCH, gap, levels, sample_photo, serving

import impasto

STUDIO = ("-m", "impasto", "studio", "--port")
SHOWN = """async (image) => {
    await image.decode();
    const pen = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
    pen.drawImage(image, 0, 0);
    return [...pen.getImageData(0, 0, 61, 43).data].filter((_, n) => n % 4 < 3);
}"""


@pytest.fixture(scope="module")
def url():
    with serving(*STUDIO, 0) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as launch:
        yield launch()


def choose(page, photo):
    expect(page.locator("#status")).to_contain_text("451 × 300")
    with repainted(page, sharp=True):
        page.locator("#photo input").set_input_files(photo)
        expect(page.locator("#status")).to_have_text("Instant · downloads at 61 × 43")


@pytest.fixture
def page(browser, url, photo):
    with opened(browser, url) as page:
        choose(page, photo)
        yield page


def repainted(page, **wanted):
    def matches(response):
        painted = response.url.endswith("api/paint") and response.ok
        return painted and wanted.items() <= response.request.post_data_json.items()

    return page.expect_response(matches)


def press(page, name):
    page.get_by_role("button", name=name).click()


def downloaded(page, button="Download"):
    with page.expect_download() as download:
        press(page, button)
    return download.value


def hold(page, pattern):
    """Keeps such requests waiting, and lists them."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def test_the_controls(page, photo):
    name = "<img src=x onerror=alert(1)>.png"
    send_file(page, "paste", "body", photo, name)
    expect(page.locator("#photo small")).to_have_text(name)
    with repainted(page):
        send_file(page, "drop", "#painting .drop", CAFE, "cafe.jpg")
    with repainted(page, strength=0.95):
        page.get_by_role("slider", name="Strength").press("ArrowLeft")
    with repainted(page, brush=1.1):
        page.get_by_role("slider", name="Brush").press("ArrowRight")
    with repainted(page, blend=[0.5, 0.5]):
        send_file(page, "drop", "#mixing summary", CHURCH, "church.jpg")
    expect(page.locator("#photo small")).to_have_text(name)
    with repainted(page, blend=[0, 1]):
        page.get_by_role("slider", name="Second painting's share").press("End")
    with repainted(page, keep_color="luminance"):
        page.get_by_label("Colours").select_option("luminance")
    with repainted(page, patches=False, sharp=True):
        page.get_by_label("own strokes").uncheck()

    frame = page.locator("#frame").bounding_box()
    page.mouse.click(right := frame["x"] + frame["width"] * 0.8, frame["y"] + 50)
    assert page.locator("#handle").bounding_box()["x"] == pytest.approx(right, abs=15)
    export = downloaded(page, "Style as ONNX")
    assert export.suggested_filename == "cafe.onnx"
    assert 1e6 < export.path().stat().st_size < 2e6


def test_masks_file_settings_and_the_view_at_100_per_cent(page, photo, tmp_path):
    mask = Image.new("L", (61, 43))
    mask.paste(255, (0, 0, 30, 43))
    mask.save(tmp_path / "mask.png")
    send_file(page, "drop", "#masking summary", tmp_path / "mask.png", "mask.png")
    page.get_by_label("Invert the mask").check()
    page.get_by_role("slider", name="Feather").press("ArrowRight")
    press(page, "100%")
    close = page.locator("#close-picture")
    expect(close).to_have_css("width", "61px")
    wanted = impasto.paint(photo, CHURCH, mask=mask, invert_mask=True, feather=2)
    assert close.evaluate(SHOWN) == levels(wanted).ravel().tolist()
    assert gap(downloaded(page).path(), wanted) == 0

    page.get_by_text("The downloaded file").click()
    page.get_by_label("Format").select_option("jpg")
    page.get_by_label("Dots per inch").fill("300")
    expect(close).to_be_hidden()
    download = downloaded(page)
    assert download.suggested_filename == "photo-church-at-auvers.jpg"
    assert Image.open(download.path()).info["dpi"] == (300, 300)


def test_a_refined_picture_stays_with_its_inputs(page):
    after, status = page.locator("#after"), page.locator("#status")
    press(page, "Refine")
    expect(status).to_contain_text("Refined")
    refined = after.evaluate(SHOWN)
    page.get_by_text("Mix in a second painting").click()
    assert after.evaluate(SHOWN) == refined
    page.locator("#strength").press("ArrowLeft")
    expect(status).to_contain_text("Instant")
    assert after.evaluate(SHOWN) != refined
    page.locator("#strength").press("ArrowRight")
    expect(status).to_contain_text("Refined")
    assert after.evaluate(SHOWN) == refined == levels(downloaded(page).path()).ravel().tolist()


def test_download_waits_for_a_new_photo(page, tmp_path):
    sample_photo((50, 70)).save(tmp_path / "new.png")
    held = hold(page, "**/api/pictures")
    page.locator("#photo input").set_input_files(tmp_path / "new.png")
    expect(page.locator("#photo small")).to_have_text("Reading new.png…")
    with page.expect_download() as download:
        press(page, "Download")
        expect(page.locator("#status")).to_have_text("Reading the picture…")
        held[0].continue_()
    assert Image.open(download.value.path()).size == (50, 70)


def test_a_phone(page, tmp_path):
    page.set_viewport_size({"width": 390, "height": 660})
    downloads, button = [], page.get_by_role("button", name="Download")
    page.on("download", lambda download: downloads.append(download))
    for twice in (button.dblclick, lambda: [page.keyboard.press("Enter") for _ in range(2)]):
        with page.expect_download():
            twice()
        expect(button).to_be_enabled()
    assert len(downloads) == 2

    page.locator("#brush").press("ArrowRight")
    expect(page.locator("#status")).to_contain_text("Instant")
    (tmp_path / "notes.png").write_text("words")
    page.locator("#photo input").set_input_files(tmp_path / "notes.png")
    expect(page.get_by_role("alert")).to_contain_text("notes.png: Cannot read that file")
    page.locator("#brush").scroll_into_view_if_needed()
    for part in ("#frame", "#error", "#brush", "#download"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.95)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_reload_keeps_the_pictures_and_the_settings(page):
    with repainted(page, strength=0.95, sharp=True):
        page.locator("#painting").get_by_role("button", name="harvest").click()
        page.locator("#strength").press("ArrowLeft")
    page.reload()
    expect(page.locator("#status")).to_contain_text("61 × 43")
    expect(page.locator("#painting small")).to_have_text("harvest.jpg")
    expect(page.locator("#strength")).to_have_value("0.95")


@pytest.mark.parametrize("button", ["Refine", "Style as ONNX"])
def test_cancel_reaches_the_server(page, button):
    page.route("**/api/jobs/*", lambda route: route.request.method == "GET" or route.continue_())
    with page.expect_response("**/api/jobs/*"):
        press(page, button)
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        press(page, "Cancel")
    expect(page.locator("#status")).to_contain_text("Instant")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_page_outlives_its_server(browser):
    server = serving(*STUDIO, 0)
    with opened(browser, url := server.__enter__()) as page:
        after, status = page.locator("#after"), page.locator("#status")
        try:
            with repainted(page, sharp=True):
                page.reload()
            page.wait_for_timeout(300)
            instant = after.evaluate(SHOWN)
            with page.expect_response("**/file"):
                press(page, "Refine")
        finally:
            server.__exit__(None, None, None)
        expect(page.get_by_role("alert")).to_contain_text("not answering")
        expect(status).to_contain_text("Instant")
        assert after.evaluate(SHOWN) == instant
        with serving(*STUDIO, urlsplit(url).port), repainted(page, strength=0.95):
            page.locator("#strength").press("ArrowLeft")
        expect(page.get_by_role("alert")).to_be_hidden()

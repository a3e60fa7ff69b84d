"""Seconds from a control to the rough and the finished picture, timed in Chromium.

Needs Playwright, and Chromium on the PATH. Thumbnails fill in meanwhile, as they do for a user.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from impasto.samples import EXAMPLES, named_styles

# A picture counts once it is decoded, and the browser has begun a frame with it.
TIMED = """([selector, value]) => new Promise((resolve, reject) => {
    const [frame, image] = ["frame", "after"].map((id) => document.getElementById(id));
    const [control, start, times] = [document.querySelector(selector), performance.now(), {}];
    let source = image.src;
    const watcher = new MutationObserver(async () => {
        const { state } = frame.dataset;
        if (state === "failed") reject(new Error(document.getElementById("error").textContent));
        if (image.src === source) return;
        source = image.src;
        await image.decode().catch(() => {});
        await new Promise(requestAnimationFrame);
        times[state] ??= (performance.now() - start) / 1000;
        if (state !== "finished") return;
        watcher.disconnect();
        resolve([times.rough ?? times.finished, times.finished]);
    });
    watcher.observe(frame, { attributes: true, subtree: true });
    if (value === null) return control.click();
    control.value = value;
    for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind));
})"""
PAINTINGS = [name for name in named_styles() if name != "starry-night"][:3]
# Each move is to settings that nothing has been painted for.
MOVES = {
    "Strength": [("#strength", value) for value in (0.5, 0.7, 0.9)],
    "Abstraction": [("#abstraction", value) for value in (0.4, 0.6, 0.45)],
    "Likeness": [("#likeness", value) for value in (0.5, 1, 0.7)],
    "Another": [("#another", None)] * 3,
    "Stroke size": [("#brush", value) for value in (1.2, 0.9, 1.1)],
    "Size": [("#measure", value) for value in ("15x10cm", "10x8in", "297x210mm")],
    "A painting": [(f"#gallery [value={name}]", None) for name in PAINTINGS],
    "Colours": [("#keep_color", value) for value in ("sqrt", "luminance")],
    "A mask by name": [(f"#where [value={name}]", None) for name in ("subject", "background")],
}


def timed(page, move):
    page.wait_for_timeout(1200)  # A glance at the picture, in which a thumbnail is begun.
    return page.evaluate(TIMED, move)


def measure(page, photo):
    page.set_default_timeout(300_000)
    page.locator("#photo input").set_input_files(photo)
    page.locator("#photo small").get_by_text(photo.name, exact=True).wait_for()
    page.locator("#status").get_by_text("Finished").wait_for()
    print("| Control | Rough | Slowest rough | Finished |\n|---|---|---|---|")
    for name, moves in MOVES.items():
        rough, finished = zip(*(timed(page, move) for move in moves), strict=True)
        figures = statistics.median(rough), max(rough), statistics.median(finished)
        print(f"| {name} |", *(f"{seconds:.2f} s |" for seconds in figures), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photo", type=Path, help="with a subject; a dog at 12 MP by default")
    photo = parser.parse_args().photo
    command = [sys.executable, "-m", "impasto", "studio", "--port", "0", "--no-browser"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            if not photo:
                photo = Path(folder, "photo.jpg")
                Image.open(EXAMPLES / "dog.jpg").resize((3000, 4000)).save(photo, quality=92)
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.stdout.readline().split()[4])
            measure(page, photo)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()

import re
import runpy
from pathlib import Path

import pytest
from PIL import Image
from support import CAFE, CHURCH, onnx_runtime, sample_photo, small

import impasto

ROOT = Path(__file__).parents[1]


def test_the_options_page_is_current():
    page = runpy.run_path(ROOT / "docs/make_options.py")["page"]()
    assert (ROOT / "docs/options.md").read_text("utf-8") == page


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"


@pytest.mark.parametrize("example", range(2))
def test_the_references_examples_run(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for name in ("photo.jpg", "photos/a.jpg", "sky.png"):
        sample_photo().save(name)
    sample_photo().save(
        "clip.mp4", "GIF", append_images=[sample_photo(name="rocket")], save_all=True
    )
    small(CHURCH).save("wave.jpg")
    small(CAFE).save("scream.jpg")
    examples = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/reference.md").read_text("utf-8"), re.S
    )
    assert len(examples) == 2
    exec(examples[example], {})
    written = [["out.png", "painted/a.jpg", "painted.mp4", "wave.onnx"], ["mine.safetensors"]]
    assert all(Path(name).stat().st_size for name in written[example])


def test_the_guides_onnx_example_paints_a_phone_photo_upright(style_file, tmp_path, monkeypatch):
    onnx_runtime()
    monkeypatch.chdir(tmp_path)
    impasto.export_onnx(style_file, "wave.onnx")
    exif = Image.Exif()
    exif[0x0112] = 6
    sample_photo((60, 40)).save("photo.jpg", exif=exif)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guide.md").read_text("utf-8"), re.S)
    exec(next(example for example in examples if "onnxruntime" in example), {})
    assert Image.open("out.png").size == (40, 60)

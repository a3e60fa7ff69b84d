from pathlib import Path

import pytest
from PIL import Image, ImageSequence
from support import gap, sample_photo

DELAYS = [50, 200, 120]
KINDS = ["gif", "webp", "apng"]


def stickers():
    images = [Image.new("RGBA", (61, 43)) for _ in DELAYS]
    for index, image in enumerate(images):
        image.paste(sample_photo((20, 20)), (18 * index, 10))
    return images


def looping(suffix, plays):
    if suffix != "gif":
        return {"loop": plays}
    return {} if plays == 1 else {"loop": max(plays - 1, 0)}


def animate(suffix, plays=0, **settings):
    first, *rest = stickers()
    settings |= looping(suffix, plays) | ({"disposal": 2} if suffix == "gif" else {})
    first.save(f"a.{suffix}", save_all=True, append_images=rest, duration=DELAYS, **settings)
    return f"a.{suffix}"


def shown(path):
    with Image.open(path) as image:
        return [(f.convert("RGBA"), f.info["duration"]) for f in ImageSequence.Iterator(image)]


# Each reader and each writer meets the others, and each number of plays.
@pytest.mark.parametrize(
    ("source", "target", "plays"),
    [(KINDS[a], KINDS[b], (0, 1, 3)[(a + b) % 3]) for a in range(3) for b in range(3)],
)
def test_frames_timing_loops_and_transparency_are_kept(cli, style_file, source, target, plays):
    result = f"out.{target}"
    assert cli("paint", animate(source, plays), style_file, "-o", result, "--strength", 0).code == 0
    assert [delay for _, delay in shown(result)] == DELAYS
    for (image, _), known in zip(shown(result), stickers(), strict=True):
        assert gap(image.getchannel("A"), known.getchannel("A")) == 0
        assert gap(image.crop(known.getbbox()), known.crop(known.getbbox())) < 10
    with Image.open(result) as image:
        assert image.info.get("loop") == looping(target, plays).get("loop")


@pytest.mark.parametrize("suffix", [*KINDS, "png", "avif"])
def test_the_default_name_keeps_the_format(cli, style_file, suffix):
    assert cli("paint", animate(suffix), style_file).code == 0
    assert [delay for _, delay in shown(f"a-church.{suffix}")] == DELAYS


@pytest.mark.parametrize(("source", "target"), [("gif", "png"), ("webp", "jpg"), ("png", "tif")])
def test_a_still_format_gets_the_first_frame_and_a_notice(cli, style_file, caplog, source, target):
    outcome = cli("paint", animate(source), style_file, "-o", f"out.{target}")
    assert outcome.code == 0
    assert "only its first frame" in caplog.text + outcome.err
    with Image.open(f"out.{target}") as image:
        assert getattr(image, "n_frames", 1) == 1


def test_a_png_poster_is_not_a_frame(cli, style_file):
    poster = Image.new("RGBA", (61, 43), "red")
    poster.save("a.png", save_all=True, append_images=stickers(), default_image=True, duration=50)
    assert cli("paint", "a.png", style_file, "-o", "out.png", "--strength", 0).code == 0
    assert [image.getbbox() for image, _ in shown("out.png")] == [s.getbbox() for s in stickers()]


@pytest.mark.parametrize("suffix", KINDS)
def test_a_truncated_animation_is_refused(cli, style_file, suffix):
    path = Path(animate(suffix))
    path.write_bytes(path.read_bytes()[:-150])
    assert cli("paint", path, style_file, "-o", "out.gif").refused(path, "damaged")

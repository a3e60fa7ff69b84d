"""What users get from seeing, redrawing and strokes."""

import pickle

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps
from support import CAFE, CHURCH, TINY_CHURCH, gap, levels, sample_photo, small

import impasto
from impasto.errors import OptionError, PictureError
from impasto.media.pictures.tensors import to_tensor
from impasto.ops.filters import gaussian
from impasto.ops.lab import to_lab
from impasto.painting.default.patches import strokes
from impasto.painting.seeing.study import Study
from impasto.samples import PAINTINGS

FACE = (98, 44, 128, 78)


@pytest.fixture(scope="module")
def default():
    return impasto.prepare(CHURCH, device="cpu")


@pytest.fixture(scope="module")
def quick():
    return impasto.prepare(small(CHURCH), device="cpu")


@pytest.fixture(scope="module")
def sitter():
    return sample_photo((256, 256), "astronaut")


def colour(image, box=None):
    return to_lab(to_tensor(image.crop(box))).mean((0, 2, 3))


@pytest.mark.parametrize("shade", [1, 0.45])
@pytest.mark.usefixtures("few_steps")
def test_skin_keeps_its_tone_unless_likeness_is_0(sitter, shade):
    photo = sitter.point(lambda level: round(shade * level))
    green, red, blue = small(CAFE).split()
    painter = impasto.prepare(Image.merge("RGB", (blue, red, green)), abstraction=0)
    usual, firm, free = (
        (colour(painter(photo, likeness=x), FACE) - colour(photo, FACE)).norm()
        for x in (None, 1, 0)
    )
    assert firm <= usual + 0.5 < 8 < 15 < free


@pytest.mark.usefixtures("few_steps")
def test_under_one_ink_people_keep_only_their_lightness(sitter):
    result = impasto.paint(sitter, small(CHURCH).convert("L"), abstraction=0)
    assert np.ptp(levels(result), axis=2).max() <= 2
    assert colour(result, FACE)[0] == pytest.approx(colour(sitter, FACE)[0], abs=8)


@pytest.mark.usefixtures("few_steps")
def test_a_black_cat_stays_black():
    cat = sample_photo((192, 128), "chelsea").convert("L").point(lambda level: level // 4)
    pale = small(PAINTINGS / "langlois-bridge.jpg").point(lambda level: 110 + level * 9 // 16)
    kept, free = (impasto.paint(cat, pale, abstraction=0, likeness=x) for x in (None, 0))
    assert colour(kept)[0] < 0.6 * colour(free)[0]


def test_a_small_face_keeps_its_lines(default):
    photo = Image.new("RGB", (512, 341), "grey")
    photo.paste(sample_photo((240, 240), "astronaut"), (94, 95))
    faces = [to_tensor(p.convert("L").crop((184, 134, 216, 170))) for p in (photo, default(photo))]
    lines = torch.stack([(face - gaussian(face, 4)).flatten() for face in faces])
    assert lines.corrcoef()[0, 1] > 0.85


def test_a_plain_backdrop_is_painted_and_has_no_halo(default):
    photo = Image.new("RGB", (256, 256), "#789")
    photo.paste(sample_photo((96, 96), "astronaut"), (80, 80))
    painted, away = levels(default(photo)), np.abs(np.mgrid[:256, :256] - 127.5).max(0) - 48
    near, far = (painted[(low < away) & (away < high)] for low, high in ((3, 11), (35, 70)))
    assert np.abs(near.mean(0) - far.mean(0)).max() < 10
    assert far.std(0).min() > 3


def test_abstraction_goes_further_and_further(quick):
    photo = sample_photo((128, 96))
    none, *more = (quick(photo, abstraction=x) for x in (0, 0.2, 0.5, 1))
    distances = [gap(none.reduce(4), result.reduce(4)) for result in more]
    assert 0.5 < distances[0] < distances[1] < distances[2]


@pytest.mark.usefixtures("few_steps")
def test_a_painters_call_takes_what_prepare_does_and_keeps_nothing(quick):
    photo, chosen = sample_photo(), {"seed": 7, "abstraction": 0.3, "likeness": 0.2}
    before, varied = quick(photo), quick(photo, **chosen)
    other = impasto.prepare(small(CHURCH), device="cpu", **chosen)
    assert gap(varied, other(photo)) == gap(before, quick(photo)) == 0
    assert gap(before, other(photo, seed=0, abstraction=0.5, likeness=0.8)) == 0
    assert gap(before, quick(photo, seed=1)) > 2
    assert gap(before, pickle.loads(pickle.dumps(quick))(photo)) == 0


@pytest.mark.parametrize("size", [(1500, 1000), (2400, 300)])
@pytest.mark.usefixtures("few_steps")
def test_a_print_is_its_preview_with_finer_strokes(default, size):
    photo = sample_photo(size)
    large, *previews = (default(photo, size=side, abstraction=0) for side in (None, 384, 1024))
    for preview in previews:
        shrunk = (p.resize(previews[0].size, Image.Resampling.LANCZOS) for p in (large, preview))
        assert gap(*shrunk) < 5
    assert gap(large.reduce(2).resize(large.size, Image.Resampling.BICUBIC), large) > 2


def test_a_broader_brush_leaves_less_of_the_photos_detail(quick):
    photo = sample_photo((200, 133))
    broad = impasto.paint(photo, small(CHURCH), brush=4, device="cpu")
    tones = [to_tensor(picture.convert("L")) for picture in (photo, quick(photo), broad)]
    fine, coarse = torch.stack([(x - gaussian(x, 2)).flatten() for x in tones]).corrcoef()[0, 1:]
    assert broad.size == photo.size and coarse < 0.8 * fine


@pytest.mark.parametrize("size", [(6000, 1), (2, 3000)])
@pytest.mark.usefixtures("few_steps")
def test_a_sliver_of_a_photo_is_painted(quick, size):
    result = quick(sample_photo(size), abstraction=0.1)
    assert result.size == size and gap(result, sample_photo(size)) > 5


@pytest.mark.usefixtures("few_steps")
def test_strips_change_nothing(quick, monkeypatch):
    whole = quick(sample_photo(), size=401)
    monkeypatch.setattr(strokes, "STRIP_PIXELS", 1)
    assert np.abs(levels(quick(sample_photo(), size=401)) - levels(whole)).max() <= 1


@pytest.mark.usefixtures("few_steps")
def test_a_mask_only_chooses_among_the_same_strokes(quick):
    mask = Image.new("L", (400, 282))
    mask.paste(255, (0, 100, 400, 150))
    whole, part = (levels(quick(sample_photo(), size=400, mask=m)) for m in (None, mask))
    assert np.abs(whole - part)[100:150].max() <= 1


def test_the_paintings_own_strokes_are_carried():
    """Its strokes are slanted stripes, which repeat every 8 px across and every 16 down."""
    y, x = np.mgrid[:160, :200]
    painting = 0.5 + 0.3 * np.sin(2 * np.pi * (x / 8 + y / 16) + 0.6 * np.sin(y / 23))
    result = levels(impasto.paint(sample_photo((128, 96), "rocket"), painting, size=256)).mean(2)
    power = np.abs(np.fft.rfft2(result - result.mean())) ** 2
    # The painting is enlarged 1.4 times, so they lie near 192 / 22.4 and 256 / 11.2.
    assert power[6:12, 20:27].sum() / power.sum() > 0.1


@pytest.mark.usefixtures("few_steps")
def test_a_painting_with_itself_or_with_a_trace_of_another_is_that_painting(quick):
    church, photo = small(CHURCH), sample_photo()
    assert gap(impasto.paint(photo, [church, church.copy()], device="cpu"), quick(photo)) == 0
    trace = impasto.paint(photo, [church, small(CAFE)], blend=(999, 1), device="cpu")
    assert gap(trace, quick(photo)) == 0


@pytest.mark.usefixtures("few_steps")
def test_a_blend_lies_between_its_paintings_and_keeps_their_contrast():
    photo, paintings = sample_photo((96, 64), "rocket"), [small(CHURCH), small(CAFE)]
    first, both, second = (
        levels(impasto.paint(photo, paintings, blend=(x, 1 - x))) for x in (1, 0.5, 0)
    )
    assert both.mean((0, 1)) == pytest.approx((first + second).mean((0, 1)) / 2, abs=6)
    assert both.mean(2).std() > 0.8 * min(first.mean(2).std(), second.mean(2).std())


def test_too_many_paintings_are_refused_before_any_is_read():
    with pytest.raises(OptionError, match="at most 12 paintings, not 48"):
        impasto.paint(sample_photo(), ["missing.jpg"] * 48)


@pytest.mark.parametrize("size", [(1, 1), (9000, 1), (9, 1500)])
@pytest.mark.usefixtures("few_steps")
def test_a_flat_or_thin_painting_gives_its_hue(size):
    painting = Image.new("RGB", size, (200, 60, 30))
    result = impasto.paint(sample_photo((100, 20), "rocket"), painting, likeness=0)
    assert (colour(result) - colour(painting))[1:].norm() < 15


@pytest.mark.parametrize("keep_color", ["luminance", "sqrt"])
@pytest.mark.usefixtures("few_steps")
def test_keep_color_leaves_skin_its_own_and_smooth(sitter, keep_color):
    result = impasto.paint(sitter, small(CAFE), keep_color=keep_color, abstraction=0)
    assert (colour(result, FACE) - colour(sitter, FACE)).norm() < 4
    ours, own = (levels(p.convert("L").crop(FACE)) for p in (result, sitter))
    assert np.abs(np.diff(ours)).mean() < 1.6 * np.abs(np.diff(own)).mean()


def test_each_option_of_gatys_changes_its_picture():
    def gatys(**options):
        return impasto.paint(
            sample_photo((40, 28)), TINY_CHURCH, method="gatys", steps=4, **options
        )

    usual = gatys()
    for options in (
        {"style_loss": "nearest"},
        {"style_layers": ["relu2_1"]},
        {"style_scale": 0.5},
        {"content_weight": 9},
        {"smoothing": 9},
        {"scales": 2},
        {"optimizer": "lbfgs"},
    ):
        assert gap(gatys(**options), usual) > 0.05, options


def test_gatys_is_one_picture_at_any_size_and_near_the_default(quick):
    photo, gatys = sample_photo(), impasto.prepare(small(CHURCH), method="gatys", steps=9)
    preview, large = (gatys(photo, size=side) for side in (122, 600))
    assert gap(large.resize(preview.size, Image.Resampling.LANCZOS), preview) < 5
    assert 1 < gap(preview.reduce(4), quick(photo, size=122).reduce(4)) < 10


def test_a_lake_keeps_its_hue_where_the_paintings_darks_are_green():
    lake = ImageOps.colorize(Image.linear_gradient("L").resize((96, 64)), "#9bd", "#124")
    painted = impasto.paint(lake, small(PAINTINGS / "wheat-field.jpg"))
    assert colour(painted, (0, 48, 96, 64))[2] < 0


@pytest.mark.parametrize("method", ["meta", "gatys", "adain", "swap"])
@pytest.mark.usefixtures("few_steps")
def test_which_methods_have_patches_by_default(method):
    def paint(patches):
        steps = 1 if method in ("gatys", "swap") else None
        return impasto.paint(
            sample_photo(), small(CHURCH), method=method, steps=steps, patches=patches
        )

    default, on, off = map(paint, (None, True, False))
    assert gap(default, on if method in ("meta", "gatys") else off) == 0
    assert gap(on, off) > 3


@pytest.mark.usefixtures("few_steps")
def test_the_painting_is_studied_once_and_the_work_is_reported(monkeypatch):
    made, heard, study = [], [], Study.of
    monkeypatch.setattr(Study, "of", lambda *given: made.append(1) or study(*given))
    painter = impasto.prepare(small(CHURCH), keep_color="sqrt", on_progress=heard.append)
    for name in ("coffee", "rocket"):
        painter(sample_photo(name=name), size=244)
    assert len(made) == 1
    assert {p.stage for p in heard if p.done == p.total} == {"Redrawing", "Painting at 244 px"}


@pytest.mark.parametrize(
    "option", [{"patches": True}, {"abstraction": 1}, {"likeness": 0}, {"style_mask": "sky"}]
)
def test_what_needs_patches_is_refused_without_them(style_file, photo, option):
    (name,) = option
    with pytest.raises(OptionError, match=f"{name} needs the painting itself"):
        impasto.paint(photo, style_file, **option)
    if name != "patches":
        with pytest.raises(
            OptionError, match=f"{name} does not apply to a picture without patches"
        ):
            impasto.paint(photo, CHURCH, patches=False, **option)


@pytest.mark.usefixtures("few_steps")
def test_a_folder_knows_how_it_was_painted(cli, photo, tmp_path):
    (tmp_path / "in").mkdir()
    photo.rename(tmp_path / "in/a.png")
    small(CHURCH).save(tmp_path / "church.png")
    command = ["paint", "in", "church.png", "-o", "out"]
    assert "1 painted" in cli(*command).out
    assert "1 already done" in cli(*command, "--patches", "--abstraction", 0.5).out
    for other in (["--no-patches"], ["--likeness", 1], ["--style-mask", "all"]):
        assert cli(*command, *other).refused("--overwrite")


def two_colours():
    """Red on the left and blue on the right, with the same marks."""
    marks = small(CHURCH).convert("L")
    red, blue = (ImageOps.colorize(marks, *ends) for ends in (("#400", "#f96"), ("#004", "#6af")))
    left = Image.new("L", marks.size)
    left.paste(255, (0, 0, marks.width // 2, marks.height))
    return Image.composite(red, blue, left), left


@pytest.mark.usefixtures("few_steps")
def test_a_style_mask_sends_each_part_of_a_painting_to_its_place():
    (painting, left), top = two_colours(), Image.new("L", (96, 64))
    top.paste(255, (0, 0, 96, 32))
    result = impasto.paint(
        sample_photo((96, 64), "rocket"),
        [painting, painting],
        style_mask=[left, ImageOps.invert(left)],
        mask=[top, ImageOps.invert(top)],
        likeness=0,
    )
    redness = levels(result)[..., 0] - levels(result)[..., 2]
    assert (redness[:32] > 0).mean() > 0.98 and (redness[32:] < 0).mean() > 0.98


def test_bad_style_masks():
    painting = two_colours()[0]
    with pytest.raises(PictureError, match="another shape than the painting's"):
        impasto.prepare(painting, style_mask=Image.new("L", (90, 9), 255))
    with pytest.raises(OptionError, match="one for each style: 1, not 2"):
        impasto.prepare(painting, style_mask=["all", "all"])
    with pytest.raises(PictureError, match="no faces in the painting"):
        impasto.prepare(PAINTINGS / "harvest.jpg", style_mask="faces")


@pytest.mark.usefixtures("few_steps")
def test_a_frame_and_a_wall_are_not_paint():
    wall, painting = Image.new("RGB", (480, 400), "#d8cfc4"), Image.open(CAFE).resize((200, 250))
    ImageDraw.Draw(wall).rectangle((120, 55, 360, 345), "#6b4a1f", "#3a2810", 5)
    wall.paste(painting, (140, 75))
    noise = (
        np.random.default_rng(0).normal(0, 5, (400, 480, 1)) + np.linspace(-25, 10, 480)[:, None]
    )
    hung = Image.fromarray((levels(wall) + noise).clip(0, 255).astype(np.uint8))
    photo = sample_photo((96, 64), "rocket")
    framed, bare = (impasto.paint(photo, p, abstraction=0) for p in (hung, painting))
    assert (colour(framed) - colour(bare)).norm() < 8


@pytest.mark.usefixtures("few_steps")
def test_a_small_painting_gets_one_notice(caplog):
    painter = impasto.prepare(small(CHURCH), abstraction=0)
    painter(sample_photo(), size=240)
    assert not caplog.text
    for _ in range(2):
        painter(sample_photo(), size=500)
    assert caplog.text.count("small for this size") == 1

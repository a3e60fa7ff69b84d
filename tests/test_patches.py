"""The painting's own patches: the search, the vote, and what users get."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import CAFE, CHURCH, CPU, gap, levels, random, sample_photo
from torch.testing import assert_close

import impasto
from impasto import pipeline
from impasto.errors import OptionError
from impasto.media.pictures.tensors import to_tensor
from impasto.ops.filters import direction, gaussian, steepened
from impasto.patches import detail, search
from impasto.patches.faces import faces_of
from impasto.patches.guide import flatness, recoloured, skin_of
from impasto.patches.index import SIDE, STRIDE, PaintingIndex
from impasto.patches.search import Search, doubled
from impasto.patches.vote import vote
from impasto.samples import PAINTINGS
from impasto.styles import StyleBlend, read_painting


@pytest.fixture(scope="module")
def index():
    return PaintingIndex(StyleBlend([read_painting(CHURCH, CPU)]))


@pytest.fixture(scope="module")
def patched():
    return impasto.prepare(CHURCH, device="cpu", precision="float32")


def seeded():
    return torch.Generator().manual_seed(0)


def picture_of(level):
    return level.pixels[None, ..., :3].permute(0, 3, 1, 2)


@given(st.integers(1, 14), st.integers(1, 14), st.sampled_from([2, 4]), st.sampled_from([2, 3]))
def test_the_vote_against_a_slow_loop(height, width, stride, cover):
    atlas, side = random(20, 17, 3), stride * cover
    shape, margin = (-(-height // stride), -(-width // stride)), (side - stride) // 2
    ys, xs = (torch.randint(n - side + 1, shape, generator=seeded()) for n in (20, 17))
    total, weights = torch.zeros(40, 40, 3), torch.zeros(40, 40, 1)
    fade = torch.tensor([math.sin(math.pi * (n + 0.5) / side) ** 2 for n in range(side)])
    for row, column in np.ndindex(shape):
        y, x, window = ys[row, column], xs[row, column], fade.outer(fade)[..., None]
        place = (
            slice(row * stride, row * stride + side),
            slice(column * stride, column * stride + side),
        )
        total[place] += window * atlas[y : y + side, x : x + side]
        weights[place] += window
    expected = (total / weights)[margin : margin + height, margin : margin + width]
    assert_close(
        vote(atlas, ys * 17 + xs, stride, cover, (height, width))[0].permute(1, 2, 0), expected
    )


def test_the_search_against_brute_force(index, monkeypatch):
    monkeypatch.setattr(search, "PRICE", 0)
    monkeypatch.setattr(search, "LOYALTY", 1)
    level = index.levels[1]
    wanted = level.describe(to_tensor(Image.open(CAFE).resize((60, 48))))
    costs = torch.cdist(wanted.flatten(0, 1), level.vectors[:, : wanted.shape[2]]).square()
    searching = Search(level, seeded())
    exact = searching.nearest(wanted, torch.arange(level.last + 1))
    assert_close(costs.gather(1, exact.view(-1, 1))[:, 0], costs.amin(1), atol=1e-2, rtol=1e-3)
    field, totals = None, []
    for _ in range(8):
        field = searching.improve(field, wanted, 256)
        totals.append(costs.gather(1, field.view(-1, 1)).sum().item())
    assert totals == sorted(totals, reverse=True)
    assert totals[-1] < 1.1 * costs.amin(1).sum()


def test_a_piece_of_the_painting_is_found_where_it_came_from(index):
    level, (top, left) = index.levels[2], (60, 40)
    wanted = level.describe(picture_of(level)[..., top : top + 64, left : left + 64])
    searching, field = Search(level, seeded()), None
    for _ in range(12):
        field = searching.improve(field, wanted, 512)
    y, x = (start - (SIDE - STRIDE) // 2 + STRIDE * torch.arange(16) for start in (top, left))
    assert (field == y[:, None] * level.width + x)[2:-2, 2:-2].float().mean() > 0.8


def test_a_doubled_field_names_the_same_piece(index):
    coarse, fine = index.levels[2], index.levels[3]
    y, x = torch.meshgrid(torch.arange(3), torch.arange(2), indexing="ij")
    # The piece at (16, 26) lies at (32, 52), and a patch begins 6 px before its cell.
    field = doubled((10 + 4 * y) * coarse.width + 20 + 4 * x, coarse, fine, (24, 15))
    y, x = torch.meshgrid(torch.arange(6), torch.arange(4), indexing="ij")
    assert torch.equal(field, (26 + 4 * y) * fine.width + 46 + 4 * x)


def test_a_blend_draws_on_each_painting_by_its_share():
    paintings = [read_painting(path, CPU) for path in (CHURCH, CAFE)]
    level = PaintingIndex(StyleBlend(paintings, (0.8, 0.2))).levels[3]
    first = len(PaintingIndex(StyleBlend(paintings[:1])).levels[3].pixels)
    places = level.anywhere(4000, seeded())
    assert (places // level.width < first).float().mean().item() == pytest.approx(0.8, abs=0.02)
    assert level.vectors[places].abs().max() < 1e3


def test_filters_by_hand():
    picture, taps = random(1, 2, 9, 7), torch.tensor([-2.0, -0.5, 0, -0.5, -2]).softmax(0)
    padded = F.pad(picture, (2, 2, 2, 2), "replicate").transpose(0, 1)
    assert_close(
        gaussian(picture, 1.0), F.conv2d(padded, taps.outer(taps)[None, None]).transpose(0, 1)
    )
    ramp = torch.tensor([0, 0, 0, 0.3, 0.7, 1, 1, 1]).expand(1, 3, 8, 8)
    assert steepened(ramp, gaussian(ramp, 2), 20)[0, 0, 0].tolist() == [0] * 4 + [1] * 4
    for edge, expected in ((ramp, [1, 0]), (ramp.mT, [-1, 0])):
        assert direction(edge)[0, :, 4, 4].tolist() == pytest.approx(expected, abs=0.06)


def test_recolouring_reaches_the_colours_but_leaves_a_flat_area_flat():
    picture, colours = random(1, 3, 60, 60), 0.5 * random(4000, 3, seed=1) + 0.2
    found = recoloured(picture, colours, torch.arange(3600))[0].flatten(1)
    assert_close(
        (found.mean(1), found.std(1)), (colours.mean(0), colours.std(0)), atol=0.02, rtol=0
    )
    assert recoloured(0.5 + 1e-3 * picture, colours, torch.arange(3600)).std((2, 3)).max() < 0.01


@pytest.mark.parametrize(
    ("colour", "is_skin"),
    [
        ("#f5d5c3", 1),
        ("#e0ac8a", 1),
        ("#a86f4c", 1),
        ("#4b2e20", 1),
        ("#87b5e8", 0),
        ("#4d7a31", 0),
        ("#999", 1),
    ],
)
def test_skin_of_every_shade(colour, is_skin):
    flat = to_tensor(Image.new("RGB", (40, 40), colour))
    assert (skin_of(flat).mean().item(), flatness(flat).mean().item()) == pytest.approx(
        (is_skin, 1)
    )


@pytest.mark.parametrize("size", [(700, 451), (97, 1400)])
def test_tiles_and_strips_change_nothing(patched, monkeypatch, size):
    whole = patched(sample_photo(size))
    monkeypatch.setattr(detail, "STRIP_PIXELS", 1)
    monkeypatch.setattr(search, "CHUNK", 300)
    assert np.abs(levels(patched(sample_photo(size))) - levels(whole)).max() <= 1


def test_the_tile_option_changes_nothing(patched):
    tiled = impasto.paint(
        sample_photo((600, 400)), CHURCH, device="cpu", precision="float32", tile=128
    )
    assert gap(tiled, patched(sample_photo((600, 400)))) < 0.5


def test_a_print_is_its_preview_with_finer_strokes(patched):
    photo = sample_photo((2300, 1533))
    large, preview = patched(photo), patched(photo, size=512)
    assert gap(*(p.resize((256, 171), Image.Resampling.LANCZOS) for p in (large, preview))) < 4
    assert gap(large.reduce(2).resize(large.size, Image.Resampling.BICUBIC), large) > 3


def test_the_paintings_own_strokes_are_carried():
    """Its strokes are slanted stripes, which repeat every 8 px across and every 16 down."""
    y, x = np.mgrid[:320, :400]
    painting = 0.5 + 0.3 * np.sin(2 * np.pi * (x / 8 + y / 16) + 0.6 * np.sin(y / 23))

    def share_in_stripes(patches):
        result = impasto.paint(sample_photo((256, 192), "rocket"), painting, patches=patches)
        power = np.abs(np.fft.rfft2(levels(result).mean(2) - levels(result).mean())) ** 2
        # The painting is enlarged 1.1 times, so they lie near 192 / 17.6 and 256 / 8.8.
        return power[8:15, 26:33].sum() / power.sum()

    assert share_in_stripes(True) > max(0.25, 2 * share_in_stripes(False))


def test_a_face_and_a_black_backdrop_stay_calm(patched, painter):
    photo = Image.new("RGB", (512, 512))
    photo.paste(sample_photo((512, 512), "astronaut").crop((128, 20, 320, 212)), (160, 160))
    ours, plain = (levels(p(photo)).mean(2) for p in (patched, painter))
    assert ours[:120].std() < 0.5 * plain[:120].std()
    assert abs(ours[138:154, 160:352].mean() - ours[:90].mean()) < 5
    face = slice(225, 300), slice(220, 295)
    likeness = [
        np.corrcoef(x[face].ravel(), levels(photo).mean(2)[face].ravel())[0, 1]
        for x in (ours, plain)
    ]
    assert likeness[0] > max(likeness[1], 0.7)


@pytest.mark.parametrize("method", ["meta", "gatys", "adain", "swap"])
def test_which_methods_have_patches_by_default(method):
    def paint(patches):
        steps = 1 if method in ("gatys", "swap") else None
        return impasto.paint(sample_photo(), CHURCH, method=method, steps=steps, patches=patches)

    default, on, off = map(paint, (None, True, False))
    assert gap(default, on if method in ("meta", "gatys") else off) == 0
    assert gap(on, off) > 3


@pytest.mark.parametrize(
    "painting",
    [
        Image.new("RGB", (300, 200), (200, 60, 30)),
        sample_photo((2000, 9)),
        sample_photo((20, 1500)),
    ],
)
def test_a_flat_or_thin_painting_gives_its_colours(painting):
    result = impasto.paint(sample_photo((600, 100)), painting)
    assert levels(result).mean((0, 1)) == pytest.approx(levels(painting).mean((0, 1)), abs=12)


def test_the_painting_is_indexed_once_and_the_work_is_reported(monkeypatch):
    made, heard = [], []
    monkeypatch.setattr(pipeline, "PaintingIndex", lambda s: made.append(1) or PaintingIndex(s))
    painter = impasto.prepare(CHURCH, on_progress=heard.append, seed=3)
    first, second = (painter(sample_photo((600, 200))) for _ in range(2))
    assert (len(made), gap(first, second)) == (1, 0)
    assert {p.stage for p in heard if p.done == p.total} == {"Laying patches", "Painting at 600 px"}


def test_what_has_no_painting_or_moves_refuses_patches(style_file, photo):
    with pytest.raises(OptionError, match="patches needs the painting itself"):
        impasto.paint(photo, style_file, patches=True)
    with pytest.raises(OptionError, match="patches does not apply to a video"):
        impasto.paint_video("clip.mp4", CHURCH, patches=True)


def test_a_folder_knows_whether_it_has_patches(cli, photo, tmp_path):
    (tmp_path / "in").mkdir()
    photo.rename(tmp_path / "in/a.png")
    command = ["paint", "in", CHURCH, "-o", "out"]
    assert "1 painted" in cli(*command).out
    assert "1 already done" in cli(*command, "--patches").out
    assert cli(*command, "--no-patches").refused("--overwrite")


def test_a_painted_head_is_odder_than_the_brushwork_around_it():
    level = PaintingIndex(StyleBlend([read_painting(PAINTINGS / "pere-tanguy.jpg", CPU)])).levels[3]
    oddness = level.vectors[:, 29].view(len(level.pixels), -1)[:-SIDE, :-SIDE]
    height, width = oddness.shape
    head = oddness[int(0.1 * height) : int(0.3 * height), int(0.4 * width) : int(0.6 * width)]
    assert head.mean() > 2 * oddness.flatten().quantile(0.3)


def astronaut(side, tilt=0):
    """On grey, with her face at (200, 150) and a fifth of `side` wide."""
    photo = Image.new("RGB", (512, 341), "grey")
    photo.paste(
        sample_photo((side, side), "astronaut"), (200 - side * 44 // 100, 150 - side * 23 // 100)
    )
    return photo.rotate(tilt, Image.Resampling.BICUBIC, center=(200, 150))


@pytest.mark.parametrize(
    ("side", "tilt", "mode"), [(300, 0, "RGB"), (220, 0, "RGB"), (300, 20, "RGB"), (300, -20, "L")]
)
def test_a_small_face_is_found(side, tilt, mode):
    found = faces_of(astronaut(side, tilt).convert(mode).convert("RGB"))[0][0, 0]
    assert found[140:160, 190:210].min() == 1
    assert found.mean() < 0.04


@pytest.mark.parametrize("size", [(512, 341), (36, 36), (40, 900), (1, 1)])
def test_no_face_is_found_in_a_rocket(size):
    assert not faces_of(sample_photo(size, "rocket"))[0].any()


def test_a_small_face_keeps_its_lines():
    photo = astronaut(300)
    before, after = (
        to_tensor(picture.convert("L").crop((180, 130, 220, 175)))
        for picture in (photo, impasto.paint(photo, "cafe-terrace"))
    )
    lines = torch.stack([(face - gaussian(face, 4)).flatten() for face in (before, after)])
    assert lines.corrcoef()[0, 1] > 0.85


def test_a_subject_on_a_plain_backdrop_has_no_aura():
    photo = Image.new("RGB", (512, 512))
    photo.paste(sample_photo((192, 192), "astronaut"), (160, 160))
    painted, away = (
        levels(impasto.paint(photo, "harvest")),
        np.abs(np.mgrid[:512, :512] - 255.5).max(0) - 96,
    )
    near, far = (
        painted[(low < away) & (away < high)].mean(0) for low, high in ((6, 22), (70, 140))
    )
    assert np.abs(near - far).max() < 5

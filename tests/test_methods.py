"""The contract that every row of the method table keeps, and what is particular to each."""

from functools import cache
from itertools import product

import numpy as np
import pytest
import torch
from PIL import Image
from support import CAFE, CHURCH, CPU, TINY_CHURCH, gap, levels, sample_photo, small

import impasto
from impasto.errors import DivergedError, OptionError
from impasto.files import Output
from impasto.losses import StyleLoss
from impasto.losses.distances import relative_distance
from impasto.losses.terms import STYLE_TERMS
from impasto.media.pictures.tensors import to_tensor
from impasto.networks.style_model import at_style_size
from impasto.networks.summary import Summary
from impasto.networks.transformation import Learned, layers
from impasto.ops.gentle import fit_tint, gentler
from impasto.options.painting import METHODS, OPTIMISING
from impasto.scans import read_painting
from impasto.weights.file import read_weights, write_weights
from impasto.weights.networks import shipped, store_named_styles

pytestmark = pytest.mark.usefixtures("few_steps")

YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    """Options that make a method quick, with untrained weights where none are shipped."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("models")
    write_weights(store_named_styles(Learned(layers(4)), ["church"]), Output(folder / "dumoulin"))

    def options(name):
        if name == "inverse":
            return {"method": "swap", "inverse": True, "style_scale": 0.4}
        if (folder / name).exists():
            return {"method": name, "model": folder / name}
        return {"method": name, "steps": 3 if name in OPTIMISING else None}

    return options


@pytest.fixture(scope="module", params=[*METHODS, "inverse"])
def any_painter(request, quick):
    options = quick(request.param)
    return impasto.prepare(
        "church" if request.param == "dumoulin" else TINY_CHURCH, seed=5, **options
    )


@pytest.mark.parametrize("size", [(1, 1), (2, 37), (45, 31)])
def test_every_method_keeps_the_size_and_repeats_itself(any_painter, size):
    photo = sample_photo(size)
    result = any_painter(photo)
    assert (result.size, result.mode) == (size, "RGB")
    assert gap(result, photo) > 0 or size == (1, 1)
    if size == (45, 31):
        assert gap(result, any_painter(photo)) == 0


def test_every_method_survives_a_flat_photo_and_keeps_alpha(any_painter):
    result = any_painter(Image.new("RGBA", (24, 20), (128, 128, 128, 90)))
    assert levels(result)[..., :3].mean() > 20
    assert (levels(result)[..., 3] == 90).all()


@pytest.mark.parametrize("method", ["meta", "gatys", "swap", "adain"])
def test_a_flat_painting_gives_its_colour_and_a_grey_one_no_colour(quick, method):
    options = quick(method) | {"patches": False}
    flat = impasto.paint(sample_photo(), Image.new("RGB", (1, 1), (200, 60, 30)), **options)
    assert np.abs(levels(flat) - (200, 60, 30)).max() <= 1
    grey = impasto.paint(sample_photo(), Image.open(CHURCH).convert("L"), **options)
    assert np.ptp(levels(grey), axis=2).max() <= 1


@pytest.mark.parametrize("method", ["adain", "inverse"])
def test_the_decoders_keep_the_paintings_contrast(quick, method):
    result = impasto.paint(sample_photo((96, 64), "rocket"), CHURCH, **quick(method))
    found, wanted = (levels(picture).mean(2).std() for picture in (result, CHURCH))
    assert found == pytest.approx(wanted, rel=0.25)


@cache
def summary_of(vgg, path, area):
    return Summary.of(vgg, at_style_size(read_painting(path, CPU), area))


def style_distance(vgg, picture, path, area):
    mine, theirs = Summary.of(vgg, to_tensor(picture)), summary_of(vgg, path, area)
    return np.mean(
        [relative_distance(a, b).item() for a, b in zip(mine.grams, theirs.grams, strict=True)]
    )


def test_shipped_weights_move_the_photo_towards_the_painting(vgg, painter):
    photo = sample_photo((300, 200))
    assert style_distance(vgg, painter(photo), CHURCH, 300**2) < 0.7 * style_distance(
        vgg, photo, CHURCH, 300**2
    )


@pytest.mark.parametrize(
    "options",
    [
        *({"style_loss": kind} for kind in STYLE_TERMS if kind != "nearest"),
        {"style_loss": "gram,histogram"},
        {"optimizer": "lbfgs"},
    ],
    ids=str,
)
def test_optimising_lowers_the_style_distance(vgg, options):
    photo = sample_photo((60, 48))
    options = {"method": "gatys", "patches": False, **options}
    start, end = (impasto.paint(photo, CHURCH, steps=n, **options) for n in (1, 8))
    area = 0.56 * 60 * 48
    assert style_distance(vgg, end, CHURCH, area) < style_distance(vgg, start, CHURCH, area)


def test_optimising_lowers_the_nearest_neighbour_loss():
    options = {"method": "gatys", "patches": False, "style_loss": "nearest"}
    loss = StyleLoss(
        CHURCH,
        style_loss="nearest",
        style_layers=("relu1_2", "relu2_2", "relu3_1", "relu3_2"),
        style_scale=0.75,
    )
    start, end = (impasto.paint(sample_photo(), CHURCH, steps=n, **options) for n in (1, 14))
    assert loss(to_tensor(end)) < 0.9 * loss(to_tensor(start))


def test_a_scanners_dark_line_at_the_edge_gets_no_halo(painter):
    clean = sample_photo((320, 216), "rocket")
    scanned = clean.copy()
    scanned.paste("black", (0, 0, 320, 1))
    scanned.paste("white", (0, 215, 320, 216))
    change = (levels(painter(scanned)) - levels(painter(clean))).mean((1, 2))
    assert max(abs(change[4:16].mean()), abs(change[-16:-4].mean())) < 20


def test_the_seed_changes_the_picture(painter):
    photo = sample_photo()
    assert gap(impasto.paint(photo, painter.network(), seed=1), painter(photo)) > 1
    first, second = (
        impasto.paint(photo, CHURCH, method="gatys", preset="paper", steps=1, seed=n)
        for n in (1, 2)
    )
    assert gap(first, second) > 1


@pytest.mark.parametrize(("patches", "most"), [(False, 0.5), (True, 9)])
def test_an_init_file_is_where_the_run_starts(photo, patches, most):
    options = {"method": "gatys", "init": photo, "steps": 1, "rate": 1e-5, "patches": patches}
    assert gap(impasto.paint(sample_photo(name="rocket"), small(CHURCH), **options), photo) < most


def test_partial_keeps_the_photos_colours():
    photo = sample_photo()
    partial, full = (
        impasto.paint(photo, CHURCH, method=method, steps=8, patches=False)
        for method in ("partial", "gatys")
    )
    assert gap(partial, photo) > 2
    assert gap(partial.reduce(6), photo.reduce(6)) < gap(full.reduce(6), photo.reduce(6)) / 3


def test_a_wild_rate_is_an_error_and_not_a_black_picture():
    with pytest.raises(DivergedError):
        impasto.paint(sample_photo(), CHURCH, method="gatys", steps=3, rate=1e6, patches=False)


def test_strength_goes_smoothly_from_the_photo_to_the_painting(painter):
    photo = sample_photo()
    results = [painter(photo, strength=n / 20) for n in range(21)]
    assert gap(results[0], photo) == gap(results[-1], painter(photo)) == 0
    distances = [gap(result, photo) for result in results]
    assert distances == sorted(distances)
    assert max(map(gap, results, results[1:], strict=False)) < 0.1 * distances[-1]


def test_half_strength_keeps_most_of_the_strokes_and_little_of_the_tint():
    photo = torch.full((1, 3, 40, 40), 0.5)
    tint, strokes = torch.tensor([0.2, 0, -0.2]).view(1, 3, 1, 1), 0.1 * (-1) ** torch.arange(40)
    painted = photo + tint + strokes
    change = (gentler(photo, painted, *fit_tint(photo, painted), 0.5) - photo)[0, :, 20, 10:30]
    assert change.mean(1).tolist() == pytest.approx([0.0707, 0, -0.0707], abs=1e-3)
    assert change.std(1, correction=0).tolist() == pytest.approx([0.07] * 3, abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"method": "gatys", "steps": 2}], ids=["meta", "gatys"])
def test_blends(options):
    options = {**options, "patches": False}

    def paint(style, blend=None):
        return impasto.paint(sample_photo(), style, blend=blend, **options)

    church, cafe, both = paint(CHURCH), paint(CAFE), paint([CHURCH, CAFE], "7,3")
    assert gap(paint([CHURCH, CAFE], (1, 0)), church) == 0
    expected = (0.7 * levels(church) + 0.3 * levels(cafe)).mean((0, 1))
    assert levels(both).mean((0, 1)) == pytest.approx(expected, abs=10)


WAYS = {
    "default": {"abstraction": 0},
    "meta": {"patches": False},
    "gatys": {"method": "gatys", "steps": 3, "patches": False},
}


# Cholesky and sqrt differ only in a matrix, so one way of painting serves for both.
@pytest.mark.parametrize(
    ("mode", "way"), [*product(["luminance", "sqrt"], WAYS), ("cholesky", "meta")]
)
def test_keep_color_follows_each_photo(mode, way):
    painter = impasto.prepare(TINY_CHURCH, keep_color=mode, **WAYS[way])
    for name in ("chelsea", "rocket"):
        # Any smaller, and the mirrored frame would be half of what the norms see.
        photo = sample_photo((192, 128), name)
        result, source = (levels(picture) @ YIQ.T for picture in (painter(photo), photo))
        assert result.mean((0, 1)) == pytest.approx(source.mean((0, 1)), abs=8)
        if mode == "luminance":
            assert np.abs(result - source)[..., 1:].mean() < 1


def test_a_large_picture_is_its_preview_with_finer_strokes(painter):
    photo = sample_photo((1536, 1024))
    large, preview = painter(photo), painter(photo, size=512)
    assert gap(large.resize(preview.size, Image.Resampling.LANCZOS), preview) < 4
    assert gap(large.reduce(2).resize(large.size, Image.Resampling.BICUBIC), large) > 2


@pytest.mark.parametrize(
    "options", [{"patches": False}, {"method": "gatys", "steps": 2, "patches": False}], ids=str
)
def test_a_double_brush_is_the_half_size_painting_enlarged(options):
    photo = sample_photo((96, 64))
    broad = impasto.paint(photo, CHURCH, brush=2, **options).resize(
        (48, 32), Image.Resampling.LANCZOS
    )
    assert gap(broad, impasto.paint(photo, CHURCH, size=48, **options)) < 5


def halves(size):
    left = Image.new("L", size)
    left.paste(255, (0, 0, size[0] // 2, size[1]))
    return left, left.transpose(Image.Transpose.FLIP_LEFT_RIGHT)


def test_a_mask_paints_only_its_white_part_and_can_fade_in(painter):
    photo, mask = sample_photo((400, 60)), halves((400, 60))[0]
    hard, soft = (levels(painter(photo, mask=mask, feather=n)) for n in (0, 4))
    whole, source = levels(painter(photo)), levels(photo)
    assert (hard == np.hstack([whole[:, :200], source[:, 200:]])).all()
    assert (soft == hard)[:, :190].all() and (soft == hard)[:, 200:].all()
    shares = np.abs(soft - source).sum((0, 2)) / np.abs(whole - source).sum((0, 2))
    assert shares[196] > shares[198] > shares[199] > 0


def test_each_style_paints_its_own_region(painter):
    photo, cafe = sample_photo((200, 60)), impasto.prepare(CAFE).network()
    result = levels(
        impasto.paint(photo, [painter.network(), cafe], mask=halves((100, 30)), precision="float32")
    )
    assert np.abs(result - levels(painter(photo)))[:, :92].max() <= 1
    assert (
        np.abs(result - levels(impasto.paint(photo, cafe, precision="float32")))[:, 108:].max() <= 1
    )


def test_bfloat16_paints_nearly_the_same_picture(painter):
    photo = sample_photo()
    assert (
        gap(
            impasto.paint(photo, painter.network(), device="cpu", precision="bfloat16"),
            painter(photo),
        )
        < 3
    )


def test_painting_works_under_inference_mode_and_leaves_the_generator_alone(painter):
    state = torch.get_rng_state()
    with torch.inference_mode():
        result = impasto.paint(sample_photo(), small(CHURCH), method="gatys", steps=1)
    assert gap(result, impasto.paint(sample_photo(), small(CHURCH), method="gatys", steps=1)) == 0
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "dumoulin"}, "needs model FILE"),
        ({"steps": 3}, '^steps does not apply to method="meta"'),
        ({"method": "gatys", "style_layers": "relu9_9"}, "no layer 'relu9_9'"),
        ({"method": "swap", "inverse": True, "steps": 5}, "^steps does not apply"),
        ({"strength": float("nan")}, "^strength must be"),
        ({"keep_color": "all"}, "^keep_color must be one of luminance"),
        ({"brsh": 2}, "^brsh does not apply"),
        ({"blend": [1, 1]}, "one share for each style"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(OptionError, match=words):
        impasto.paint(sample_photo(), CHURCH, **options)


@pytest.mark.parametrize(("method", "style_input"), [("liu", "gram"), ("shen", "meanvar")])
def test_the_papers_own_networks_paint_each_painting_in_its_way(vgg, method, style_input):
    config = read_weights(shipped(method), "meta").config
    assert config == {"network": "factored", "style_input": style_input, "width": 16}
    photo = sample_photo((300, 200))
    church, cafe = (impasto.paint(photo, path, method=method) for path in (CHURCH, CAFE))
    own, other, plain = (style_distance(vgg, p, CHURCH, 300**2) for p in (church, cafe, photo))
    assert own < min(other, 0.85 * plain)

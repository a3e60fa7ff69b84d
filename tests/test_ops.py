import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from support import random
from torch.testing import assert_close

from impasto.losses import distances as losses
from impasto.methods.swap import swap_patches
from impasto.ops import feature_patches as patches
from impasto.ops.colour import (
    Palette,
    colour_quantiles,
    iterated_roots,
    match_colours,
    with_luminance,
)
from impasto.ops.histograms import channel_quantiles, match_histograms
from impasto.ops.noise import noise_at, noise_tables
from impasto.ops.pyramid import base_size, finer_sizes
from impasto.ops.resample import blur, halve, resize
from impasto.ops.statistics import channel_mean, gram, moments
from impasto.ops.tiles import spans

FEATURES = torch.tensor([[[[1.0, 2, 3]], [[0, 1, -1]]]])


def test_gram_and_moments_by_hand():
    assert_close(gram(FEATURES), torch.tensor([[[14.0, -1], [-1, 2]]]) / 3)
    deviation = (2 / 3) ** 0.5
    found = moments(gram(FEATURES), channel_mean(FEATURES))
    assert_close(found, torch.tensor([[2, 0, deviation, deviation]]))


def test_gram_gradient_matches_autograd():
    features, weight = random(2, 3, 4, 5).requires_grad_(), random(2, 3, 3, seed=1)
    rows = features.flatten(2)
    (fast,), (slow,) = (
        torch.autograd.grad((matrix * weight).sum(), features)
        for matrix in (gram(features), rows @ rows.mT / 20)
    )
    assert_close(fast, slow)


def test_blur_by_hand():
    spot = torch.zeros(1, 1, 7, 7)
    spot[..., 3, 3] = 256
    row = torch.tensor([0.0, 1, 4, 6, 4, 1, 0])
    assert_close(blur(spot)[0, 0], row.outer(row))
    assert blur(torch.ones(1, 1, 1, 1)).item() == 1


def test_gram_distance_by_hand():
    # d = (3, 1) + 2, so the entries weigh 1/5 and 1/3.
    target = torch.tensor([[[3.0, 0], [0, 1]]])
    found = losses.gram_distance(target + torch.tensor([[0.0, 0], [0, 3]]), target, evenness=1)
    assert found.item() == pytest.approx(1 / (0.6**2 + 1 / 9) ** 0.5, rel=3e-3)


def test_sampled_distance_takes_out_the_patches_disagreement():
    first, second, target = (torch.tensor([[value]]) for value in (18.0, 12.0, 10.0))
    assert losses.sampled_distance(first, second, target, 0).item() == pytest.approx(0.5, rel=1e-3)
    assert losses.sampled_distance(first, second, target, 1).item() == pytest.approx(0.4, rel=1e-3)


def test_content_distance_ignores_offset_and_contrast():
    assert losses.content_distance(3 * FEATURES + 5, FEATURES).item() == pytest.approx(0, abs=1e-3)
    assert losses.content_distance(-FEATURES, FEATURES).item() == pytest.approx(2, abs=1e-3)


def test_pixel_losses_by_hand():
    assert losses.roughness(torch.tensor([[[[0.0, 1, 3], [2, 1, 3]]]])).item() == pytest.approx(
        14 / 6
    )
    first = Palette(torch.tensor([[0.5, 0, 0]]), torch.eye(3)[None])
    assert losses.palette_distance(
        first, Palette(torch.zeros(1, 3), torch.zeros(1, 3, 3))
    ).item() == pytest.approx(0.25 + 3**0.5)


def test_quantile_distance_sees_colours_but_not_their_places():
    picture = random(1, 3, 8, 12)
    target = colour_quantiles(picture, 8)
    assert losses.quantile_distance(picture.flip(2, 3), target).item() == pytest.approx(0, abs=1e-6)
    # A grey step moves only the first opponent axis: 1 + 4/√2 + 4/√3 over 13 directions.
    expected = 0.1 * (1 + 4 / 2**0.5 + 4 / 3**0.5) / 13
    assert losses.quantile_distance(picture + 0.1, target).item() == pytest.approx(
        expected, rel=1e-4
    )


@given(st.integers(0, 999), st.sampled_from(["cholesky", "sqrt"]))
def test_colour_match_gives_the_targets_moments(seed, factor):
    target = Palette.of(random(1, 3, 5, 9, seed=seed + 1).cumsum(1) / 3)
    found = Palette.of(match_colours(random(1, 3, 7, 6, seed=seed), target, factor, floor=0))
    assert_close(
        (found.mean, found.covariance), (target.mean, target.covariance), atol=1e-4, rtol=0
    )


def test_the_two_roots_are_triangular_and_symmetric():
    palette = Palette.of(random(1, 3, 5, 9).cumsum(1))
    assert not palette.root(factor="cholesky").triu(1).any()
    assert_close(palette.root(), palette.root().mT)


def test_with_luminance_keeps_i_and_q():
    yiq = torch.tensor([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
    colour, source = random(1, 3, 2, 3), random(1, 3, 2, 3, seed=1)
    mixed, colour, source = (
        yiq @ p[0].flatten(1) for p in (with_luminance(colour, source), colour, source)
    )
    assert_close(mixed, torch.cat([source[:1], colour[1:]]))


def test_histogram_match_by_hand():
    quantiles = channel_quantiles(torch.tensor([[[[30.0, 10, 20]], [[5, 5, 8]]]]), 3)
    assert match_histograms(FEATURES, quantiles).tolist() == [[[[10, 20, 30]], [[5, 8, 5]]]]


def slow_matches(features, style, side, stride):
    candidates = list(F.unfold(style, side)[0].T)
    for top in range(0, features.shape[2] - side + 1, stride):
        for left in range(0, features.shape[3] - side + 1, stride):
            place = (0, slice(None), slice(top, top + side), slice(left, left + side))
            best = max(candidates, key=lambda c: features[place].flatten() @ c / c.norm())
            yield place, best.view(-1, side, side)


@pytest.mark.parametrize(("side", "stride", "before"), [(1, 1, 0), (3, 1, 1), (3, 2, 0), (4, 2, 2)])
def test_patch_swap_and_error_match_a_slow_loop_in_chunks(monkeypatch, side, stride, before):
    monkeypatch.setattr(patches, "CHUNK_VALUES", 200)
    features, style = random(1, 4, 6, 9) - 0.5, random(1, 4, 7, 5, seed=1) - 0.5
    bank = patches.patch_bank(style, side, 1000)
    padded = F.pad(features, (before, side - 1 - before) * 2, "replicate")
    total, cover = torch.zeros_like(padded), torch.zeros_like(padded)
    for place, best in slow_matches(padded, style, side, stride):
        total[place] += best
        cover[place] += 1
    expected = (total / cover)[..., before : before + 6, before : before + 9]
    assert_close(swap_patches(features, bank, stride), expected)
    error = sum(
        (features[place] - best).square().sum()
        for place, best in slow_matches(features, style, side, stride)
    )
    assert_close(patches.patch_error(features, bank, stride)[0], error)


def test_noise_is_unit_and_the_same_wherever_it_is_cut():
    tables = noise_tables(3)
    whole = noise_at(tables, torch.arange(400), torch.arange(300))
    assert (whole.mean().item(), whole.std().item()) == pytest.approx((0, 1), abs=0.02)
    assert abs((whole[..., 131:] * whole[..., :-131]).mean()) < 0.03
    assert torch.equal(
        noise_at(tables, torch.arange(150, 400), torch.arange(7, 9)), whole[..., 150:, 7:9]
    )


@given(st.integers(1, 3000), st.integers(16, 900), st.integers(0, 100), st.sampled_from([1, 4, 8]))
def test_spans_own_each_pixel_once_and_start_on_the_grid(length, tile, margin, multiple):
    found = spans(length, tile, margin, multiple)
    assert [n for span in found for n in range(length)[span.own]] == list(range(length))
    assert all(span.read.start % multiple == 0 for span in found)


def test_pyramid_sizes():
    assert base_size((3024, 4032), 1) == (384, 512)
    assert base_size((3024, 4032), 2) == (192, 256)
    assert base_size((100, 70), 1) == (100, 70)
    assert base_size((1000, 10000), 1) == (192, 1920)
    assert finer_sizes((384, 512), (384, 512)) == []
    assert finer_sizes((384, 512), (3456, 4608)) == [(1152, 1536), (3456, 4608)]


def test_grid_pattern_sees_a_lattice_and_not_a_ramp():
    lattice = 0.1 * (torch.arange(64) % 2 * 2.0 - 1).expand(1, 3, 64, 64)
    ramp = torch.linspace(0, 1, 64).expand(1, 3, 64, 64)
    # A mean over nine columns keeps a ninth of the lattice.
    assert losses.grid_pattern(lattice, 8).item() == pytest.approx(0.1 * 8 / 9, rel=0.03)
    assert losses.grid_pattern(ramp, 8).item() < 0.003


@given(st.tuples(*[st.integers(1, 40)] * 4))
def test_resize_is_torchs_antialiased_bicubic(sides):
    pictures = random(2, 3, *sides[:2])
    plain = F.interpolate(pictures, sides[2:], mode="bicubic", antialias=True)
    assert_close(resize(pictures, sides[2:]), plain, atol=1e-5, rtol=0)


def test_a_bank_of_large_patches_is_bounded(monkeypatch):
    monkeypatch.setattr(patches, "_BANK_VALUES", 4 * 31**2 * 16)
    assert patches.patch_bank(random(1, 4, 70, 70), 31, 2048).shape == (16, 4, 31, 31)


@given(st.integers(1, 9), st.integers(1, 9))
def test_halving_is_torchs(height, width):
    pictures = random(2, 3, height, width)
    assert_close(halve(pictures), F.avg_pool2d(pictures, 2, ceil_mode=True))


@given(st.integers(0, 99), st.sampled_from([1e-7, 4e-4]), st.integers(1, 3))
def test_iterated_roots_are_the_exact_ones(seed, floor, rank):
    palette = Palette.of(random(1, rank, 9, 9, seed=seed).repeat(1, 3, 1, 1)[:, :3])
    root, inverse = iterated_roots(palette.covariance, floor, torch.eye(3))
    assert_close(root, palette.root(floor), atol=5e-4, rtol=0)
    if floor > 1e-6:
        assert_close(inverse, palette.inverse_root(floor, "sqrt"), atol=0.02, rtol=0)

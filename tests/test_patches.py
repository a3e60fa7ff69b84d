"""The engine of the strokes: its costs, its search, its field and its vote."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import CAFE, CHURCH, random
from torch.testing import assert_close

from impasto.media.pictures.tensors import to_tensor
from impasto.painting.default.patches.field import Field, corners_of
from impasto.painting.default.patches.search import search
from impasto.painting.default.patches.settings import SIDE, Settings
from impasto.painting.default.patches.source import Source, wanted_by
from impasto.painting.default.patches.vote import vote
from impasto.size import cells_of

PLAIN = Settings()


def seeded():
    return torch.Generator().manual_seed(0)


def picture(path, size):
    return to_tensor(Image.open(path).resize(size))


def places(source, field):
    down, across = field.corners(source.size)
    return down * source.size[1] + across


def breaks(field):
    return (field.offsets.diff(dim=2) != 0).any(0).float().mean().item()


@given(st.integers(1, 7), st.integers(1, 7), st.sampled_from([4, 8]))
def test_the_vote_against_a_slow_loop(height, width, stride):
    pixels, tones, side = random(30, 27, 3), random(1, 3, height, width, seed=1), 2 * stride
    cells, margin = cells_of((2 * height, 2 * width), stride), stride // 2
    corners = torch.stack(
        [torch.randint(n - side + 1, cells, generator=seeded()) for n in (30, 27)]
    )
    fade = torch.tensor([math.sin(math.pi * (n + 0.5) / side) ** 4 for n in range(side)])
    fade = fade / (fade + fade.roll(stride))
    total, weights = torch.zeros(40, 40, 3), torch.zeros(40, 40, 1)
    padded = F.pad(tones, (margin // 2, 9, margin // 2, 9), "replicate")[0]
    for row, column in np.ndindex(cells):
        (y, x), top, left = corners[:, row, column], row * stride, column * stride
        patch, window = pixels[y : y + side, x : x + side], fade.outer(fade)[..., None]
        tone = padded[:, top // 2 :, left // 2 :][:, :stride, :stride].mean((1, 2))
        total[top:, left:][:side, :side] += window * (patch + 0.85 * (tone - patch.mean((0, 1))))
        weights[top:, left:][:side, :side] += window
    expected = (total / weights)[margin:, margin:][: 2 * height, : 2 * width]
    found = vote(pixels, corners, stride, (2 * height, 2 * width), tones)
    assert_close(found[0].permute(1, 2, 0), expected)


def test_costs_by_hand():
    """A cosine across a square has a deviation of half its height, under the taper."""
    wave = torch.cos(math.pi * (torch.arange(SIDE) + 0.5) / SIDE).expand(1, 3, SIDE, SIDE)
    taper = torch.sin(math.pi * (torch.arange(SIDE) + 0.5) / SIDE)
    unit = wave / ((taper * wave[0, 0, 0] ** 2).sum() / taper.sum()).sqrt()

    def cost(ours, theirs):
        wanted = wanted_by(F.pad(ours, (1, 1, 1, 1), "replicate"), PLAIN)[2, 2]
        return float(wanted @ Source(theirs, None, PLAIN).vectors[0]) - (2 / 255) ** 2

    square = 0.5 + 0.1 * unit
    assert cost(square, square) == pytest.approx(0, abs=3e-5)
    assert cost(square, square + 0.2) == pytest.approx(0.15 * 0.2**2, abs=3e-5)
    assert cost(square, 0.5 + 0.3 * unit) == pytest.approx(1.5 * 0.2**2, abs=3e-5)
    assert cost(square, square.mT) == pytest.approx(2 * 0.1**2, abs=3e-5)
    # A bolder patch of the wrong pattern pays for its contrast alone, so nothing washes out.
    assert cost(square, 0.5 + 0.3 * unit.mT) == pytest.approx(2 * 0.1**2 + 1.5 * 0.2**2, abs=3e-5)


def test_the_search_against_brute_force():
    settings = replace(PLAIN, coherence=0, occupancy=0, sweeps=8, block=1)
    source = Source(picture(CHURCH, (60, 70)), None, settings)
    wanted = wanted_by(picture(CAFE, (30, 24)), settings)
    costs = wanted.flatten(0, 1) @ source.vectors.T
    found = places(source, search(source, wanted, None, settings, seeded()))
    assert costs.gather(1, found.view(-1, 1)).sum() < 1.15 * costs.amin(1).sum()


def test_a_piece_of_the_source_is_found_where_it_came_from():
    painting = picture(CHURCH, (120, 150))
    wanted = wanted_by(painting[..., 60:100, 40:80], PLAIN)
    field = search(Source(painting, None, PLAIN), wanted, None, replace(PLAIN, sweeps=6), seeded())
    inner = field.offsets[:, 2:-2, 2:-2]
    assert ((inner[0] == 60) & (inner[1] == 40)).float().mean() > 0.95


def test_coherence_keeps_pieces_whole_and_occupancy_spreads_them():
    source = Source(picture(CHURCH, (60, 70)), None, PLAIN)

    def found(photo, **changes):
        settings = replace(PLAIN, sweeps=6, **changes)
        return search(source, wanted_by(photo, settings), None, settings, seeded())

    photo, flat = picture(CAFE, (80, 80)), torch.full((1, 3, 120, 120), 0.5)
    assert breaks(found(photo)) < 0.8 * breaks(found(photo, coherence=0))
    spread, crowded = (len(places(source, found(flat, occupancy=x)).unique()) for x in (0.15, 0))
    assert spread > 1.3 * crowded


def test_only_what_has_weight_is_taken():
    weights = torch.tensor([[[[0.0, 1.0]]]])
    source = Source(picture(CHURCH, (60, 70)), weights, PLAIN)
    start = Field(torch.zeros(2, 12, 10, dtype=torch.long), 2)
    field = search(
        source, wanted_by(picture(CHURCH, (60, 70))[..., :24, :20], PLAIN), start, PLAIN, seeded()
    )
    assert field.corners(source.size)[1].min() >= 30


def test_a_scaled_field_names_the_same_pieces():
    field = Field(torch.tensor([[[10, -3]], [[20, 7]]]), 4)
    doubled = field.scaled(2, (8, 16), 4)
    assert doubled.offsets.tolist() == [[[20, 20, -6, -6]] * 2, [[40, 40, 14, 14]] * 2]
    assert field.scaled(1.5, (6, 12), 2).offsets[1, 0].tolist() == [30] * 3 + [10] * 3
    assert corners_of((1, 2), 4, "cpu").tolist() == [[[-2, -2]], [[-2, 2]]]
    assert field.corners((12, 20)).tolist() == [[[4, 0]], [[12, 9]]]

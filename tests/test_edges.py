import numpy as np
import pytest
import torch
from support import random, sample_photo

import impasto
from impasto.losses.edges import paint_with_edge_loss
from impasto.ops.colour import Palette
from impasto.runtime import tiling
from impasto.samples import PAINTINGS


class Banded:
    """Normalises each pixel, and adds `amount` to the top 24 rows."""

    multiple, reach = 8, 24

    def __init__(self, amount):
        self.amount = amount

    def __call__(self, photos, source, noise, norm):
        painted = norm("only", photos, torch.ones(3), torch.zeros(3))
        return painted + self.amount * (torch.arange(photos.shape[2]) < 24)[:, None]


@pytest.mark.parametrize("amount", [0, 0.5])
@pytest.mark.parametrize(("side", "judged"), [(160, 64), (272, 80)])
def test_the_edge_loss_by_hand(amount, side, judged):
    photo = random(1, 3, side, side)
    _, losses = paint_with_edge_loss(Banded(amount), photo, photo[:, :1], 2)
    # The middle has 96 or 112 rows. Of those that are judged, the first 8 lie in the band.
    assert losses["edge"].item() == pytest.approx(2 * amount * 8 / judged, abs=1e-6)


def test_the_edge_loss_leaves_the_painting_as_it_is(model):
    network, photo, noise = model, random(1, 3, 48, 48), random(1, 1, 48, 48)
    painted, _ = paint_with_edge_loss(network, photo, noise, 1)
    torch.testing.assert_close(painted, network(photo, Palette.of(photo), noise), atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", ["church-at-auvers", "pere-tanguy"])
def test_the_shipped_network_paints_no_band_along_the_edges(monkeypatch, name):
    painter = impasto.prepare(PAINTINGS / f"{name}.jpg", patches=False)
    photo = sample_photo().resize((384, 384))
    usual = np.asarray(painter(photo), float)
    monkeypatch.setattr(tiling, "BORDER", 96)
    change = usual - np.asarray(painter(photo), float)
    change -= change[96:-96, 96:-96].mean((0, 1))
    for turns in range(4):
        assert np.abs(np.rot90(change, turns)[:24].mean((0, 1))).max() < 8

import pickle
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from support import CPU, gap, random, sample_photo
from torch.testing import assert_close

import impasto
from impasto.media.pictures.tensors import to_tensor
from impasto.networks.generated import double
from impasto.networks.int8 import Kernel, _quantise
from impasto.runtime import tiling
from impasto.runtime.devices import has_fast_int8
from impasto.runtime.integers import Int8Model, Levels, _doubling_into_blocks, _on_blocks

pytestmark = pytest.mark.skipif(not has_fast_int8(CPU), reason="needs an x86 CPU")


@torch.no_grad()
def paint(network, image, tile=None):
    return tiling.run_network(network, to_tensor(image), 0, tile, lambda *_: None)


def row(*values):
    return torch.tensor(values, dtype=torch.uint8).view(1, 1, 1, -1)


def test_a_kernel_by_hand():
    kernel = Kernel(torch.full((1, 1, 1, 1), 2.0))
    # 2 × byte × 1.5 − 10, and half of what was there, held within a byte.
    found = kernel(
        row(0, 20, 200), 1.5, torch.tensor([-10.0]), torch.uint8, onto=(row(8, 8, 8), 0.5)
    )
    assert found.flatten().tolist() == [0, 54, 255]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_gradients_round_to_the_nearest_level_on_both_sides_of_zero(dtype):
    values = torch.tensor([-126, -3.1, -0.9, 0, 0.1, 0.9, 3.1, 126], dtype=dtype)
    assert (_quantise(values, 1, 128).int() - 128).tolist() == [-126, -3, -1, 0, 0, 1, 3, 126]


def test_padding_repeats_the_edge():
    values = (random(2, 3, 4, 6) * 255).byte()
    for cell in (1, 2):
        plain = F.pixel_shuffle(F.pad(F.pixel_unshuffle(values, cell), (1,) * 4, "replicate"), cell)
        assert torch.equal(Levels(values, 1, 0).padded(cell).values, plain)


def test_blocks_equal_doubling_and_convolving_at_full_size():
    features, kernel = random(1, 4, 5, 6) - 0.5, random(3, 4, 3, 3, seed=1)
    blocks = F.conv2d(F.pad(features, (1,) * 4, "replicate"), _doubling_into_blocks(4)).relu()
    plain = F.conv2d(F.pad(double(features).relu(), (1,) * 4, "replicate"), kernel)
    assert_close(F.pixel_shuffle(F.conv2d(blocks, _on_blocks(kernel)), 2), plain)


def test_bytes_paint_like_floats_up_to_the_edges(model):
    network, image = model, sample_photo((403, 301))
    exact = paint(network, image).clamp(0, 1)
    error = paint(Int8Model(network), image).clamp(0, 1) - exact
    for part in (error, error[:, :, :2], error[:, :, -2:], error[..., :2], error[..., -2:]):
        assert part.square().mean().sqrt() < 0.12 * exact.std()


def dot_on_white():
    image = Image.new("RGB", (400, 300), "white")
    ImageDraw.Draw(image).ellipse((190, 140, 215, 165), "darkred")
    return image


@pytest.mark.parametrize(
    "image", [sample_photo((403, 301)), sample_photo((90, 700)), dot_on_white()]
)
def test_detail_in_bytes_is_like_that_in_floats(painter, image):
    """The dot alone would overflow the bytes, but an underpainting has strokes all over."""
    exact, rough = (
        impasto.paint(image, painter.network(), brush=2, device="cpu", precision=name)
        for name in ("float32", "auto")
    )
    assert gap(rough, exact) < 3


@pytest.mark.parametrize("sampled", [False, True])
def test_tiles_agree_with_one_piece(model, monkeypatch, sampled):
    if sampled:
        monkeypatch.setattr(tiling, "WHOLE_PIXELS", 100)
    network, image = Int8Model(model), sample_photo((301, 240))
    assert (paint(network, image, 4096) - paint(network, image, 64)).abs().max() < 0.1 / 255


def test_a_network_that_takes_no_noise_and_has_a_dead_layer(model):
    network, image = model, sample_photo((200, 150))
    dead = ("down4.noise", "down8.noise", "mid4b.gain", "mid4b.bias")
    network = replace(network, weights={k: w * (k not in dead) for k, w in network.weights.items()})
    exact = paint(network, image)
    assert (paint(Int8Model(network), image) - exact).std() < 0.12 * exact.std()


def test_only_auto_precision_paints_detail_in_bytes(painter, monkeypatch):
    sizes, run = [], Int8Model.__call__
    monkeypatch.setattr(
        Int8Model, "__call__", lambda *call: sizes.append(call[1].shape[2:]) or run(*call)
    )
    for name in ("float32", "bfloat16", "auto"):
        impasto.paint(sample_photo((800, 400)), painter.network(), device="cpu", precision=name)
    assert sizes == [(432, 832)]


def test_a_used_painter_can_be_sent_to_another_process(painter):
    used, photo = impasto.prepare(painter.network(), brush=2, device="cpu"), sample_photo()
    assert gap(used(photo), pickle.loads(pickle.dumps(used))(photo)) == 0

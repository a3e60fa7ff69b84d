from functools import partial

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from support import CHURCH, CPU, random, sample_photo
from torch.testing import assert_close

from impasto.media.pictures.tensors import to_tensor
from impasto.methods.adain import adain, encode
from impasto.networks import generated
from impasto.networks.decoder import LAYER, Autoencoder, Decoder
from impasto.networks.generated import convolve, fold, instance_norm, unfold
from impasto.networks.meta import MetaConfig
from impasto.networks.published import triangles
from impasto.networks.style_model import StyleModel, at_style_size
from impasto.networks.summary import Summary
from impasto.networks.transformation import Learned, layers
from impasto.networks.vgg import STYLE_LAYERS, layout
from impasto.ops.colour import Palette
from impasto.ops.resample import mirrored
from impasto.ops.statistics import gram, mean_and_deviation
from impasto.runtime import tiling
from impasto.runtime.devices import has_fast_int8
from impasto.scans import read_painting
from impasto.weights.backbone import load_vgg


@pytest.fixture(scope="module")
def summary(vgg):
    return Summary.of(vgg, random(2, 3, 32, 40))


def test_vgg_names_follow_torchvision():
    assert [layout("vgg16")[name] for name in STYLE_LAYERS] == [2, 7, 14, 21]
    assert [layout("vgg19")[name] for name in ("relu3_4", "relu4_2", "relu5_1")] == [16, 21, 28]


@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16])
def test_fast_number_types_follow_float32_forward_and_back(vgg, dtype):
    if dtype == torch.int8 and not has_fast_int8(CPU):
        pytest.skip("needs an x86 CPU")
    results = []
    for network in (
        vgg,
        load_vgg("vgg16", CPU, *((torch.float32, True) if dtype == torch.int8 else (dtype,))),
    ):
        picture = to_tensor(sample_photo((72, 56))).requires_grad_()
        matrix = gram(network(picture, ["relu3_3"])["relu3_3"])
        results.append((matrix, torch.autograd.grad(matrix.square().sum(), picture)[0].flatten()))
    (exact, slope), (rough, rough_slope) = results
    assert (rough - exact).norm() < 0.06 * exact.norm()
    assert F.cosine_similarity(slope, rough_slope, 0) > 0.85


def test_one_grouped_call_equals_a_loop_over_pictures():
    pictures, kernels = random(3, 2, 5, 7), random(3, 4, 2, 3, 3, seed=1)
    gain, bias = random(3, 4, seed=2), random(3, 4, seed=3)
    found = unfold(
        instance_norm("", convolve(fold(pictures, 3), kernels), gain.flatten(), bias.flatten()), 3
    )
    for n in range(3):
        plain = F.conv2d(F.pad(pictures[n, None], (1,) * 4, "replicate"), kernels[n])
        assert_close(
            found[n, None],
            F.instance_norm(plain, weight=gain[n], bias=bias[n], eps=1e-4),
            atol=1e-4,
            rtol=0,
        )


@pytest.mark.parametrize(("style_input", "values"), [("meanvar", 1920), ("gram", 76_128)])
def test_published_dimensions(summary, style_input, values):
    network = MetaConfig("published", style_input, 8).build()
    inputs = triangles(summary) if style_input == "gram" else summary.moments()
    assert sum(part.shape[1] for part in inputs) == values
    assert sum(dense.in_features for dense in network.hidden) == values
    assert sum(dense.out_features for dense in network.hidden) == 14 * 128
    assert [head.in_features for head in network.heads] == [128] * 14
    assert sum(head.out_features for head in network.heads) == 9 * (2 * 128 + 2 * 512 + 10 * 1024)
    photos = random(2, 3, 16, 24)
    model = StyleModel(network.architecture, network(summary), summary.palette)
    assert model(photos, Palette.of(photos), photos[:, :1]).shape == photos.shape


@pytest.mark.parametrize("stride", [1, 2])
@torch.no_grad()
def test_the_path_for_large_maps_gives_the_same_values(model, monkeypatch, stride):
    def results():
        photo, features = to_tensor(sample_photo((40, 120))), random(1, 2, 7, 10)
        painted = model(photo, Palette.of(photo), random(1, 1, 120, 40))
        return painted, convolve(features, random(1, 3, 2, 3, 3), stride)

    plain = results()
    monkeypatch.setattr(generated, "CACHE_VALUES", 0)
    assert_close(results(), plain, atol=1e-4, rtol=0)


def test_adain_gives_the_styles_moments():
    style = random(1, 5, 6, 4, seed=1) * 3 + 2
    restyled = adain(*mean_and_deviation(style))(random(1, 5, 7, 9), instance_norm)
    assert_close(mean_and_deviation(restyled), mean_and_deviation(style), atol=2e-3, rtol=0)


@pytest.fixture(params=["compact", "resized", "adain"])
def network(request, model, vgg):
    torch.manual_seed(0)
    if request.param == "compact":
        return model
    if request.param == "resized":
        return StyleModel.of_transformation(Learned(layers(4))(torch.ones(1, 1)))
    painting = at_style_size(read_painting(CHURCH, CPU), 64**2)
    restyle = adain(*mean_and_deviation(vgg(painting, [LAYER])[LAYER]))
    return Autoencoder(
        partial(encode, vgg), Decoder(), restyle, Palette.of(painting), torch.float32
    )


@pytest.mark.parametrize("sampled", [False, True])
@torch.no_grad()
def test_tiles_agree_with_one_piece(network, sampled, monkeypatch):
    if sampled:
        monkeypatch.setattr(tiling, "WHOLE_PIXELS", 100)
        monkeypatch.setattr(tiling, "_SAMPLES", 2)
    for size in ((37, 301), (301, 37)):
        whole, tiled = (
            tiling.run_network(network, to_tensor(sample_photo(size)), 0, tile, lambda *_: None)
            for tile in (4096, 64)
        )
        assert (whole - tiled).abs().max() < 0.1 / 255


@torch.no_grad()
def test_sampled_statistics_stand_for_the_whole_picture(model, monkeypatch):
    def paint():
        photo = to_tensor(sample_photo((1200, 800)))
        return tiling.run_network(model, photo, 0, None, lambda *_: None)

    exact = paint()
    monkeypatch.setattr(tiling, "WHOLE_PIXELS", 100)
    assert (paint() - exact).abs().mean() < 0.2 * exact.std()


@pytest.mark.parametrize("style_input", ["gram", "meanvar"])
@torch.no_grad()
def test_the_factors_multiply_out_to_plain_dense_layers(vgg, summary, style_input):
    network = MetaConfig("factored", style_input, 2).build()
    network.fit(Summary.of(vgg, random(5, 3, 32, 32, seed=1) * random(5, 3, 1, 1)))
    axes = torch.block_diag(*(p.axes / p.deviation[:, None] for p in network.projections))
    offsets = torch.cat([p.mean / p.deviation for p in network.projections])
    inputs = torch.cat(triangles(summary) if style_input == "gram" else summary.moments(), 1)
    first = network.hidden.weight @ axes, network.hidden.bias - network.hidden.weight @ offsets
    assert first[0].shape == (14 * 128, 76_128 if style_input == "gram" else 1920)
    groups, weights = F.linear(inputs, *first).relu().split(128, 1), network(summary)
    for (name, head), group in zip(network.heads.items(), groups, strict=True):
        # An affine map is known by its values at zero and at the unit vectors.
        bias = head(torch.zeros(1, 128)).flatten()
        plain = F.linear(group, (head(torch.eye(128)).flatten(1) - bias).T, bias)
        assert_close(
            plain.view(2, *layers(2)[name].shape), weights[f"{name}.kernel"], atol=1e-3, rtol=1e-3
        )


@given(st.integers(1, 40), st.integers(-30, 40), st.integers(1, 60))
def test_a_piece_of_the_mirrored_frame(length, first, count):
    picture, places = random(1, 3, length, length), mirrored(first + torch.arange(count), length)
    assert torch.equal(tiling._cut(picture, places, places), picture[..., places, :][..., places])


def test_the_classic_vgg_averages_and_counts_in_levels(vgg):
    picture = random(1, 3, 8, 8)
    plain, classic = (v(picture, ["relu1_2", "relu2_1"]) for v in (vgg, vgg.classic()))
    assert torch.allclose(classic["relu1_2"], 57.63 * plain["relu1_2"])
    pooled = vgg._layer("relu2_1")(F.avg_pool2d(plain["relu1_2"], 2), "replicate")
    assert torch.allclose(classic["relu2_1"], 57.63 * pooled)

"""The thin imitation of VGG, and its training."""

import pytest
import torch
import torch.nn.functional as F
from support import CPU, SMALL_PAINTINGS, random, sample_photo
from torch.testing import assert_close

from impasto.media.pictures.tensors import to_tensor
from impasto.networks.thin import IMITATED, STRIDES, WIDTH, Thin
from impasto.networks.vgg import standardised, stride
from impasto.ops.statistics import as_rows
from impasto.runtime.blocks import blocks_of, owned_features
from impasto.weights.file import read_weights
from impasto.weights.networks import read_thin, shipped


@pytest.fixture(scope="module")
def thin():
    return read_thin(shipped("thin"), CPU, torch.float32)


def test_the_first_layer_is_a_convolution_and_then_a_mean():
    network, pictures = Thin(), random(1, 3, 10, 12)
    plain = network.first(F.pad(standardised(pictures), (2, 2, 2, 2), "replicate"))
    assert_close(network._halved(pictures), F.avg_pool2d(plain, 2).relu(), atol=1e-5, rtol=0)


@pytest.mark.parametrize("size", [(1, 1), (9, 30)])
def test_any_size_is_covered(thin, size):
    for layer, found in thin(random(1, 3, *size)).items():
        assert found.shape[1:] == (WIDTH, *(-(-side // STRIDES[layer]) for side in size))


def test_its_reach_makes_blocks_exact(thin):
    picture = random(1, 3, 24, 260)
    whole, blocks = thin(picture), blocks_of(thin, picture, STRIDES, 64)
    assert len(blocks) > 2
    for rows, columns in blocks:
        part = owned_features(thin, picture[..., rows.read, columns.read], rows, columns, STRIDES)
        for layer, step in STRIDES.items():
            wanted = whole[layer][..., rows.overall(step), columns.overall(step)]
            assert_close(part[layer], wanted, atol=1e-4, rtol=0)


def test_the_shipped_network_finds_alike_the_places_that_vgg_does(thin, vgg):
    photo = to_tensor(sample_photo((160, 120), "chelsea"))
    torch.manual_seed(0)
    for layer, layers in IMITATED.items():
        maps = vgg.classic(in_levels=False)(photo, layers)
        real = [as_rows(F.avg_pool2d(x, STRIDES[layer] // stride(n))) for n, x in maps.items()]
        rows = [torch.cat([x / x.norm() for x in real], 1)]
        rows += [as_rows(network(photo)[layer]) for network in (thin, Thin())]
        cosines = torch.stack([(x @ x.T).flatten() for x in map(F.normalize, rows)])
        trained, untrained = cosines.corrcoef()[0, 1:]
        assert trained > max(0.75, untrained + 0.2)


def test_training_lowers_the_error_and_its_file_loads(cli, tmp_path):
    errors, folders = [], ["--photos", SMALL_PAINTINGS, "--paintings", SMALL_PAINTINGS]
    for steps in (1, 25):
        path = tmp_path / f"{steps}.safetensors"
        assert cli("train", "thin", *folders, "--crops", 8, "--steps", steps, "-o", path).code == 0
        errors.append(sum(read_weights(path, "thin").record["errors"]))
    assert errors[1] < 0.9 * errors[0]
    assert read_thin(path, CPU, torch.float32)(random(1, 3, 8, 8))["marks"].isfinite().all()
    assert cli("train", "thin", *folders, "-o", path).refused("--overwrite")

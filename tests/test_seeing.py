"""The pieces that seeing and redrawing are made of, against slow references."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import save_file
from support import CHURCH, CPU, gap, random, sample_photo
from torch.testing import assert_close

import impasto
from impasto.errors import WeightsError
from impasto.losses.distances import total_variation
from impasto.losses.nearest import Bank, cosines
from impasto.losses.terms import nearest_in
from impasto.media.pictures.tensors import to_tensor
from impasto.networks.dino import tensor_shapes
from impasto.ops.filters import gaussian
from impasto.ops.guided import guided
from impasto.ops.lab import from_lab, to_lab
from impasto.ops.nearest import best_matches, principal_axes, sampled, soft_nearest
from impasto.ops.pyramid import doublings, sketch_size
from impasto.ops.statistics import as_rows
from impasto.ops.transport import transported
from impasto.optimiser.loop import Schedule, optimise
from impasto.options.painting import parse_options
from impasto.painting.default.passes import passes_for
from impasto.progress import ignore
from impasto.scans import Scan
from impasto.weights.backbone import DINO, load_dino
from impasto.weights.file import read_safetensors
from impasto.weights.hub import fetched


def test_lab_by_the_standards_values():
    colours = torch.tensor([[1.0, 1, 1], [0, 0, 0], [1, 0, 0], [0, 0, 1]]).T[None, ..., None]
    expected = [[100, 0, 0], [0, 0, 0], [53.24, 80.09, 67.2], [32.3, 79.19, -107.86]]
    assert_close(to_lab(colours)[0, ..., 0].T, torch.tensor(expected), atol=0.03, rtol=0)
    picture = random(1, 3, 9, 9)
    assert_close(from_lab(to_lab(picture)), picture, atol=1e-4, rtol=0)


def test_a_gaussian_by_hand():
    picture, taps = random(1, 2, 9, 7), torch.tensor([-2.0, -0.5, 0, -0.5, -2]).softmax(0)
    padded = F.pad(picture, (2, 2, 2, 2), "replicate").transpose(0, 1)
    expected = F.conv2d(padded, taps.outer(taps)[None, None]).transpose(0, 1)
    assert_close(gaussian(picture, 1.0), expected)


def test_the_guided_filter_keeps_what_follows_its_guide_and_drops_the_rest():
    guide, noise = random(1, 3, 40, 40), random(1, 1, 40, 40, seed=1) - 0.5
    linear = 2 * guide[:, :1] - guide[:, 2:] + 0.3
    assert_close(guided(guide, linear, 2, 1e-7), linear, atol=1e-3, rtol=0)
    assert guided(guide, noise, 2, 1e-3).std() < 0.3 * noise.std()


@given(st.integers(1, 70), st.integers(1, 100))
def test_best_and_soft_matches_against_brute_force(rows, count):
    queries, keys = random(rows, 5) - 0.5, random(count, 5, seed=1) - 0.5
    assert torch.equal(best_matches(queries, keys), (queries @ keys.T).argmax(1))
    weights = (keys[:, 0] - torch.cdist(queries, keys) ** 2 / 2).softmax(1)
    assert_close(soft_nearest(queries, keys, keys, keys[:, :1]), weights @ keys)


def test_draws_follow_the_weights_and_axes_span_the_rows():
    counts = sampled(torch.tensor([0.0, 3, 0, 1]), 400).bincount()
    assert counts.tolist() == pytest.approx([0, 300, 0, 100], abs=2)
    rows = (random(200, 3) - 0.5) @ random(3, 20, seed=1)
    axes = principal_axes(rows, 4)
    assert_close(rows @ axes @ axes.T, rows, atol=1e-3, rtol=0)


def test_transport_reaches_the_colours_but_leaves_a_flat_area_flat():
    picture, colours = random(1, 3, 60, 60), 0.5 * random(3, 4000, seed=1) + 0.2
    found = transported(picture, colours)[0].flatten(1)
    assert_close(torch.std_mean(found, 1), torch.std_mean(colours, 1), atol=0.02, rtol=0)
    assert transported(0.5 + 1e-3 * picture, colours).std((2, 3)).max() < 0.01


def test_the_nearest_loss_by_hand():
    bank = Bank.of(torch.eye(3))
    features = torch.tensor([[3.0, 0, 0], [0, 4, 3], [0, 0, 2]]).T[None, :, None]
    assert nearest_in(bank, "relu3_1", 2.0)(features) == pytest.approx(2 * 0.2 / 3, abs=1e-5)
    # Steered, all take the last row.
    steering = torch.ones(3, 1), torch.tensor([[0.0], [0], [9]])
    assert bank.nearest(as_rows(features), steering).tolist() == [[0, 0, 1]] * 3


def test_the_gradient_of_cosines_is_autograds():
    rows, targets = (random(7, 5, seed=n).double() - 0.5 for n in (0, 1))
    assert_close(cosines(rows, targets), (F.normalize(rows) * targets).sum(1), atol=1e-4, rtol=0)
    assert torch.autograd.gradcheck(lambda x: cosines(x, targets), rows.requires_grad_())


def test_total_variation_by_hand():
    edge, ramp = (torch.tensor(x).view(1, 1, 1, 3) for x in ([0.0, 0, 1], [0.0, 0.5, 1]))
    assert total_variation(edge) == pytest.approx((0.02 + 1.0002) / 3)
    assert total_variation(ramp) == pytest.approx(2 * 0.5004 / 3, rel=1e-4)


def test_a_local_step_is_short_where_the_loss_is_steep():
    slopes = torch.cat([torch.full((1, 3, 40, 80), x) for x in (0.1, 50.0)], 3)

    def objective(picture, _):
        return 1.0, slopes / picture[0, 0].numel()

    start = torch.full_like(slopes, 0.5)
    step = start - optimise(start, objective, Schedule(1, 0.02, "local", fall=0.15), ignore_step)
    # Three scales each add a unit step; on the right, three channels share the fall.
    assert [step[0, 0, 20, x].item() for x in (0, -1)] == pytest.approx([0.06, 0.001], rel=0.01)


def ignore_step(step, picture):
    pass


def test_abstraction_sets_the_passes():
    def steps(fine=False, **options):
        chosen = parse_options({"method": "gatys" if fine else "meta", **options})
        return {one.zoom: one.schedule.steps for one in passes_for(chosen, fine)}

    assert [steps(abstraction=x) for x in (0, 0.5, 1)] == [
        {1: 18},
        {0.25: 3, 0.5: 10, 1: 18},
        {0.25: 12, 0.5: 20, 1: 18},
    ]
    assert steps(fine=True, steps=8, scales=2) == {1: 5, 2: 3}


def test_the_sizes_of_a_sketch_and_of_its_doublings():
    sizes = [sketch_size(size, 1) for size in ((3000, 4000), (43, 61), (1700, 7200))]
    assert sizes == [(384, 512), (86, 122), (192, 813)]
    assert sketch_size((3000, 4000), 2) == (192, 256)
    assert sketch_size((1, 60_000), 1) == (1, 4096)
    assert sketch_size((300, 400), 0.125) == (600, 800)
    assert doublings((288, 512), (1080, 1920)) == [(2, (576, 1024)), (3.75, (1080, 1920))]
    assert doublings((288, 512), (576, 1024)) == [(2, (576, 1024))]
    assert doublings((288, 512), (144, 256)) == [(2, (576, 1024))]


def test_a_scroll_is_folded_without_loss():
    scroll = Image.frombytes("L", (36, 1), bytes(range(36)))
    assert Scan(scroll).folded().image.tobytes() == scroll.tobytes()
    assert (
        Scan(scroll).folded().size == Scan(scroll.rotate(90, expand=True)).folded().size == (6, 6)
    )


def test_dino_takes_no_gradient_and_knows_like_from_unlike():
    dino = load_dino(DINO, CPU, torch.float32)
    cat, rocket = (to_tensor(sample_photo((112, 84), name)) for name in ("chelsea", "rocket"))
    tokens = dino(torch.cat([cat, cat.flip(3), rocket]).requires_grad_())
    assert (tokens.shape, tokens.requires_grad) == ((3, 768, 6, 8), False)
    means = tokens.mean((2, 3))
    assert (means[0] - means[1]).norm() < 0.4 * (means[0] - means[2]).norm()


def test_dino_from_a_local_file_gives_the_same_picture(tmp_path):
    tensors = read_safetensors(fetched(DINO, tensor_shapes(), ignore))[0]
    save_file({name: t.float() for name, t in tensors.items()}, path := tmp_path / "d.safetensors")
    painting = Image.open(CHURCH).resize((90, 110))
    local, cached = (
        impasto.paint(sample_photo(), painting, dino=source) for source in (path, None)
    )
    assert gap(local, cached) == 0
    save_file({"a": torch.ones(1)}, path)
    with pytest.raises(WeightsError, match="not DINOv2-small"):
        impasto.paint(sample_photo(), painting, dino=path)

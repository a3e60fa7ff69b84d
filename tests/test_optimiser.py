import pytest
import torch
from support import random, sample_photo

from impasto.blend import StyleBlend
from impasto.errors import DivergedError
from impasto.losses import terms
from impasto.losses.distances import roughness
from impasto.media.pictures.tensors import to_tensor
from impasto.methods.optimising import Plan
from impasto.optimiser.loop import AdamSettings, Schedule, optimise
from impasto.optimiser.objective import Objective
from impasto.options.painting import parse_options
from impasto.runtime.blocks import features_of

MINE = torch.tensor([[[[1.0, 3]], [[2, 2]]]])
THEIRS = torch.tensor([[[[0.0, 4]], [[1, 1]]]])


def value(term, features):
    return term(features).item()


def test_content_terms_by_hand():
    assert value(terms.content_squared("rgb", 3, THEIRS), MINE) == 3 * 4 / 2
    assert value(terms.content_relative("rgb", 1, THEIRS), MINE) == pytest.approx(4 / 18, rel=1e-3)
    # Centred, they are (−1, 1, 0, 0) and (−2, 2, 0, 0); and then the first is turned round.
    term = terms.content_cosine("rgb", 1, THEIRS)
    assert (value(term, MINE), value(term, MINE.flip(3))) == pytest.approx((0, 2), abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "squared", "expected"),
    [
        # G = [[10, 8], [8, 8]], A = [[16, 4], [4, 2]], N = M = 2.
        ("gram", True, (36 + 16 + 16 + 36) / (4 * 4 * 4)),
        # Covariances [[1, 0], [0, 0]] and [[4, 0], [0, 0]].
        ("coral", True, 9 / 4 / 4),
        # W is 1 / (4 + 2 / 0.2) there, and 0.001 is added to the weighted target's size.
        ("coral", False, 3 / 14 / (4 / 14 + 0.001)),
        # Means and deviations (2, 2, 1, 0) and (2, 1, 2, 0).
        ("meanvar", False, 2**0.5 / 3),
        # Every value is 1 from its match; the painting's mean square is 18 / 4.
        ("histogram", True, 1),
        ("histogram", False, (4 / 18) ** 0.5),
    ],
)
def test_style_terms_by_hand(kind, squared, expected):
    assert value(terms.STYLE_TERMS[kind]("rgb", 1, [THEIRS], [1], squared), MINE) == pytest.approx(
        expected, rel=3e-3
    )


def test_mrf_term_by_hand():
    style = random(1, 2, 3, 3)
    assert value(
        terms.STYLE_TERMS["mrf"]("rgb", 1, [style], [1], True), style + 0.5
    ) == pytest.approx(0.25)


def test_blended_styles_aim_at_the_blended_gram_matrix():
    term = terms.STYLE_TERMS["gram"]("rgb", 1, [MINE, THEIRS], [0.75, 0.25], True)
    assert value(term, torch.cat([MINE, MINE, MINE, THEIRS], 3)) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("size", [(203, 27), (27, 203)])
def test_blockwise_gradient_is_the_whole_pictures(vgg, size):
    photo, painting = to_tensor(sample_photo(size)), random(1, 3, 32, 32)
    chosen = [
        terms.content_cosine("relu3_3", 0.5, features_of(vgg, photo, ["relu3_3"])["relu3_3"]),
        terms.content_relative("rgb", 1, photo),
        *terms.style_terms(
            vgg, "gram", dict.fromkeys(["relu1_2", "relu4_3"], 1), StyleBlend([painting])
        ),
        *terms.style_terms(vgg, "coral", dict.fromkeys(["relu2_2"], 1), StyleBlend([painting])),
    ]
    picture = photo.lerp(random(*photo.shape), 0.3)
    (loss, whole), (blocked_loss, blocked) = (
        Objective(vgg, chosen, lambda pixels: roughness(pixels)[0], block)(picture)
        for block in (None, 64)
    )
    assert blocked_loss == pytest.approx(loss, rel=1e-5)
    assert (blocked - whole).norm() < 2e-3 * whole.norm()


@pytest.mark.parametrize("rule", ["adam", "lbfgs"])
def test_both_rules_find_a_known_minimum(vgg, rule):
    target = random(1, 3, 6, 9)
    objective = Objective(
        vgg, [terms.content_squared("rgb", 1, target)], lambda pixels: 0 * pixels.sum()
    )
    found = optimise(
        torch.full_like(target, 0.5), objective, Schedule(80, 0.05, rule), lambda *_: None
    )
    assert (found - target).abs().max() < 0.01


def test_a_broad_step_also_moves_the_neighbours(vgg):
    start = torch.full((1, 3, 9, 9), 0.5)
    target = start.clone()
    target[..., 4, 4] = 1
    objective = Objective(
        vgg, [terms.content_squared("rgb", 1, target)], lambda pixels: 0 * pixels.sum()
    )
    # Adam's first step is the rate times the gradient's sign, and the blur reaches two pixels.
    for broad, moved in ((0, slice(4, 5)), (2, slice(2, 7))):
        expected = start.clone()
        expected[..., moved, moved] += 0.1
        schedule = Schedule(1, 0.1, adam=AdamSettings(broad=broad))
        torch.testing.assert_close(optimise(start, objective, schedule, lambda *_: None), expected)


def test_a_loss_that_is_not_finite_stops_the_run(vgg):
    objective = Objective(
        vgg, [terms.content_squared("rgb", 1e39, MINE[:, :1])], lambda pixels: pixels.sum()
    )
    with pytest.raises(DivergedError, match="diverged"):
        optimise(random(1, 3, 1, 2), objective, Schedule(3, 0.1), lambda *_: None)


@pytest.mark.parametrize("steps", [1, 2, 7, 500])
def test_steps_are_shared_exactly_and_reach_the_finest_scale(steps):
    shared = (
        Plan((36, 30, 14), 0.1, 0, 0)
        .with_options(parse_options({"method": "gatys", "steps": steps}))
        .steps
    )
    assert sum(shared) == steps
    assert shared[-1] >= 1

import sys
from dataclasses import asdict
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from support import SMALL_PAINTINGS

sys.path.insert(0, str(Path(__file__).parents[1] / "experiments"))
import plan
import report
import scores
import work

from impasto.samples import PHOTOS


def flat(*colour, side=16):
    return torch.tensor(colour).view(1, 3, 1, 1).repeat(1, 1, side, side)


@pytest.mark.parametrize(
    ("other", "setting"),
    [
        ("meanvar-gram-mixed", "style_input"),
        ("gram-meanvar-mixed", "style_loss"),
        ("gram-gram-held", "hold"),
    ],
)
def test_arms_differ_in_one_setting(other, setting):
    trials = {trial.name: trial for trial in plan.trials()}
    first, second = trials["gram-gram-mixed"], trials[other]
    changed = asdict(first.recipe()).items() ^ asdict(second.recipe()).items()
    assert {key for key, _ in changed} == {setting}
    assert (first.steps, trials[first.after].steps) == (second.steps, trials[second.after].steps)


def test_each_factors_effect_is_told_apart():
    def score(style_input, loss, schedule):
        return {
            "colour": (style_input != "gram") + 10 * (loss != "gram") + 100 * (schedule == "held")
        }

    arms = product(plan.STATISTICS, plan.STATISTICS, plan.SCHEDULES)
    found = report.effects({plan.arm(*levels): score(*levels) for levels in arms})
    assert [row["colour"] for row in found.values()] == [1, 10, 100]


def test_only_grey_that_the_painting_lacks_is_a_blob():
    painting = flat(0.9, 0.2, 0.1)
    result = painting.clone()
    result[..., :8, :8] = 0.5
    result[:, 2, 8:, 8:] = 0.9
    assert scores.grey_blobs(result, painting) == 25
    assert scores.grey_blobs(result, flat(0.5, 0.5, 0.5)) == 0


def test_drift_counts_only_the_shift_towards_the_last_style():
    given, last = [flat(0.2, 0.2, 0.2)], flat(0.8, 0.8, 0.8)
    assert scores.drift([flat(0.4, 0.4, 0.4)], given, last) == pytest.approx(51, abs=0.01)
    assert scores.drift([flat(0.3, 0.1, 0.2)], given, last) == pytest.approx(0, abs=0.01)


def test_wobble_ignores_a_steady_fall():
    assert scores.wobble(0.99 ** np.arange(200), 20) == pytest.approx(0, abs=1e-6)
    seesaw = np.repeat(np.exp([0.1, -0.1] * 5), 20)
    assert scores.wobble(seesaw, 20) == pytest.approx(20 / 2**0.5)


def test_a_trial_is_scored_once(tmp_path, monkeypatch):
    monkeypatch.setattr(work, "SIDE", 32)
    monkeypatch.setattr(work, "HOLD", 1)
    bench = work.Bench(PHOTOS, SMALL_PAINTINGS, tmp_path, "cpu")
    trial = plan.Trial("johnson-gram", "johnson", 6, {"crop": 32, "patch": 0, "width": 2})
    bench.run(trial)
    assert '"style wobble"' in bench.scores(trial.name).read_text()
    bench.weights(trial.name).unlink()
    bench.run(trial)
    assert not bench.weights(trial.name).exists()

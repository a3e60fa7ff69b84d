import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import torch

sys.path.insert(0, str(Path(__file__).parents[1] / "experiments"))
import plan
import scores
import work

from impasto.samples import PAINTINGS, PHOTOS


def flat(*colour, side=16):
    return torch.tensor(colour).view(1, 3, 1, 1).repeat(1, 1, side, side)


@pytest.mark.parametrize("size", plan.SIZES)
@pytest.mark.parametrize(
    ("arm", "setting"),
    [("meanvar-input", "style_input"), ("meanvar-loss", "style_loss"), ("liu-mixed", "hold")],
)
def test_arms_differ_from_lius_in_one_setting(size, arm, setting):
    trials = {trial.name: trial for trial in plan.trials(plan.SIZES[size])}
    for network in ("published", "compact"):
        liu, other = trials[f"{network}-liu-1"], trials[f"{network}-{arm}-1"]
        changed = {key for key, _ in asdict(liu.recipe()).items() ^ asdict(other.recipe()).items()}
        own_ratio = (network, setting) == ("published", "style_loss")
        assert changed - {"window", "reuse"} == (
            {setting, "content_weight"} if own_ratio else {setting}
        )
        assert liu.steps == other.steps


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
    bench = work.Bench(PHOTOS, PAINTINGS, tmp_path, "cpu")
    trial = plan.Trial("johnson", "gram", 0, 6, "cpu", {"crop": 32, "patch": 0, "width": 2})
    bench.run(trial)
    assert '"style wobble"' in bench.scores(trial.name).read_text()
    bench.weights(trial.name).unlink()
    bench.run(trial)
    assert not bench.weights(trial.name).exists()

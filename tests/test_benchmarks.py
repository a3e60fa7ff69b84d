import runpy
import sys
from pathlib import Path

import pytest
import torch

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
import features
import quality
import scoring


def test_look_runs_from_the_nearest_painting_to_the_photo():
    photo, paintings = torch.zeros(1, 2), [torch.tensor([[0.0, 4]]), torch.tensor([[9.0, 9]])]
    results = (photo, torch.tensor([[0.0, 3]]), paintings[1])
    assert [scoring.look(result, photo, paintings) for result in results] == [1, 0.25, 0]


def test_likeness_ignores_what_all_places_share():
    tokens = torch.tensor([[[1.0, 0], [0, 1], [3, 3]]])
    assert scoring.likeness(2 * tokens + 5, tokens) == pytest.approx(1)
    assert scoring.likeness(-tokens, tokens) == pytest.approx(-1)


@pytest.mark.parametrize("script", sorted(features.HERE.glob("*.py")), ids=lambda path: path.stem)
def test_every_script_loads_and_says_what_it_is_for(script):
    assert runpy.run_path(script)["__doc__"]


def test_pairs_and_ways():
    assert quality.pairs("abc", "XY", 2) == [("a", "X"), ("b", "X"), ("c", "Y"), ("a", "Y")]
    wanted = {"size": 512, "method": "swap", "inverse": True, "brush": 1.5}
    assert quality.options("method=swap,inverse=true,brush=1.5") == wanted


def test_a_row_has_a_time_and_a_peak(photo, style_file):
    case = features.Case("command", "plain", options={"patches": False})
    row = features.row(case, [features.HERE.parent], photo, style_file, 1)
    seconds, gigabytes = (float(cell.split()[0]) for cell in row.split("|")[4].split(","))
    assert (seconds > 0, 0.1 < gigabytes < 2) == (True, True)

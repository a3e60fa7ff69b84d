import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import torch
from PIL import Image
from support import (
    CAFE,
    CHURCH,
    CPU,
    SMALL_PAINTINGS,
    gap,
    levels,
    random,
    sample_photo,
    wait_until,
)

import impasto
from impasto.files import Output
from impasto.losses.perceptual import PerceptualLoss
from impasto.media.pictures.tensors import to_tensor
from impasto.networks import style_model
from impasto.options.training import parse_recipe
from impasto.samples import PHOTOS
from impasto.training.data import PictureSet, seeded
from impasto.training.launch import launch
from impasto.training.optimisers import orthogonalise, whitener
from impasto.training.samples import StyleSamples, Window
from impasto.weights.file import read_weights, write_weights
from impasto.weights.networks import shipped

SMALL = ["--photos", PHOTOS, "--crop", 32, "--patch", 24]
PAPER = ["--photos", PHOTOS, "--crop", 32, "--paintings", SMALL_PAINTINGS, "--style-crop", 32]
MANY = [*PAPER, "--patch", 24, "--window", 4]
RECIPE = {"crop": 32, "patch": 24, "style_crop": 32, "window": 4, "reuse": 1, "device": "cpu"}


def state(output):
    return read_weights(Path(f"{output}.run/checkpoint.safetensors"), "checkpoint")


def test_orthogonalise_keeps_directions_and_evens_their_sizes():
    matrices = random(2, 6, 20) - 0.5
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    core = left.mT @ orthogonalise(matrices) @ right.mT
    sizes = core.diagonal(dim1=1, dim2=2)
    assert sizes.min() > 0.65 and sizes.max() < 1.25
    assert (core - sizes.diag_embed()).abs().max() < 0.01


def test_the_whitener_by_hand():
    # Scaled to a mean of 1, the variances are 1.8 and 0.2; the damping is 0.02 + 2 / 100.
    expected = torch.tensor([1.84, 0.24]).pow(-0.25).diag()
    torch.testing.assert_close(whitener(torch.tensor([9.0, 1.0]).diag(), 100), expected)


@pytest.mark.parametrize(
    "trainer", [["johnson", CHURCH, *SMALL], ["meta", *PAPER, "--preset", "paper-shen-8"]]
)
@pytest.mark.usefixtures("small_styles")
def test_a_blank_photo_does_not_end_a_run(cli, tmp_path, trainer):
    (tmp_path / "blank").mkdir()
    Image.new("RGB", (64, 64), "black").save(tmp_path / "blank/night.png")
    outcome = cli("train", *trainer, "--photos", "blank", "--steps", 2, "-o", "net")
    assert outcome.code == 0, outcome.err
    saved = state("net")
    assert saved.record["step"] == 2 and (saved.tensors["loss/style"] > 0).tolist() == [True] * 2
    assert all(tensor.isfinite().all() for tensor in saved.tensors.values())


def test_the_window_makes_each_item_once_and_stays_bounded():
    made = []
    window = Window(lambda index: made.append(index) or index, size=5, reuse=3)
    for sample in range(300):
        window.draw(sample, seeded(sample))
    assert len(made) == len(set(made)) > 80
    assert len(window._held) <= 6


def test_hold_keeps_one_style_for_its_steps(vgg):
    recipe = parse_recipe("meta", {"style_crop": 32, "hold": 3})
    folder = PictureSet(CAFE.parent, [CHURCH, CAFE], CPU)
    paintings, _ = StyleSamples(folder, PerceptualLoss(vgg, recipe))(range(8))
    assert [torch.equal(p, paintings[0]) for p in paintings] == [True] * 6 + [False] * 2


@pytest.mark.parametrize("style_loss", ["gram", "meanvar"])
def test_judged_whole_a_painting_is_near_its_own_target_and_far_from_another(vgg, style_loss):
    objective = PerceptualLoss(
        vgg, parse_recipe("adain", {"patch": 0, "style_loss": style_loss, "half_size": "whole"})
    )
    church, cafe = (to_tensor(Image.open(path).resize((96, 96))) for path in (CHURCH, CAFE))
    targets = [objective.target(painting) for painting in (church, cafe)]
    assert [matrix.shape[1] for matrix in targets[0].half.grams] == [64, 128, 256, 512]
    own, other = (objective(church, church, target, range(1)) for target in targets)
    assert own["content"] < 1e-4 and own["palette"] == 0
    assert own["style"] < other["style"] / 2


@pytest.mark.parametrize("width", [8, 16, 32])
@pytest.mark.parametrize(("paper", "statistic"), [("liu", "gram"), ("shen", "meanvar")])
def test_the_presets_by_the_papers_names_take_the_recipe_that_paints(paper, statistic, width):
    own = {"width": width, "style_input": statistic, "style_loss": statistic}
    recipe = parse_recipe("meta", {"preset": f"{paper}-{width}"})
    assert recipe == parse_recipe("meta", {"preset": "liu-16", **own})
    assert (recipe.network, recipe.optimizer, recipe.hold) == ("factored", "muon", 0)


def test_the_papers_presets():
    liu, shen = (
        parse_recipe("meta", {"preset": name}) for name in ("paper-liu-32", "paper-shen-8")
    )
    assert (liu.batch, liu.crop, liu.hold, liu.rate, liu.optimizer, liu.width) == (
        2,
        256,
        20,
        0.001,
        "adam",
        32,
    )
    assert (liu.style_input, liu.style_loss, shen.style_input, shen.style_loss) == (
        "gram",
        "gram",
        "meanvar",
        "meanvar",
    )


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    def train(name, on_progress=lambda _: None):
        launch(
            "meta",
            RECIPE | {"steps": 2, "save_every": 0 if name == "broken" else 600},
            PHOTOS,
            [SMALL_PAINTINGS],
            tmp_path / name,
            on_progress,
        )

    def stop(progress):
        if progress.done == 0.5:
            raise KeyboardInterrupt

    train("whole")
    with pytest.raises(KeyboardInterrupt):
        train("broken", stop)
    assert state(tmp_path / "broken").record["step"] == 1
    train("broken")
    whole, broken = (state(tmp_path / name).tensors for name in ("whole", "broken"))
    assert all(torch.equal(whole[name], broken[name]) for name in whole)
    assert {"losses.png", "losses.csv", "preview-0000002.jpg"} <= set(
        os.listdir(tmp_path / "whole.run")
    )


@pytest.mark.usefixtures("small_styles")
def test_nothing_is_replaced_unasked(cli, tmp_path):
    command = ["train", "johnson", CHURCH, *SMALL, "--width", 2, "--steps", 1, "-o", "net"]
    (tmp_path / "net").write_text("mine")
    assert cli(*command).refused("net", "--overwrite")
    assert (tmp_path / "net").read_text() == "mine"
    assert cli(*command, "--overwrite").code == 0
    trained = (tmp_path / "net").read_bytes()
    assert cli(*command, "--batch", 4).refused("checkpoint", "batch is 2, not 4")
    assert cli(*command[:2], CAFE, *command[3:]).refused("checkpoint", "paintings")
    assert cli(*command, "--init", "net", "--overwrite").refused("net", "input")
    assert (tmp_path / "net").read_bytes() == trained
    (tmp_path / "net").write_bytes(shipped("meta").read_bytes())
    assert cli(*command).refused("net", "--overwrite")


def test_unreadable_pictures_are_reported_and_init_is_the_start(cli, tmp_path):
    (tmp_path / "photos").mkdir()
    sample_photo().save(tmp_path / "photos/good.png")
    (tmp_path / "photos/empty.jpg").touch()
    (tmp_path / "photos/cut.jpg").write_bytes(CHURCH.read_bytes()[:9000])
    outcome = cli(
        "train",
        "meta",
        *MANY,
        "--photos",
        "photos",
        "--steps",
        2,
        "--rate",
        0,
        "--init",
        "shipped",
        "-o",
        "net",
    )
    assert outcome.code == 0
    assert outcome.err.count("empty.jpg") == outcome.err.count("cut.jpg") == 1
    mine, original = (
        read_weights(path, "meta").tensors for path in (tmp_path / "net", shipped("meta"))
    )
    assert all(torch.equal(mine[name], original[name]) for name in original)


@pytest.mark.parametrize(
    ("training", "painting"),
    [
        (["meta", "--preset", "paper-shen-8"], []),
        (
            [
                "meta",
                "--preset",
                "compact-gpu",
                "--batch",
                3,
                "--patch",
                0,
                "--style-input",
                "meanvar",
                "--precision",
                "bfloat16",
            ],
            [],
        ),
        (["meta", "--preset", "compact-large", "--batch", 2], []),
        (["adain"], ["-m", "adain"]),
        (["inverse"], ["-m", "swap", "--inverse"]),
    ],
    ids=["shen", "gpu-recipe", "large", "adain", "inverse"],
)
def test_what_is_trained_paints(cli, photo, tmp_path, training, painting):
    assert (
        cli(
            "train",
            training[0],
            *(PAPER if "paper-shen-8" in training else MANY),
            *training[1:],
            "--minutes",
            0.001,
            "-o",
            "net",
        ).code
        == 0
    )
    # The file is the checkpoint's network in float16, and it alone decides the picture.
    stored, trained = read_weights(tmp_path / "net", training[0]), state(tmp_path / "net").tensors
    assert all(torch.equal(t, trained[f"network/{k}"].half()) for k, t in stored.tensors.items())
    silent = {k: t * ("output" not in k) for k, t in stored.tensors.items()}
    write_weights(replace(stored, tensors=silent), Output(tmp_path / "silent"))
    for name in ("net", "silent"):
        assert (
            cli(
                "paint",
                photo,
                CHURCH,
                *painting,
                "--model",
                name,
                "--no-patches",
                "-o",
                f"{name}.png",
            ).code
            == 0
        )
    assert levels(tmp_path / "net.png").std((0, 1)).min() > 5
    # With no output layer, one colour is left: grey, or the painting's mean.
    flat = 127.5 if "paper-shen-8" in training else levels(CHURCH).mean((0, 1))
    assert abs(levels(tmp_path / "silent.png") - flat).max() < 1.5


@pytest.mark.usefixtures("small_styles")
def test_dumoulin_styles_go_by_name_and_mix(cli, photo, tmp_path):
    assert (
        cli(
            "train",
            "dumoulin",
            CHURCH,
            CAFE,
            *SMALL,
            "--width",
            4,
            "--steps",
            6,
            "--rate",
            0.01,
            "-o",
            "net",
        ).code
        == 0
    )

    def paint(names):
        return impasto.paint(photo, names, method="dumoulin", model=tmp_path / "net")

    church, cafe, both = paint(CHURCH.stem), paint(CAFE.stem), paint([CHURCH.stem, CAFE.stem])
    assert 0 < max(gap(both, church), gap(both, cafe)) < gap(church, cafe)
    assert cli("paint", photo, "wave", "-m", "dumoulin", "--model", "net").refused(
        "wave", CAFE.stem
    )


@pytest.mark.parametrize("loss", ["gram", "meanvar"])
@pytest.mark.usefixtures("small_styles")
def test_johnson_learns(cli, photo, tmp_path, loss):
    assert (
        cli(
            "train",
            "johnson",
            CHURCH,
            *SMALL,
            "--width",
            4,
            "--steps",
            20,
            "--rate",
            0.01,
            "--style-loss",
            loss,
            "-o",
            "net",
        ).code
        == 0
    )
    total = sum(
        row for name, row in state(tmp_path / "net").tensors.items() if name.startswith("loss/")
    )
    assert total[-8:].mean() < 0.9 * total[:8].mean()
    assert cli("paint", photo, "net").code == 0


def test_two_workers_match_one_and_resume_after_one_is_killed(cli, tmp_path):
    settings = ["train", "johnson", CHURCH, *SMALL, "--width", 2, "--steps", 5, "--save-every", 0]
    settings += ["--device", "cpu", "--precision", "float32", "--optimizer", "adam"]
    # At a real rate, differences in rounding grow a hundredfold in a step.
    settings += ["--rate", 1e-6]
    assert cli(*settings, "-o", "one").code == 0
    pair = ["--nproc-per-node=2", "--local-addr=127.0.0.1"]
    pair += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    words = [*map(str, settings), "-o", "two"]
    command = [sys.executable, "-m", "torch.distributed.run", *pair, "-m", "impasto", *words]
    # Imports are most of the cost, so the run that is killed shares them by forking.
    torchrun = "import torch._dynamo, torch.distributed.run as run; run.main()"
    script = Path(impasto.__file__).with_name("__main__.py")
    forked = [sys.executable, "-c", torchrun, *pair, "--start-method=fork", "--run-path", script]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    with subprocess.Popen([*forked, *words], env=environment) as process:
        try:
            wait_until((tmp_path / "two").exists)
            psutil.Process(process.pid).children()[-1].kill()
            assert process.wait(60) != 0
        finally:
            process.terminate()
    assert state(tmp_path / "two").record["step"] < 5
    subprocess.run(command, env=environment, check=True, timeout=120)
    one, two = (state(tmp_path / name).tensors for name in ("one", "two"))
    torch.testing.assert_close(two["loss/style"], one["loss/style"], atol=0, rtol=0.01)
    alone, shared = (
        torch.cat([run[name].flatten() for name in sorted(run) if name.endswith("exp_avg")])
        for run in (one, two)
    )
    assert (shared - alone).norm() < 0.1 * alone.norm()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (
            ["--preset", "paper-liu-8", "--trust", 0.5],
            "--trust does not apply to --objective paper",
        ),
        (["--preset", "paper-liu-8", "--patch", 32], "--patch does not apply"),
        (["--preset", "paper-liu-8", "--window", 8], "--window does not apply to --hold"),
        (["--style-loss", "meanvar", "--evenness", 1, "--patch", 0], "--evenness does not apply"),
        (["--patch", 0, "--trust", 0.1], "--trust does not apply to --patch 0"),
    ],
)
def test_an_option_with_no_effect_is_refused(cli, flags, words):
    assert cli("train", "meta", *PAPER, *flags, "--steps", 1, "-o", "net").refused(words)


@pytest.mark.usefixtures("small_styles")
def test_init_goes_on_as_its_file_was_trained_but_with_new_samples(cli, tmp_path):
    train = ["train", "johnson", CHURCH, "--steps", 1]
    assert cli(*train, *SMALL, "--width", 2, "--trust", 0.25, "-o", "first").code == 0
    again = [*train, "--photos", PHOTOS, "--init", "first", "-o", "second"]
    assert cli(*again).code == cli(*again, "--steps", 2).code == 0
    first, second = (state(tmp_path / name).config for name in ("first", "second"))
    assert [name for name in first if first[name] != second[name]] == ["seed"]
    (tmp_path / "first").unlink()
    assert cli(*again, "--steps", 3).refused("first", "No such file")


@pytest.mark.usefixtures("small_styles")
def test_a_run_knows_its_paintings_by_their_files(cli, monkeypatch):
    command = ["train", "dumoulin", CHURCH, CAFE, *SMALL, "--width", 2, "-o", "net", "--steps"]
    assert cli(*command, 1).code == 0
    monkeypatch.setattr(
        style_model, "resize", lambda p, size: torch.nn.functional.interpolate(p, size)
    )
    assert cli(*command, 2).code == 0

import os
import signal
import subprocess
import sys

import pytest
from PIL import Image
from support import CHURCH, TINY_CHURCH, gap, wait_until

from impasto import errors
from impasto.cli.console import _Estimate
from impasto.progress import Progress


def test_help_does_not_import_torch():
    program = (
        "import sys; from impasto.cli import main\n"
        "for words in ([], ['paint'], ['train', 'meta'], ['studio']): main([*words, '--help'])\n"
        "sys.exit('torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0
    assert "--keep-color" in done.stdout


def test_the_command_matches_python_and_default_names_replace_nothing(
    cli, photo, painter, tmp_path
):
    (tmp_path / "photo-church-at-auvers.png").write_text("mine")
    outcome = cli(
        "paint",
        photo,
        CHURCH,
        "--size",
        90,
        "--device",
        "cpu",
        "--precision",
        "float32",
        "--no-patches",
    )
    assert (outcome.code, outcome.out) == (0, "photo-church-at-auvers-2.png\n")
    assert (tmp_path / "photo-church-at-auvers.png").read_text() == "mine"
    assert gap(tmp_path / outcome.out.strip(), painter(photo, size=90)) == 0
    assert Image.open(tmp_path / outcome.out.strip()).size == (90, 63)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.jpg", CHURCH], ["missing.jpg", "No such file"]),
        (["photo.png", "missing.jpg"], ["missing.jpg", "No such file"]),
        (["empty.jpg", CHURCH], ["empty.jpg", "empty"]),
        (["text.png", CHURCH], ["text.png", "not a picture"]),
        (["x" * 300, CHURCH], ["xxx", "too long"]),
        (["two\nlines.png", CHURCH], ["two\\nlines.png"]),
        (["photo.png", CHURCH, "-o", "photo.png"], ["photo.png", "input"]),
        (["photo.png", CHURCH, "-o", "link.png"], ["link.png", "input"]),
        (["photo.png", CHURCH, "--mask", "text.png", "-o", "text.png"], ["text.png", "input"]),
        (["photo.png", CHURCH, "--mask", CHURCH], [CHURCH.name, "shape"]),
        (["photo.png", CHURCH, "-o", "nowhere/a.png"], ["nowhere"]),
        (["photo.png", CHURCH, "-o", "a.xyz"], ["a.xyz", ".png"]),
        (["photo.png", CHURCH, "-o", "a.jpg", "--bits", "16"], ["a.jpg", "16 bits"]),
        (["photo.png", CHURCH, "-o", "a.webp", "--size", "17000"], ["a.webp", "16383"]),
        (["photo.png", CHURCH, "--size", "60000"], ["250 megapixels"]),
        (["photo.png", CHURCH, "--size", "0"], ["--size"]),
        (["photo.png", CHURCH, "--strength", "2"], ["--strength"]),
        (["photo.png", CHURCH, "--blend", "x"], ["--blend"]),
        (["photo.png", CHURCH, "--device", "cuda:99"], ["cuda:99"]),
        (["photo.png", CHURCH, "--device", "abacus"], ["abacus"]),
        (["photo.png", CHURCH, CHURCH, "--blend", "1e308,1e308"], ["--blend"]),
        (["photo.png", CHURCH, "-m", "gatys", "--rate", "1e39"], ["--rate"]),
        (["photo.png", CHURCH, "--seed", "9" * 400], ["--seed"]),
        (["photo.png", CHURCH, "--tile", "9" * 30], ["--tile"]),
        (["photo.png", CHURCH, "--device", "cpu:"], ["--device"]),
        (["photo.png", CHURCH, "-m", "magic"], ["magic", "gatys"]),
        (["photo.png", CHURCH, "--nonsense"], ["--nonsense"]),
        (["photo.png", CHURCH, "--overwrite"], ["--overwrite", "folder"]),
        (["photo.png", CHURCH, "--model", "text.png"], ["text.png", "damaged"]),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(cli, photo, tmp_path, arguments, words):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.png").write_text("not a picture at all")
    (tmp_path / "link.png").symlink_to(photo)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cli("paint", *arguments).refused(*words)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("options", [["-m", "gatys"], ["--keep-color", "sqrt"]])
def test_a_style_file_cannot_stand_in_where_the_painting_is_needed(cli, photo, style_file, options):
    assert cli("paint", photo, style_file, *options).refused(style_file.name, "needs the painting")


def test_a_style_file_needs_no_vgg(cli, photo, style_file, tmp_path, monkeypatch):
    monkeypatch.setenv("IMPASTO_CACHE", str(tmp_path / "cache"))
    assert cli("paint", photo, style_file).code == 0
    assert not (tmp_path / "cache").exists()


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    assert cli("export", CHURCH).refused('pip install ".[onnx]"')


def test_time_left_follows_the_pace(monkeypatch):
    estimate = _Estimate()
    for now, done in ((100, 10), (120, 20)):
        monkeypatch.setattr("time.monotonic", lambda now=now: now)
        words = estimate(Progress("stage", done, 60))
    assert words == "0:01:20 left"


def test_ctrl_c_saves_the_picture_so_far_beside_the_output(photo, tmp_path):
    (tmp_path / "out.png").write_text("mine")
    command = [
        "paint",
        photo,
        TINY_CHURCH,
        "-m",
        "gatys",
        "--steps",
        "9999",
        "-o",
        "out.png",
        "--preview-every",
        "0",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "impasto", *command],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        # A test run started in the background would pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        text=True,
    ) as process:
        try:
            wait_until((tmp_path / "out.preview.png").exists)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
        assert "out.partial.png" in process.stderr.read()
    assert Image.open(tmp_path / "out.partial.png").size == (61, 43)
    assert (tmp_path / "out.png").read_text() == "mine"


def test_reconstruction_recovers_more_from_a_low_layer(cli, photo, monkeypatch):
    from impasto.jobs import reconstruct

    drawn, draw = {}, reconstruct.draw_sheet
    monkeypatch.setattr(
        reconstruct,
        "draw_sheet",
        lambda cells, columns: drawn.update(cells) or draw(cells, columns),
    )
    assert (
        cli("reconstruct", photo, "--size", 32, "--steps", 20, "--layers", "relu1_1,relu4_1").code
        == 0
    )
    low, high, style = (
        gap(drawn[label], drawn["original"])
        for label in ("content: relu1_1", "content: relu4_1", "style: up to relu4_1")
    )
    assert 2 * low < min(high, style)


def test_a_deep_result_has_previews(cli, photo, tmp_path):
    settings = ["-m", "gatys", "--steps", 2, "--bits", 16, "--preview-every", 0, "--no-patches"]
    assert cli("paint", photo, CHURCH, *settings, "-o", "out.png").code == 0
    assert sorted(os.listdir()) == ["out.png", "out.preview.png", "photo.png"]
    assert gap(tmp_path / "out.preview.png", tmp_path / "out.png") < 1


def test_help_survives_a_stream_that_has_no_alpha():
    command = [sys.executable, "-m", "impasto", "paint", "--help"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode == 0 and b"--content-weight" in done.stdout


def test_the_library_leaves_its_host_alone(photo):
    program = f"""
import os, warnings, torch, PIL.Image
state = lambda: (dict(os.environ), PIL.Image.MAX_IMAGE_PIXELS, list(warnings.filters))
before = state()
import impasto
impasto.paint({str(photo)!r}, {str(TINY_CHURCH)!r}, size=32)
assert state() == before
"""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("THP_")}
    assert subprocess.run([sys.executable, "-c", program], env=clean).returncode == 0

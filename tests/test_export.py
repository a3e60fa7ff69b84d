import runpy
import sys

import onnx
import pytest
from support import CHURCH, gap, onnx_runtime, run_onnx, sample_photo

import impasto


def test_onnx_runtime_paints_what_impasto_does(cli, tmp_path, style_file, painter):
    assert cli("export", style_file, "-o", "style.onnx").code == 0
    data = (tmp_path / "style.onnx").read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["style.onnx"]
    assert len(data) < 2e6
    onnx.checker.check_model(model := onnx.load_from_string(data), full_check=True)
    assert [port.name for port in (*model.graph.input, *model.graph.output)] == [
        "photo",
        "painting",
    ]
    photos = [sample_photo(size) for size in ((133, 211), (512, 341), (64, 64), (17, 5), (1, 1))]
    for photo in (*photos, photos[0].convert("L").convert("RGB")):
        assert gap(run_onnx(data, photo), painter(photo)) < 0.5
    for size in ((1920, 1080), (250, 700)):
        assert gap(run_onnx(data, sample_photo(size)), painter(sample_photo(size))) < 3


@pytest.mark.parametrize(
    "options",
    [
        {"brush": 2.5},
        {"brush": 0.7},
        {"strength": 0.4},
        {"keep_color": "luminance", "strength": 0.8},
        {"keep_color": "cholesky"},
        {"method": "liu", "seed": 3},
    ],
)
def test_an_export_follows_its_options(tmp_path, style_file, options):
    style = CHURCH if options.keys() & {"keep_color", "method"} else style_file
    photo, options = sample_photo((640, 200)), options | {"precision": "float32"}
    typical = photo if options.get("keep_color") == "cholesky" else None
    path = impasto.export_onnx(style, tmp_path / "a.onnx", photo=typical, **options)
    assert path.stat().st_size < 2e6
    assert gap(run_onnx(path, photo), impasto.paint(photo, style, patches=False, **options)) < 2


def test_kept_colours_follow_each_photo(cli, tmp_path):
    assert "--photo" in cli("export", CHURCH, "--keep-color", "sqrt", "-o", "a.onnx").err
    for photo in (sample_photo(name=name) for name in ("coffee", "rocket")):
        assert gap(run_onnx(tmp_path / "a.onnx", photo).mean((0, 1)), photo.resize((1, 1), 4)) < 8
    assert cli("export", CHURCH, "--photo", CHURCH).refused("--photo", "--keep-color")


def test_at_a_fixed_size_mobile_runtimes_take_the_whole_graph(
    tmp_path, style_file, monkeypatch, caplog
):
    onnx_runtime()
    monkeypatch.chdir(tmp_path)

    def tool(name, *arguments):
        """In this process, since each would import torch."""
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_module(f"onnxruntime.tools.{name}", run_name="__main__")
        return caplog.text

    impasto.export_onnx(style_file, tmp_path / "a.onnx", strength=0.5, keep_color="luminance")
    shape = ("--input_name", "photo", "--input_shape", "1,3,360,640")
    tool("make_dynamic_shape_fixed", *shape, "a.onnx", "b.onnx")
    report = tool("check_onnx_model_mobile_usability", "b.onnx")
    assert "Unsupported ops" not in report
    assert report.count("as is: YES") == 3

"""The Python API as a developer meets it: through a type checker, and with their own objects."""

import inspect
import io
import re
import subprocess
import sys

import pytest
import torch
from PIL import Image
from support import CAFE, CHURCH, TINY_CAFE, TINY_CHURCH, gap, random, sample_photo

import impasto
from impasto import losses
from impasto.errors import OptionError, OutputError, PictureError
from impasto.jobs.folder import Tally
from impasto.losses import ContentLoss, StyleLoss
from impasto.media.pictures.tensors import to_image, to_tensor
from impasto.networks.vgg import STYLE_SHARES
from impasto.style_network import StyleNetwork

PROGRAM = """import impasto
impasto.paint("a", "b", method="gatys", steps=3, brush=2.0)
impasto.paint("a", "b", method="gatis")  # wrong
impasto.paint("a", "b", brsh=2.0)  # wrong
impasto.paint("a", "b", brush="big")  # wrong
impasto.paint(b"a", ["b", "c"], blend=(0.7, 0.3), mask=["d"], style_layers={"relu2_2": 1})
impasto.paint(3, "b")  # wrong
painter = impasto.prepare("b", keep_color="luminance")
painter(open("a", "rb"), size=512).save("out.png")
painter("a", seed=1, abstraction=0, size="6x4in")
painter("a", brush=2.0)  # wrong
painter.network().save("b.safetensors")
count: int = impasto.paint_folder("a", "b", "c", bits=16, overwrite=True).painted
impasto.paint_video("a", "b", bits=16)  # wrong
print(impasto.export_onnx("b").suffix)
"""
# Reading torch and the other libraries would take most of the time, and no call here names them.
CHECKED = """[mypy]
strict = True
cache_dir = /dev/null
follow_imports = skip
[mypy-impasto.*,numpy.*,PIL.*]
follow_imports = silent
"""


def test_mypy_finds_exactly_the_wrong_calls(tmp_path):
    (tmp_path / "user.py").write_text(PROGRAM)
    (tmp_path / "mypy.ini").write_text(CHECKED)
    command = [sys.executable, "-m", "mypy", "--no-pretty", "user.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    wrong = {str(n) for n, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("wrong")}
    assert set(re.findall(r"user\.py:(\d+): error", report)) == wrong, report


def test_every_function_shows():
    assert {"paint", "prepare", "paint_folder", "paint_video", "export_onnx"} <= set(dir(impasto))


def test_every_public_name_tells_its_signature():
    """As `help` and notebooks ask for it. Annotations are evaluated only then."""
    names = [getattr(module, name) for module in (impasto, losses) for name in module.__all__]
    # The last two are not exported, but calls return them.
    names = [*filter(callable, names), StyleNetwork, Tally]
    members = [member for name in filter(inspect.isclass, names) for member in vars(name).values()]
    methods = [*filter(inspect.isfunction, members)]
    assert {"__init__", "__call__", "network", "forward", "save"} <= {m.__name__ for m in methods}
    for public in (*names, *methods):
        # Python gives no signature for an exception that keeps the built-in constructor.
        assert inspect.signature(public.__init__ if public is impasto.ImpastoError else public)


def test_bytes_files_and_tensors_paint_like_a_path(painter, photo):
    with photo.open("rb") as file:
        for source in (photo.read_bytes(), file, to_tensor(Image.open(photo))[0]):
            assert gap(painter(source), painter(photo)) == 0


def test_the_network_paints_each_picture_of_a_batch_as_the_painter_does(painter, tmp_path):
    photos, network = [sample_photo(name=name) for name in ("coffee", "rocket")], painter.network()
    batch = torch.cat([*map(to_tensor, photos)]).requires_grad_()
    painted = network(batch)
    network.save(tmp_path / "style")
    for photo, result in zip(photos, painted.split(1), strict=True):
        for style in (network, tmp_path / "style"):
            assert gap(to_image(result), impasto.paint(photo, style, precision="float32")) < 0.1
    painted[0].sum().backward()
    assert batch.grad[0].any() and not batch.grad[1].any()


def test_changing_the_network_leaves_its_painter_alone(painter):
    network = painter.network()
    for parameter in network.parameters():
        parameter.zero_()
    assert all(parameter.any() for parameter in painter.network().parameters())


def test_the_style_loss_against_a_slow_reference(vgg):
    painting, pictures = sample_photo((48, 32)), random(2, 3, 32, 48)

    def grams(picture):
        rows = [f[0].flatten(1) for f in vgg(picture, STYLE_SHARES, "constant").values()]
        return [f @ f.T / f.shape[1] for f in rows]

    total = 0
    for picture in pictures.split(1):
        both = grams(picture), grams(to_tensor(painting)), STYLE_SHARES.values()
        for found, wanted, share in zip(*both, strict=True):
            d = wanted.diag() + 5 * wanted.diag().mean()
            weight = d.outer(d).rsqrt()
            total += share / 4 * ((found - wanted) * weight).norm() / (wanted * weight).norm()
    assert StyleLoss(painting)(pictures).item() == pytest.approx(total.item() / 2, rel=3e-3)
    assert StyleLoss(painting)(to_tensor(painting)).item() < 1e-5


@pytest.mark.parametrize(
    "loss", [StyleLoss(CHURCH), StyleLoss(CAFE, style_loss="coral"), ContentLoss(CHURCH)]
)
def test_a_loss_falls_along_its_gradient(loss):
    pictures = random(2, 3, 32, 32).requires_grad_()
    (before := loss(pictures)).backward()
    step = 1e-2 * pictures.grad / pictures.grad.norm()
    fall = (before - loss(pictures - step)).item()
    assert fall == pytest.approx(1e-2 * pictures.grad.norm().item(), rel=0.1)


def test_the_content_loss_pairs_a_batch():
    photos = random(2, 3, 32, 32)
    assert ContentLoss(photos)(photos).item() == pytest.approx(0, abs=1e-4)
    assert ContentLoss(photos)(photos.flip(0)).item() > 0.2
    with pytest.raises(PictureError, match="N × 3 × H × W"):
        ContentLoss(photos)(photos[:, :2])


def test_a_folder_takes_styles_that_are_not_files(painter, photo, tmp_path):
    (tmp_path / "in").mkdir()
    photo.rename(tmp_path / "in/a.png")
    (tmp_path / "in/bad.png").write_text("no")

    def run(style, name):
        tally = impasto.paint_folder(tmp_path / "in", style, tmp_path / name, patches=False)
        return tally.painted, tally.skipped, [type(error) for error in tally.errors]

    assert run(io.BytesIO(TINY_CHURCH.read_bytes()), "one") == (1, 0, [PictureError])
    assert run(Image.open(TINY_CHURCH), "one") == (0, 1, [PictureError])
    assert run(Image.open(TINY_CAFE), "one") == (0, 0, [OutputError, PictureError])
    assert [run(painter.network(), "two")[:2] for _ in range(2)] == [(1, 0), (0, 1)]


def test_a_prepared_painter_refuses_what_is_settled(painter, photo):
    with pytest.raises(OptionError, match=r"^keep_color does not apply to a prepared painter"):
        painter(photo, keep_color="sqrt")


@pytest.mark.parametrize("name", ["strength", "size", "mask", "invert_mask", "feather"])
def test_prepare_points_to_the_painters_call(name):
    with pytest.raises(
        OptionError, match=rf"^{name} belongs to the painter's call.*photo, {name}="
    ):
        impasto.prepare(CHURCH, **{name: 1})


def test_an_option_that_the_call_lacks_is_not_blamed_on_the_method(photo):
    with pytest.raises(OptionError, match=r"^bits does not apply to paint\(\)"):
        impasto.paint(photo, CHURCH, bits=16)

"""The instant method against its baselines: a 1080p frame, a new style, the whole command."""

import argparse
import sys
import tempfile

import torch
from measure import CPU, IMPASTO, PAINTING, PHOTO, describe_machine, run, side_by_side
from PIL import Image
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import impasto
from impasto.devices import float_type, vgg_type
from impasto.media.tensors import to_tensor
from impasto.networks.summary import Summary
from impasto.weights.backbone import load_vgg
from impasto.weights.networks import read_meta
from impasto.weights.shipped import shipped


def block(inputs, outputs, side=3, stride=1):
    conv = nn.Conv2d(inputs, outputs, side, stride, side // 2, padding_mode="reflect")
    return nn.Sequential(conv, nn.InstanceNorm2d(outputs, affine=True))


def enlarge(inputs, outputs):
    conv = nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, 1)
    return nn.Sequential(conv, nn.InstanceNorm2d(outputs, affine=True), nn.ReLU())


class Residual(nn.Sequential):
    def forward(self, features):
        return features + super().forward(features)


def plain_network(b=32):
    """The papers' transformation network, written the ordinary way, in float32."""
    return nn.Sequential(
        *(block(3, b, 9), nn.ReLU()),
        *(block(b, 2 * b, stride=2), nn.ReLU(), block(2 * b, 4 * b, stride=2), nn.ReLU()),
        *(Residual(block(4 * b, 4 * b), nn.ReLU(), block(4 * b, 4 * b)) for _ in range(5)),
        *(enlarge(4 * b, 2 * b), enlarge(2 * b, b)),
        nn.Conv2d(b, 3, 9, padding=4, padding_mode="reflect"),
    )


def frame(rounds):
    photo = Image.open(PHOTO).resize((1920, 1080))
    tensor, plain, painter = (
        to_tensor(photo),
        plain_network(),
        impasto.prepare(PAINTING, device="cpu"),
    )
    square = torch.rand(2048, 2048).to(float_type(CPU))
    contenders = {
        "plain": lambda: plain(tensor),
        "ours": lambda: painter(photo),
        "product": lambda: square @ square,
    }
    times = side_by_side(contenders, rounds)
    print(
        f"1080p frame: plain b = 32 network {times['plain']:.2f} s, painter {times['ours']:.2f} s "
        f"(image in, image out): {times['plain'] / times['ours']:.1f}× as fast"
    )
    with FlopCounterMode(display=False) as counter:
        painter(photo)
    reached, ceiling = (
        counter.get_total_flops() / times["ours"],
        2 * len(square) ** 3 / times["product"],
    )
    print(
        f"That is {reached / 1e9:.0f} GFLOP/s, {reached / ceiling:.0%} of a matrix product's "
        f"{ceiling / 1e9:.0f}"
    )


def new_style(rounds):
    painting = to_tensor(Image.open(PAINTING).resize((256, 256)))
    vgg, meta = load_vgg("vgg16", CPU, vgg_type(CPU)), read_meta(shipped("meta"), CPU)
    times = side_by_side(
        {
            "vgg": lambda: vgg(painting, ["relu4_3"]),
            "ours": lambda: meta(Summary.of(vgg, painting)),
        },
        3 * rounds,
    )
    print(
        f"New 256² style: {times['ours']:.3f} s, {times['ours'] / times['vgg']:.2f}× one VGG pass"
    )


def command(rounds):
    with tempfile.TemporaryDirectory() as folder:
        paint = [*IMPASTO, "paint", PHOTO, PAINTING, "--size", 512, "-o", f"{folder}/out.png"]
        times = side_by_side(
            {
                "torch": lambda: run([sys.executable, "-c", "import torch"]),
                "ours": lambda: run(paint),
            },
            rounds,
        )
    print(
        f"Whole command at 512 px: {times['ours']:.2f} s, "
        f"{times['ours'] - times['torch']:.2f} s more than importing torch"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    describe_machine()
    with torch.no_grad():
        for benchmark in (frame, new_style, command):
            benchmark(arguments.rounds)

"""The instant method against its baselines: a 1080p frame, and a new style."""

import argparse
from functools import partial

import torch
from measure import CPU, PAINTING, PHOTO, describe_machine, fastest_type, runtime, side_by_side
from PIL import Image
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import impasto
from impasto.media.pictures.tensors import to_tensor
from impasto.networks.int8 import Kernel
from impasto.networks.summary import Summary
from impasto.runtime.devices import has_fast_bfloat16
from impasto.weights.networks import read_meta, shipped

SIDE, WIDTH = 128, 256
PRODUCT_OPERATIONS = 2 * 9 * WIDTH**2 * SIDE**2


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


def matrix_product(dtype):
    """As a wide convolution: on some CPUs `@` reaches only a part of what that does."""
    weight = torch.rand(WIDTH, WIDTH, 3, 3)
    features = (torch.rand(1, SIDE + 2, SIDE + 2, WIDTH) * 255).permute(0, 3, 1, 2)
    if dtype == torch.int8:
        return partial(Kernel(weight), features.byte(), 1.0, torch.zeros(WIDTH), torch.uint8)
    weight = weight.to(dtype, memory_format=torch.channels_last)
    return partial(torch.conv2d, features.to(dtype), weight)


def frame(rounds):
    photo = Image.open(PHOTO).resize((1920, 1080))
    tensor, plain = to_tensor(photo), plain_network()
    names = ["auto", *["bfloat16"] * has_fast_bfloat16(CPU), "float32"]
    painters = {
        name: impasto.prepare(PAINTING, device="cpu", precision=name, patches=False)
        for name in names
    }
    default = impasto.prepare(PAINTING, device="cpu")
    types = {name: fastest_type(name) for name in painters}
    times = side_by_side(
        {"plain": partial(plain, tensor), "default": partial(default, photo)}
        | {name: partial(painter, photo) for name, painter in painters.items()}
        | {dtype: matrix_product(dtype) for dtype in types.values()},
        rounds,
    )
    with FlopCounterMode(display=False) as counter:
        painters["float32"](photo)
    print(f"1080p frame: plain b = 32 network {times['plain']:.2f} s")
    print(f"  default: {times['default']:.3f} s, {times['plain'] / times['default']:.1f}× as fast")
    for name, dtype in types.items():
        reached, ceiling = (
            counter.get_total_flops() / times[name],
            PRODUCT_OPERATIONS / times[dtype],
        )
        print(
            f"  {name}: {times[name]:.3f} s (image in, image out), "
            f"{times['plain'] / times[name]:.1f}× as fast; {reached / 1e9:.0f} G operations a "
            f"second, {reached / ceiling:.0%} of a {dtype} matrix product's {ceiling / 1e9:.0f}"
        )


def new_style(rounds):
    painting = to_tensor(Image.open(PAINTING).resize((256, 256)))
    plain, vgg = runtime().vgg(floats=True), runtime().vgg()
    meta = read_meta(shipped("meta"), CPU)
    times = side_by_side(
        {
            "vgg": lambda: plain(painting, ["relu4_3"]),
            "ours": lambda: meta(Summary.of(vgg, painting)),
        },
        3 * rounds,
    )
    print(
        f"New 256² style: {times['ours']:.3f} s, "
        f"{times['ours'] / times['vgg']:.2f}× one VGG pass in {runtime().dtype}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    describe_machine()
    with torch.no_grad():
        for benchmark in (frame, new_style):
            benchmark(arguments.rounds)

"""What cannot be run on a CPU, through torch's own reports and its tensors without data."""

import threading

import pytest
import torch
from elsewhere import DEVICE, Elsewhere
from support import CPU, gap, sample_photo, small
from torch._subclasses.fake_tensor import FakeTensorMode

import impasto
from impasto.errors import OptionError
from impasto.ops import resample
from impasto.runtime import context
from impasto.runtime.context import Runtime
from impasto.runtime.devices import has_fast_bfloat16, pick_device
from impasto.samples import PAINTINGS
from impasto.training.workers import join_workers

MPS = torch.device("mps")


@pytest.fixture
def gpu(monkeypatch):
    def install(capability, built=("sm_75", "sm_80", "sm_86", "sm_100", "compute_120")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: list(built))

    return install


@pytest.mark.parametrize(
    ("capability", "device"),
    [
        ((6, 1), "cpu"),
        ((7, 0), "cpu"),
        ((7, 5), "cuda"),
        ((8, 9), "cuda"),
        ((9, 0), "cpu"),
        ((13, 0), "cuda"),
    ],
)
def test_auto_takes_a_gpu_only_if_torch_has_kernels_for_it(gpu, caplog, capability, device):
    gpu(capability)
    assert pick_device().type == device
    assert ("no kernels" in caplog.text) == (device == "cpu")


def test_asking_for_an_old_gpu_is_an_error(gpu):
    gpu((6, 1))
    with pytest.raises(OptionError, match=r"capability 6\.1"):
        pick_device("cuda")


def test_more_workers_than_gpus(gpu, monkeypatch):
    gpu((8, 6))
    for name, value in {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(OptionError, match="has 1 for 2"), join_workers(Runtime(pick_device())):
        pass


def test_mps_is_taken_only_by_name(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.mps, "device_count", lambda: 1)
    assert [pick_device(name) for name in ("auto", "mps", "cpu:00")] == [CPU, MPS, CPU]


def test_mps_neither_pools_unevenly_nor_gets_channels_last(monkeypatch):
    seen, pool = [], resample.F.adaptive_avg_pool2d
    monkeypatch.setattr(
        resample.F, "adaptive_avg_pool2d", lambda x, size: seen.append(x.device) or pool(x, size)
    )
    with FakeTensorMode():
        pictures = torch.empty(1, 3, 10, 10, device=MPS)
        assert resample.averaged(pictures, (3, 3)).device.type == "mps"
        assert resample.channels_last(pictures).is_contiguous()
    assert seen == [CPU]


@pytest.mark.parametrize(("device", "together"), [(CPU, True), (MPS, False)])
def test_threads_take_turns_only_on_mps(device, together):
    entered = threading.Event()

    def enter():
        with Runtime(device).turn():
            entered.set()

    with Runtime(device).turn():
        threading.Thread(target=enter).start()
        assert entered.wait(10 if together else 0.1) == together
    assert entered.wait(10)


def test_the_stand_in_for_a_gpu_refuses_a_mixture():
    with Elsewhere(), pytest.raises(AssertionError, match="on the CPU"):
        torch.ones(2, device=DEVICE) + torch.ones(2)


@pytest.mark.parametrize(
    "options",
    [
        {"size": 460, "strength": 0.8},
        {"method": "gatys", "steps": 1, "style_loss": "nearest", "keep_color": "sqrt"},
        {"size": "0.5x0.5in", "mask": "people", "style_mask": "people", "abstraction": 0},
    ],
    ids=["default", "gatys", "masks"],
)
def test_every_stage_keeps_to_its_device(monkeypatch, options):
    photo, painting = sample_photo((40, 40), "astronaut"), small(PAINTINGS / "pere-tanguy.jpg")
    # One blend is enough, and the default has it.
    styles = [painting] if "method" in options else [painting, painting.rotate(5)]
    if "mask" in options:
        photo, styles = sample_photo((80, 80), "astronaut"), [sample_photo((160, 160), "astronaut")]
    monkeypatch.setattr(context, "pick_device", lambda name: DEVICE)
    with Elsewhere():
        result = impasto.paint(photo, styles, **options)
    monkeypatch.undo()
    here = impasto.paint(photo, styles, precision="float32", **options)
    assert gap(result, here) < 1


def test_bfloat16_is_not_chosen_where_onednn_would_imitate_it(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    for allowed in (True, False):
        monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda x=allowed: x)
        assert has_fast_bfloat16(torch.device("cpu")) == allowed

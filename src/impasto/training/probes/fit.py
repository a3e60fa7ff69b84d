"""From labelled pictures to a file of probes. DINOv2 only supplies tokens."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from impasto.files import Inputs, Output
from impasto.media.pictures.tensors import to_tensor
from impasto.networks.dino import Dino
from impasto.networks.probes import Probes
from impasto.options.training import ProbeOptions
from impasto.painting.seeing.regions import NAMES
from impasto.painting.seeing.tokens import tokens_of
from impasto.progress import OnProgress, Progress, ignore
from impasto.runtime.context import Runtime
from impasto.training.data import pictures_under
from impasto.training.probes.labels import Labelled, read_labelled, targets
from impasto.training.probes.scenes import Scenes
from impasto.version import __version__
from impasto.weights.file import Stored, write_weights
from impasto.weights.networks import in_float16

_HIDDEN, _SPLIT = 192, 4
_TOKENS, _BATCH, _RATE, _DECAY = 520, 512, 2e-3, 0.5
_NOISE, _DROPOUT = 0.2, 0.2
# A miss costs this much more for regions that are small, or that the labels often leave out.
_RARE = {"person": 1.3, "face": 1.5, "skin": 1.5, "hair": 1.5, "sky": 2.0, "lettering": 2.5}


def train_probes(
    photos: Path,
    paintings: Path,
    output: Path,
    options: ProbeOptions,
    on_progress: OnProgress = ignore,
) -> None:
    files = [pictures_under(folder) for folder in (photos, paintings)]
    inputs = Inputs([*files[0], *files[1], options["dino"]])
    target = Output(output, inputs, "replace" if options["overwrite"] else "refuse").check()
    found = list(map(read_labelled, (photos, paintings), files, strict=True))
    scenes, runtime = Scenes(*found), Runtime.of(options, on_progress)
    dino, seen = runtime.dino(), []
    for number in range(options["scenes"]):
        seen.append(examples(dino, scenes.draw(number, options["seed"]), runtime.device))
        on_progress(Progress("seeing", number + 1, options["scenes"]))
    probes = fitted(seen, options["steps"], options["seed"], on_progress)
    settings = {name: dict(options)[name] for name in ("scenes", "steps", "seed")}
    record = {"version": __version__, "settings": settings, "pictures": sum(map(len, found))}
    config = {"names": NAMES, "hidden": _HIDDEN, "split": _SPLIT}
    write_weights(Stored("probes", config, in_float16(probes), record), target)


def examples(dino: Dino, scene: Labelled, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each token, and the labels of its sub-cells."""
    tokens = tokens_of(dino, to_tensor(scene.picture).to(device), _TOKENS)[0].cpu()
    size = _SPLIT * tokens.shape[2], _SPLIT * tokens.shape[1]
    labels = torch.from_numpy(np.array(scene.labels.resize(size, Image.Resampling.NEAREST)))
    return tokens.flatten(1).T.half(), F.pixel_unshuffle(labels[None], _SPLIT).flatten(1).T


def fitted(
    seen: Sequence[tuple[Tensor, Tensor]], steps: int, seed: int, on_progress: OnProgress = ignore
) -> Probes:
    tokens, labels = (torch.cat(part) for part in zip(*seen, strict=True))
    torch.manual_seed(seed)
    # Cells on an outline are few, and are the hard ones.
    mixed = (labels != labels[:, :1]).any(1)
    batches = torch.multinomial(1 + mixed.float(), steps * _BATCH, True).view(steps, -1)
    probes = Probes(NAMES, _HIDDEN, _SPLIT)
    optimiser = torch.optim.AdamW(probes.parameters(), _RATE, weight_decay=_DECAY)
    rarity = torch.tensor([[_RARE.get(name, 1.0)] for name in NAMES])
    for step, batch in enumerate(batches):
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        chosen = tokens[batch].float()
        # Noise that varies as tokens do stands in for the kinds of picture that have no labels.
        noise = chosen.roll(1, 0) - chosen.roll(2, 0)
        logits = probes(F.dropout(chosen + _NOISE * noise, _DROPOUT)[..., None, None])
        within, known = (part.mT.float() for part in targets(labels[batch]))
        loss = F.binary_cross_entropy_with_logits(
            logits.flatten(2), within, known, pos_weight=rarity
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        on_progress(Progress("fitting", step + 1, steps))
    return probes

"""What the training loop needs from each kind of network."""

from abc import ABC, abstractmethod
from pathlib import Path

from torch import Tensor, nn

from impasto.losses.perceptual import PerceptualLoss
from impasto.options.training import Recipe
from impasto.runtime.context import Runtime
from impasto.training.data import PictureSet
from impasto.training.samples import PhotoSamples
from impasto.weights.file import Stored


class Task(nn.Module, ABC):
    """A module, so that DistributedDataParallel can wrap its whole forward pass."""

    def __init__(
        self, name: str, recipe: Recipe, photos: PictureSet, paintings: PictureSet, runtime: Runtime
    ) -> None:
        super().__init__()
        self.name, self.recipe, self.paintings, self.runtime = name, recipe, paintings, runtime
        self.photos = PhotoSamples(photos, recipe, varied=name == "tune")
        self.loss = PerceptualLoss(runtime.vgg16(), recipe)
        self.memory: dict[str, Tensor] = {}
        """What a task carries from one step to the next. Checkpoints keep it."""
        self.network = self.build().to(runtime.device)

    @abstractmethod
    def build(self) -> nn.Module:
        """The network, and whatever the task learns from."""

    @abstractmethod
    def start(self, init: Path | None) -> None:
        """Set the first weights. A resumed run takes them from its checkpoint instead."""

    @abstractmethod
    def forward(self, samples: range) -> dict[str, Tensor]:
        """Weighted losses by name. The loop takes the mean of each."""

    @abstractmethod
    def preview(self, photo: Tensor, noise: Tensor, index: int) -> tuple[Tensor, Tensor]:
        """One of a few paintings, and the photo painted in it."""

    @abstractmethod
    def stored(self) -> Stored:
        """The network as its weights file holds it."""

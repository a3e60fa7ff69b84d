"""One style as a small network that needs neither VGG nor the painting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor

from impasto.networks import compact, transformation
from impasto.networks.generated import Norm, Weights, instance_norm
from impasto.ops.colour import Palette, weighted_sum
from impasto.ops.resample import resize, size_of
from impasto.size import with_area

# Paintings are scaled to this many pixels before VGG sees them. It sets the size of a stroke.
STYLE_AREA = 300 * 300


def at_style_size(painting: Tensor, area: float = STYLE_AREA) -> Tensor:
    return resize(painting, with_area(size_of(painting), area)).clamp(0, 1)


@dataclass(frozen=True)
class Architecture:
    """A painting network's function of its weights, and its rules for a picture's size."""

    name: str
    paint: Callable[[Weights, Tensor, Tensor, Norm], Tensor] = field(compare=False)
    multiple: int
    reach: int
    whitened: bool = False
    """Whether it works between whitened colours, and so need not learn any."""


COMPACT = Architecture("compact", compact.paint, compact.MULTIPLE, compact.REACH, whitened=True)
TRANSPOSED, RESIZED = (
    Architecture(name, partial(transformation.paint, name == "transposed"), multiple=4, reach=64)
    for name in ("transposed", "resized")
)
ARCHITECTURES = {architecture.name: architecture for architecture in (COMPACT, TRANSPOSED, RESIZED)}


@dataclass(frozen=True)
class StyleModel:
    architecture: Architecture
    weights: Weights
    palette: Palette
    dtype: torch.dtype = torch.float32

    @staticmethod
    def of_transformation(weights: Weights) -> StyleModel:
        """A trained transformation network. It paints RGB directly, so its palette is idle."""
        return StyleModel(RESIZED, weights, Palette(torch.zeros(1, 3), torch.eye(3)[None]))

    @property
    def multiple(self) -> int:
        return self.architecture.multiple

    @property
    def reach(self) -> int:
        return self.architecture.reach

    def __call__(
        self, photos: Tensor, source: Palette, noise: Tensor, norm: Norm = instance_norm
    ) -> Tensor:
        """`source` is the palette of the whole photo, of which `photos` may be a part."""
        whitened, dtype = self.architecture.whitened, self.dtype
        photos = source.whiten(photos) if whitened else photos
        painted = self.architecture.paint(self.weights, photos.to(dtype), noise.to(dtype), norm)
        return self.palette.colour(painted.float()) if whitened else painted.float()

    def to(self, device: torch.device, dtype: torch.dtype) -> StyleModel:
        weights = {name: tensor.to(device) for name, tensor in self.weights.items()}
        return StyleModel(self.architecture, weights, self.palette.to(device), dtype)

    def fits(self, other: StyleModel) -> bool:
        first, second = ({k: w.shape for k, w in model.weights.items()} for model in (self, other))
        return self.architecture == other.architecture and first == second

    @staticmethod
    def blend(models: Sequence[StyleModel], shares: Sequence[float]) -> StyleModel:
        first = models[0]
        weights = {
            key: weighted_sum([m.weights[key] for m in models], shares) for key in first.weights
        }
        palette = Palette.blend([model.palette for model in models], shares)
        return StyleModel(first.architecture, weights, palette, first.dtype)

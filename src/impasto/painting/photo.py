"""The photo, at each size that a stage works at, and what has been worked out for it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property

from PIL import Image
from torch import Tensor

from impasto.media.pictures.prints import covering_size
from impasto.media.pictures.read import Picture
from impasto.media.pictures.tensors import to_tensor
from impasto.ops.pyramid import base_size, sketch_size
from impasto.options.painting import FileOptions
from impasto.painting.seeing.sight import Sight
from impasto.painting.stages import SEE, Kept, Stage
from impasto.runtime.context import Runtime
from impasto.size import Size


@dataclass(frozen=True)
class Earlier:
    """Paint that lies on a video's frame already, and its share in the new picture."""

    paint: Tensor
    share: Tensor


@dataclass(frozen=True)
class Photo:
    original: Picture
    options: FileOptions
    runtime: Runtime
    kept: Kept = field(default_factory=dict)
    name: Hashable = field(default_factory=object)
    """Photos of one name share what is kept."""
    shown: Picture | None = None
    """The original at the size to paint, where that is not the size which the options ask for."""
    earlier: Earlier | None = None

    def made[T](self, stage: Stage, style: Hashable, make: Callable[[], T]) -> T:
        """That stage's result in that style. It may be shared, so it must not be changed."""
        if stage not in self.kept:
            return make()
        options = [self.options.get(name) for name in stage.reads]
        key = self.name if stage.reads_photo else None, style, *options
        result: T = self.kept[stage].made(key, make)
        return result

    @cached_property
    def size(self) -> Size:
        return self.shown.size if self.shown else covering_size(self.original.size, self.options)

    @cached_property
    def picture(self) -> Picture:
        return self.shown or self.original.resized(self.size)

    @property
    def luminance_only(self) -> bool:
        return self.options["keep_color"] == "luminance"

    @cached_property
    def sight(self) -> Sight:
        def see() -> Sight:
            seen = self._sketched(sketch_size(self.original.size, 1))
            return Sight.of(to_tensor(seen).to(self.runtime.device), self.runtime.dino())

        return self.made(SEE, None, see)

    def at(self, size: Size) -> Tensor:
        return self._tensor(_shrunk(self.picture.rgb, size))

    @cached_property
    def base(self) -> Tensor:
        """At the size where a method alone composes it."""
        return self._tensor(self.base_image)

    @cached_property
    def base_image(self) -> Image.Image:
        return _shrunk(self.picture.rgb, base_size(self.size, self.options["brush"]))

    @cached_property
    def to_sketch(self) -> Tensor:
        """At the size where the default composes it. One level's difference would move the
        patches, so a picture of any size is composed from these same pixels."""
        return self._tensor(self._sketched(sketch_size(self.original.size, self.options["brush"])))

    def light(self, size: Size) -> Tensor:
        """Its luminance."""
        return to_tensor(_shrunk(self._grey, size)).to(self.runtime.device)

    def _sketched(self, size: Size) -> Image.Image:
        return self._small if size == self._small.size[::-1] else _shrunk(self.original.rgb, size)

    @cached_property
    def _small(self) -> Image.Image:
        return _shrunk(self.original.rgb, sketch_size(self.original.size, 1))

    @cached_property
    def _grey(self) -> Image.Image:
        return self.original.rgb.convert("L")

    def _tensor(self, image: Image.Image) -> Tensor:
        image = image.convert("L").convert("RGB") if self.luminance_only else image
        return to_tensor(image).to(self.runtime.device)


def _shrunk(image: Image.Image, size: Size) -> Image.Image:
    return image.resize(size[::-1], Image.Resampling.LANCZOS, reducing_gap=1.5)

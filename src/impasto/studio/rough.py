"""Pictures that stand in for the finished one: thumbnails, and a guess that takes no searching."""

from dataclasses import dataclass, replace

from PIL import Image
from torch import Tensor

from impasto.jobs.spec import JobSpec
from impasto.media.pictures.read import read_picture
from impasto.media.pictures.tensors import to_image, to_tensor
from impasto.media.pictures.write import Result
from impasto.ops.colour import RECOLOUR_FLOOR, Palette, match_colours, weighted_sum
from impasto.ops.filters import gaussian
from impasto.ops.resample import resize, size_of
from impasto.options.painting import FileOptions, parse_options
from impasto.painting.canvas import Canvas
from impasto.painting.photo import Photo
from impasto.painting.pipeline import Pipeline, reporting
from impasto.painting.stages import SEE, Kept
from impasto.progress import OnProgress, Progress
from impasto.store import Store
from impasto.studio.easel import Easel
from impasto.studio.library import bundled, icon, no_larger
from impasto.studio.work import Chosen, Work

# A thumbnail is a miniature: both the photo and the painting are composed at half their size.
_HALF, _SMALL_PHOTO, _SMALL_PAINTING = 2.0, 256, 180
_KEPT_IMPRESSIONS, _KEPT_MINIATURES = 64, 32
# A gentler strength is fitted at the composed size, which so wide a brush makes quick.
_COARSE_TINT = 3.5
# Brushwork is what a blur of this many pixels takes out.
_STROKE, _MOST_BOLD = 4, 1.5


@dataclass(frozen=True)
class _Recent:
    """The last sketch of a photo in a style."""

    picture: Tensor
    options: FileOptions


class Sketchbook:
    def __init__(self, easel: Easel) -> None:
        self._easel, self._library = easel, easel.library
        self._recent: Store[_Recent] = Store(8)
        self._impressions: Store[Tensor] = Store(_KEPT_IMPRESSIONS)
        self._miniatures: Store[Pipeline] = Store(_KEPT_MINIATURES)
        self._kept: Kept = {SEE: Store(2)}

    def note(self, work: Work, sketch: Tensor) -> None:
        self._recent[_pairing(work)] = _Recent(sketch, work.options())

    def has(self, work: Work) -> bool:
        """Whether the last sketch was of this very work."""
        recent = self._recent.get(_pairing(work))
        return bool(recent and recent.options == work.options())

    def thumbnail(self, work: Work, on_progress: OnProgress) -> Result:
        """The photo in the work's painting, with every setting at its default."""
        work = Work(photo=work.photo, painting=work.painting)

        def paint() -> Tensor:
            pipeline = self._miniatures.made(work.painting.id, lambda: self._prepare(work.painting))
            on_progress(Progress("Composing", 0, 1))
            small = self._library[work.photo.id].rough
            photo = pipeline.read(small, FileOptions(brush=_HALF, size=_SMALL_PHOTO))
            photo = replace(photo, kept={**photo.kept, **self._kept}, name=work.photo.id)
            return pipeline.sketch(photo, reporting(on_progress, to_image))

        painted = self._impressions.made((work.photo.id, work.painting.id), paint)
        return self.laid(work, painted, None)

    def guess(self, work: Work) -> Tensor:
        """The best that can be had at once, from whatever has been painted before."""
        with self._easel.runtime.working():
            if recent := self._recent.get(_pairing(work)):
                return _adjusted(recent, work.options())
            own = to_tensor(self._library[work.photo.id].rough.rgb)
            each = [self._impression(work, painting, own) for painting in work.paintings]
            mixed = weighted_sum([resize(x.cpu(), size_of(own)) for x in each], work.shares)
            if not work.keep_color:
                return mixed
            return match_colours(mixed, Palette.sampled(own), floor=RECOLOUR_FLOOR)

    def laid(self, work: Work, painted: Tensor, mask: Image.Image | None) -> Result:
        """Over a small copy of the photo, with the work's strength and colours."""
        picture = self._library[work.photo.id].rough
        if max(size_of(painted)) < 0.6 * max(picture.size):
            picture = picture.resized(size_of(painted))
        options: FileOptions = {**work.options(), "brush": _COARSE_TINT}
        canvas = Canvas(Photo(picture, options, self._easel.runtime, shown=picture))
        with self._easel.runtime.working():
            if work.strength:
                canvas.lay(painted, mask.resize(picture.rgb.size) if mask else None)
            return canvas.result

    def _impression(self, work: Work, painting: Chosen, own: Tensor) -> Tensor:
        """The photo in that painting alone: a sketch, a thumbnail, or at least its palette."""
        alone = Work(photo=work.photo, painting=painting)
        if recent := self._recent.get(_pairing(alone)):
            return recent.picture
        if (thumbnail := self._impressions.get((work.photo.id, painting.id))) is not None:
            return thumbnail
        named = painting.id in bundled()
        small = read_picture(icon(painting.id)) if named else self._library[painting.id].rough
        return match_colours(own, Palette.sampled(to_tensor(small.rgb)), floor=RECOLOUR_FLOOR)

    def _prepare(self, painting: Chosen) -> Pipeline:
        small = no_larger(read_picture(icon(painting.id)), _SMALL_PAINTING)
        return JobSpec([small], parse_options(self._easel.hardware)).prepare()


def _pairing(work: Work) -> str:
    return work.model_copy(update={"refined": False}).key("photo")


def _adjusted(recent: _Recent, options: FileOptions) -> Tensor:
    """The last sketch, with its brushwork as bold as is now asked."""
    picture, before = recent.picture, recent.options
    bold = (0.5 + options["abstraction"]) / (0.5 + before["abstraction"])
    bold *= (options["brush"] / before["brush"]) ** 0.5
    return gaussian(picture, _STROKE).lerp(picture, min(bold, _MOST_BOLD)).clamp_(0, 1)

"""A selection as a mask: a name or a file, with the brush's marks over it."""

from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, ImageDraw, ImageOps

from impasto.errors import PictureError
from impasto.media.pictures.masks import read_mask
from impasto.media.pictures.read import Picture, Source
from impasto.media.pictures.tensors import to_array
from impasto.ops.resample import resize
from impasto.options.masks import MaskName
from impasto.painting.seeing.masks import coarse_mask
from impasto.painting.selections import mask_by_name
from impasto.size import Size
from impasto.store import Store
from impasto.studio.easel import Easel
from impasto.studio.work import Chosen, Mark, Place, Selection, Work

_KEPT = 10


class SelectionError(PictureError):
    """The page offers to remove the selection in that `place`."""

    def __init__(self, words: str, place: Place) -> None:
        super().__init__(words)
        self.place = place


@contextmanager
def _blaming(place: Place) -> Iterator[None]:
    try:
        yield
    except PictureError as error:
        raise SelectionError(error.message, place) from error


def marked(base: Image.Image, marks: tuple[Mark, ...]) -> Image.Image:
    mask = base.copy()
    pen = ImageDraw.Draw(mask)
    for mark in marks:
        level, width = 0 if mark.erase else 255, mark.width * max(mask.size)
        points = [(x * mask.width, y * mask.height) for x, y in mark.points]
        pen.line(points, level, round(width))
        for point in points:
            pen.circle(point, width / 2, level)
    return mask


class Selector:
    def __init__(self, easel: Easel) -> None:
        self._easel, self._library = easel, easel.library
        self._found: Store[Image.Image] = Store(_KEPT)

    def source(self, work: Work, place: Place) -> Source | None:
        """What the command is given: a name, the user's file, or the brushed one."""
        if not (selection := work.selection(place)):
            return None
        if work.is_brushed(place):
            return self.file(work, place)
        self.preview(work, place)  # For its refusals, which come sooner and name the place.
        base = selection.base
        return self._library[base.id].data if isinstance(base, Chosen) else base

    def file(self, work: Work, place: Place) -> Image.Image:
        """The photo's is at its full size. The painting's only picks patches."""
        if place == "part" or self._library[work.photo.id].size == self._small(work, place).size:
            return self.preview(work, place)
        return self._finished(work, place, self._base(work, place, whole=True))

    def preview(self, work: Work, place: Place, hurry: bool = False) -> Image.Image:
        return self._finished(work, place, self._base(work, place, hurry=hurry))

    def overlay(self, work: Work, place: Place) -> Image.Image:
        """Opaque where it selects, before any marks, which the page draws as they are made."""
        base = self._base(work, place)
        return Image.merge("LA", (base, base))

    def _finished(self, work: Work, place: Place, base: Image.Image) -> Image.Image:
        mask = marked(base, (work.selection(place) or Selection()).marks)
        if not mask.getbbox():
            raise SelectionError("nothing is selected", place)
        return mask

    def _base(
        self, work: Work, place: Place, whole: bool = False, hurry: bool = False
    ) -> Image.Image:
        selection, owner = work.selection(place) or Selection(), _owner(work, place)
        picture = self._library.whole(owner) if whole else self._small(work, place)
        if not (base := selection.base):
            # An eraser has the whole picture to start from, and a brush none of it.
            erasing = bool(selection.marks and selection.marks[0].erase)
            return Image.new("L", picture.rgb.size, 255 * erasing)

        def find() -> Image.Image:
            with _blaming(place):
                if isinstance(base, Chosen):
                    return self._read(base, owner, place, picture.size)
                return self._named(base, picture)

        key = owner, base, place
        if whole:
            found = find()
        elif hurry and isinstance(base, str):
            found = self._found.get(key) or self._guess(base, work) or self._found.made(key, find)
        else:
            found = self._found.made(key, find)
        return ImageOps.invert(found) if selection.invert else found

    def _small(self, work: Work, place: Place) -> Picture:
        return self._library[_owner(work, place)].preview

    def _read(self, file: Chosen, owner: str, place: Place, size: Size) -> Image.Image:
        whose = "photo" if place == "where" else "painting"
        mask = read_mask(self._library[file.id].data, self._library[owner].size, owner=whose)
        return mask.resize(size[::-1], Image.Resampling.BILINEAR)

    def _named(self, name: MaskName, picture: Picture) -> Image.Image:
        with self._easel.runtime.working():
            return mask_by_name(name, picture, self._easel.runtime)

    def _guess(self, name: MaskName, work: Work) -> Image.Image | None:
        """Without the photo's own edges."""
        with self._easel.runtime.working():
            tokens = self._easel.photo(work).sight.tokens
            chances = resize(coarse_mask(name, tokens), self._small(work, "where").size)
            mask = Image.fromarray(to_array((4 * chances - 1.5).clamp(0, 1), 8)[..., 0])
        if not mask.getbbox():
            return None
        return ImageOps.invert(mask) if name == "background" else mask


def _owner(work: Work, place: Place) -> str:
    return (work.photo if place == "where" else work.painting).id

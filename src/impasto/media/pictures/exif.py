"""What EXIF says about how a picture looks and prints. A damaged tag costs only itself."""

from contextlib import suppress

from PIL import Image
from PIL.ExifTags import IFD, Base, Interop

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_UNITS_PER_INCH = {2: 1, 3: 2.54}
# What writers put down when nobody has chosen a resolution.
_UNCHOSEN_DPI = 72, 96
_SRGB, _ADOBE_RGB = 1, 2
_ADOBE_PRIMARIES = [0.64, 0.33, 0.21, 0.71, 0.15, 0.06]


def upright(image: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` also writes every tag anew, and fails on one that is mistyped."""
    turn = None
    with suppress(Exception):  # Damaged EXIF raises errors of every type.
        value = image.getexif()[Base.Orientation]
        turn = _TURNS[value[0] if isinstance(value, bytes | tuple) else int(value)]
    return image if turn is None else image.transpose(turn)


def chosen_dpi(image: Image.Image) -> tuple[float, float] | None:
    """Editors set it here, and may leave the file's own header as it was."""
    with suppress(Exception):
        exif = image.getexif()
        units = _UNITS_PER_INCH[exif.get(Base.ResolutionUnit, 2)]
        across, down = (units * float(exif[tag]) for tag in (Base.XResolution, Base.YResolution))
        return None if across <= 1 or round(across) in _UNCHOSEN_DPI else (across, down)
    return None


def implied_profile(image: Image.Image) -> bytes | None:
    """A camera set to Adobe RGB says so in EXIF, and embeds no profile."""
    if not _is_adobe_rgb(image):
        return None
    from imagecodecs import cms_profile

    return cms_profile("adobergb")


def _is_adobe_rgb(image: Image.Image) -> bool:
    with suppress(Exception):
        exif = image.getexif()
        camera = exif.get_ifd(IFD.Exif)
        if (space := camera.get(Base.ColorSpace)) in (_SRGB, _ADOBE_RGB):
            return bool(space == _ADOBE_RGB)
        if IFD.Interop in camera and exif.get_ifd(IFD.Interop).get(Interop.InteropIndex) == "R03":
            return True
        return [round(float(x), 2) for x in exif[Base.PrimaryChromaticities]] == _ADOBE_PRIMARIES
    return False

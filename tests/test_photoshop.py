import io
import struct

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from psd_tools import PSDImage
from psd_tools.constants import Compression, Resource, Tag
from psd_tools.psd.base import EmptyElement
from psd_tools.psd.tagged_blocks import TaggedBlock
from support import gap, sample_photo

from impasto.errors import PictureError
from impasto.media.pictures.read import read_picture

PHOTO = sample_photo((96, 64))
BITMAP, GREY, RGB, CMYK, LAB = 0, 1, 3, 4, 9


def section(data):
    return struct.pack(">I", len(data)) + data + bytes(len(data) % 2)


def photoshop(planes, mode=RGB, bits=8, packed=False, transparent=False, profile=None):
    """With one empty layer. A negative number of them marks the first extra channel as alpha."""
    planes = np.array(planes, "u2")
    head = b"8BPS" + struct.pack(">H6xHIIHHI", 1, *planes.shape, bits, mode, 0)
    found = {1005: struct.pack(">I4xI4x", 300 << 16, 300 << 16), 1039: profile}
    resources = (b"8BIM" + struct.pack(">Hxx", n) + section(r) for n, r in found.items() if r)
    layer = bytes(18) + b"8BIMnorm\xff\0\0\0" + section(bytes(12))
    layers = section(struct.pack(">h", -1 if transparent else 1) + layer) + bytes(4)
    stored = np.packbits(planes, -1) if bits == 1 else (planes * 257).astype(f">u{bits // 8}")
    rows = [row.tobytes() for plane in stored for row in plane]
    if packed:
        rows = [*map(imagecodecs.packbits_encode, rows)]
        rows.insert(0, struct.pack(f">{len(rows)}H", *map(len, rows)))
    sections = section(b"".join(resources)) + section(layers)
    return head + sections + struct.pack(">H", packed) + b"".join(rows)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(("selections", "bits"), [(0, 8), (1, 8), (2, 16)])
def test_depths_and_saved_selections(selections, bits, packed):
    data = photoshop([*PHOTO.split(), *[PHOTO.getchannel(0)] * selections], RGB, bits, packed)
    picture = read_picture(data)
    assert (gap(picture.rgb, PHOTO), picture.alpha, picture.dpi) == (0, None, (300, 300))
    for length in (20, 60, len(data) // 2, len(data) - 10):
        with pytest.raises(PictureError, match="truncated or damaged"):
            read_picture(data[:length])


def test_a_zipped_picture_must_be_whole():
    PSDImage.frompil(PHOTO, compression=Compression.ZIP).save(file := io.BytesIO())
    assert gap(read_picture(file).rgb, PHOTO) == 0
    with pytest.raises(PictureError, match="truncated or damaged"):
        read_picture(file.getvalue()[:-10])


@pytest.mark.parametrize("stored", [(224, 204, 255), (100, 0, 255)], ids=["on white", "plain"])
def test_transparency(stored):
    picture = read_picture(photoshop([[[level]] for level in (*stored, 51)], transparent=True))
    assert (picture.rgb.getpixel((0, 0)), picture.alpha.getpixel((0, 0))) == ((100, 0, 255), 51)


@pytest.mark.parametrize(
    ("stored", "settings", "shown"),
    [
        ([1], {"mode": BITMAP, "bits": 1}, (0, 0, 0)),
        ([0], {"mode": BITMAP, "bits": 1, "packed": True}, (255, 255, 255)),
        ([90], {"mode": GREY}, (90, 90, 90)),
        ([0, 255, 255, 255], {"mode": CMYK}, (0, 255, 255)),
        ([255, 128, 128], {"mode": LAB}, (255, 255, 255)),
        ([100, 150, 100], {"profile": imagecodecs.cms_profile("adobergb")}, (66, 151, 97)),
    ],
)
def test_colours(stored, settings, shown):
    data = photoshop([[[level] * 9] for level in stored], **settings)
    assert read_picture(data).rgb.getpixel((8, 0)) == pytest.approx(shown, abs=1)


def test_32_bits_are_refused_by_name():
    with pytest.raises(PictureError, match="32-bit Photoshop file"):
        read_picture(photoshop([[[0]]] * 3, bits=32))


def without_composite(document):
    """As Photoshop saves it without Maximize Compatibility: with white for a flattened picture."""
    document.save(file := io.BytesIO())
    stored = PSDImage.open(io.BytesIO(file.getvalue())).low_level
    stored.image_resources.get_data(Resource.VERSION_INFO).has_composite = False
    stored.image_data = type(stored.image_data).new(stored.header, color=255)
    stored.write(file := io.BytesIO())
    return file


def layered():
    document = PSDImage.new("RGB", PHOTO.size)
    document.create_pixel_layer(PHOTO, name="photo")
    document.create_pixel_layer(Image.new("RGB", (8, 8), "red"), name="patch", top=4, left=4)
    document.create_pixel_layer(Image.new("RGB", PHOTO.size), name="hidden").visible = False
    return document


def test_layers_are_composed_where_nothing_is_flattened():
    shown = PHOTO.copy()
    shown.paste("red", (4, 4, 12, 12))
    picture = read_picture(without_composite(layered()))
    assert (gap(picture.rgb, shown), picture.alpha) == (0, None)


def test_what_cannot_be_composed_is_refused_by_name():
    document = layered()
    document[1].tagged_blocks[Tag.INVERT] = TaggedBlock(key=Tag.INVERT, data=EmptyElement())
    with pytest.raises(PictureError, match=r"layer 'patch'.*Maximize Compatibility"):
        read_picture(without_composite(document))
    with pytest.raises(PictureError, match="no flattened picture"):
        read_picture(without_composite(PSDImage.new("RGB", (8, 8))))

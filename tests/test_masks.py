import numpy as np
import pytest
from PIL import Image, ImageFilter
from support import CHURCH, gap, levels, sample_photo

import impasto
from impasto.errors import OptionError, PictureError
from impasto.media.pictures.masks import read_masks
from impasto.runtime import tiling

pytestmark = pytest.mark.usefixtures("few_steps")

SIZE = (120, 40)


def band(start, stop):
    mask = Image.new("L", SIZE)
    mask.paste(255, (start, 0, stop, SIZE[1]))
    return mask


def test_a_cutout_is_its_alpha():
    cutout = sample_photo(SIZE)
    cutout.putalpha(band(0, 60))
    assert gap(*read_masks([cutout], SIZE[::-1]), band(0, 60)) == 0


def test_an_opaque_mask_is_its_brightness_up_to_its_edge():
    assert gap(*read_masks([band(0, 60).convert("RGBA")], SIZE[::-1]), band(0, 60)) == 0


@pytest.mark.parametrize("colour", [(0, 0, 0, 255), (1, 1, 1, 255), (255, 255, 255, 0)])
def test_a_mask_that_selects_nothing_is_refused(colour):
    with pytest.raises(PictureError, match="selects nothing"):
        read_masks([band(0, 60), Image.new("RGBA", SIZE, colour)], SIZE[::-1])


def test_a_feather_fades_inwards():
    row = levels(*read_masks([band(0, 60)], SIZE[::-1], feather=10))[0]
    assert (row[:44] == 255).all() and (row[60:] == 0).all()
    assert 255 > row[52] > row[55] > row[58] > 0


@pytest.mark.parametrize("feather", [0, 10])
@pytest.mark.parametrize("overlap", [0, 30])
def test_neighbours_leave_no_seam_and_never_paint_twice(feather, overlap):
    masks = [band(0, 40 + overlap), band(40, 80), band(80 - overlap, 120)]
    shares = np.array([levels(share) for share in read_masks(masks, SIZE[::-1], feather)])
    assert (shares.sum(0) == 255).all()
    assert (shares[0, :, :20] == 255).all() and (shares[2, :, 100:] == 255).all()
    assert (shares[1, :, 38] > 0).all() == bool(feather)


def test_an_inverted_mask_paints_the_rest(painter):
    photo = sample_photo(SIZE)
    inverted = painter(photo, mask=band(0, 60), invert_mask=True, feather=8)
    assert gap(inverted, painter(photo, mask=band(60, 120), feather=8)) == 0
    assert gap(levels(inverted)[:, :60], levels(photo)[:, :60]) == 0
    with pytest.raises(PictureError, match="white all over"):
        painter(photo, mask=band(0, 120), invert_mask=True)
    with pytest.raises(OptionError, match="invert_mask needs a mask"):
        painter(photo, invert_mask=True)


@pytest.mark.parametrize("options", [{"patches": False}, {"strength": 0.5}])
def test_a_small_mask_saves_work_but_gives_the_same_paint(monkeypatch, options):
    monkeypatch.setattr(tiling, "WHOLE_PIXELS", 100_000)
    photo, box, mask = sample_photo((900, 600)), (500, 40, 640, 150), Image.new("L", (900, 600))
    mask.paste(255, box)
    options = options | {"brush": 2, "tile": 200, "precision": "float32"}
    steps = {None: [], True: []}
    whole, masked = (
        impasto.paint(photo, CHURCH, mask=key and mask, on_progress=found.append, **options)
        for key, found in steps.items()
    )
    assert np.abs(levels(whole.crop(box)) - levels(masked.crop(box))).max() <= 1
    assert steps[True][-1].total < steps[None][-1].total


@pytest.mark.parametrize("softness", [1, 3, 8])
@pytest.mark.parametrize("feather", [6, 20])
def test_a_soft_edge_fades_without_a_ring(softness, feather):
    soft = band(40, 120).filter(ImageFilter.GaussianBlur(softness))
    row = levels(*read_masks([soft], SIZE[::-1], feather))[0]
    assert (np.diff(row) >= 0).all() and (row <= levels(soft)[0]).all()
    assert row[100] == 255 and row[41] < levels(soft)[0, 41] - 10


def test_a_feather_keeps_a_grey_masks_level(caplog):
    grey = band(40, 120).point(lambda level: level and 100)
    row = levels(*read_masks([grey], SIZE[::-1], feather=10))[0]
    assert (row[:40] == 0).all() and 0 < row[42] < 50 and (row[60:] == 100).all()
    assert not caplog.text


def test_a_feather_wider_than_a_mask_gets_a_notice(caplog):
    read_masks([band(0, 60), band(100, 104)], SIZE[::-1], feather=20)
    assert "feather of 20 px is too wide" in caplog.text

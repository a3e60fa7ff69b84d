"""Masks by name, and the matting that gives them their edges."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFilter
from support import CPU, levels, sample_photo

import impasto
from impasto.errors import OptionError, PictureError
from impasto.media.pictures.read import Picture
from impasto.media.pictures.tensors import to_tensor
from impasto.painting.seeing.masks import named_mask
from impasto.painting.seeing.matting import matte
from impasto.runtime.context import Runtime

pytestmark = pytest.mark.usefixtures("few_steps")


def masks_of(image, *names, required=True):
    dino = Runtime(CPU).dino()
    return [levels(named_mask(n, Picture(image), dino, CPU, required)) for n in names]


def test_a_matte_recovers_an_outline_and_its_strands_from_a_misplaced_blob():
    truth = Image.new("L", (1400, 1000))
    ImageDraw.Draw(truth).circle((700, 500), 300, 255)
    for left in range(650, 750, 20):
        ImageDraw.Draw(truth).line((left, 190, left, 260), 255, 2)
    picture = Image.composite(*(Image.new("RGB", truth.size, c) for c in ("#532", "#9be")), truth)
    blob = truth.rotate(0, translate=(14, 12)).reduce(10).filter(ImageFilter.GaussianBlur(2))
    error = np.abs(levels(matte(to_tensor(blob), picture, 8, 6)) - levels(truth))
    # Only the strands' very tips fade.
    assert error[196:].max() < 64


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000), (300, 257)])
@pytest.mark.parametrize("chance", [0, 1])
def test_all_or_nothing_stays_so_at_any_size(size, chance):
    mask = matte(torch.full((1, 1, 8, 8), float(chance)), sample_photo(size), 8, 6)
    assert (mask.size, mask.getextrema()) == (size, (255 * chance, 255 * chance))


def test_a_portraits_masks():
    photo = sample_photo((300, 300), "astronaut")
    people, faces, subject, background = masks_of(photo, "people", "faces", "subject", "background")
    face, suit, flag = (72, 132), (180, 105), (45, 24)
    assert [people[place] for place in (face, suit, flag)] == [255, 255, 0]
    assert [faces[place] for place in (face, suit, flag)] == [255, 0, 0]
    assert [subject[place] for place in (face, suit, flag)] == [255, 255, 0]
    assert (subject + background == 255).all()


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_face_has_no_holes(angle):
    head = sample_photo((512, 512), "astronaut").crop((125, 20, 325, 220))
    (faces,) = masks_of(head.rotate(angle), "faces")
    eyes_to_lips = np.rot90(faces, -angle // 90)[72:132, 78:125]
    assert eyes_to_lips.min() == 255


def test_a_thing_is_a_subject():
    (subject,) = masks_of(sample_photo((300, 200)), "subject")
    assert (subject[60, 145], subject[20, 285]) == (255, 0)


def test_a_sky_leaves_out_what_stands_against_it():
    (sky,) = masks_of(sample_photo((320, 214), "rocket"), "sky")
    assert (sky[30, 120], sky[130, 161]) == (255, 0)


def test_what_is_missing_is_an_error_or_else_empty():
    with pytest.raises(PictureError, match="found no people in the picture"):
        masks_of(sample_photo(name="chelsea"), "people")
    faces, background = masks_of(Image.new("RGB", (30, 20)), "faces", "background", required=False)
    assert (faces.max(), background.min()) == (0, 255)


def test_the_command_writes_what_python_returns(cli):
    sample_photo((150, 100), "chelsea").save("cat.png")
    assert cli("mask", "cat.png", "subject").out.strip() == "cat-subject.png"
    mask = impasto.mask("cat.png", "subject")
    assert (mask.mode, mask.size, mask.getpixel((70, 50))) == ("L", (150, 100), 255)
    assert Image.open("cat-subject.png").convert("L").tobytes() == mask.tobytes()


def test_the_command_refuses_plainly_and_writes_nothing(cli, photo):
    assert cli("mask", photo, "cup").refused("people, faces", "'cup'")
    assert cli("mask", photo, "sky", "-o", photo).refused("also an input")
    assert cli("mask", photo, "faces").refused("found no faces")
    assert list(photo.parent.iterdir()) == [photo]
    with pytest.raises(OptionError, match="backbone does not apply"):
        impasto.mask(photo, "sky", backbone="vgg19")

"""The probes, their regions, and training them."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont, ImageOps
from support import CAFE, CHURCH, CPU, sample_photo

from impasto.media.pictures.tensors import to_tensor
from impasto.networks.probes import Probes
from impasto.painting.seeing.regions import NAMES, probed, regions_of
from impasto.painting.seeing.tokens import tokens_of
from impasto.runtime.context import Runtime
from impasto.training.probes import labels
from impasto.training.probes.fit import fitted
from impasto.training.probes.labels import Label, Labelled, targets
from impasto.training.probes.scenes import Scenes
from impasto.weights.networks import read_probes, shipped


def seen(image):
    picture = to_tensor(image.convert("RGB"))
    return regions_of(tokens_of(Runtime(CPU).dino(), picture, 300), picture)


def at(region, across, down):
    return float(region[0, 0, int(down * region.shape[2]), int(across * region.shape[3])])


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_portrait_has_its_parts(mode):
    regions = seen(sample_photo((256, 256), "astronaut").convert(mode))
    face, hair, suit, flag = (0.44, 0.24), (0.45, 0.08), (0.35, 0.6), (0.08, 0.15)
    assert [round(at(regions.face, *place)) for place in (face, hair, suit)] == [1, 0, 0]
    assert [round(at(regions.hair, *place)) for place in (face, hair, suit)] == [0, 1, 0]
    assert [round(at(regions.person, *place)) for place in (face, suit, flag)] == [1, 1, 0]
    assert at(regions.skin, *face) > 0.9
    assert not regions.animal.any()


def test_a_cat_is_an_animal_and_no_person():
    regions = seen(sample_photo((300, 200), "chelsea"))
    assert at(regions.animal, 0.5, 0.5) == at(regions.subject, 0.5, 0.5) == 1
    assert not regions.person.any()


def test_a_frame_and_its_wall_are_not_paint():
    painting = Image.open(CHURCH).resize((160, 200))
    assert not seen(painting).surround.any()
    framed = ImageOps.expand(ImageOps.expand(painting, 14, "#8a6a2c"), 50, "#d8d4cc")
    surround = seen(framed).surround
    assert [round(at(surround, across, 0.5)) for across in (0.05, 0.19, 0.5)] == [1, 1, 0]


def test_a_watermark_is_lettering():
    painting = Image.open(CAFE).resize((240, 300))
    ImageDraw.Draw(painting).text(
        (20, 250), "Stock Photo 2031", "white", ImageFont.load_default(24)
    )
    lettering = seen(painting).lettering
    assert [round(at(lettering, 0.4, down)) for down in (0.3, 0.885)] == [0, 1]


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (40, 30)])
def test_regions_have_the_size_of_any_picture(size):
    picture = torch.full((1, 3, *size), 0.5)
    tokens = tokens_of(Runtime(CPU).dino(), picture, 20)
    for regions, like in ((regions_of(tokens, picture), picture), (probed(tokens), tokens)):
        for region in vars(regions).values():
            assert region.shape == (1, 1, *like.shape[2:])
            assert 0 <= region.min() <= region.max() <= 1


def test_the_shipped_probes_answer_in_the_order_of_the_regions():
    assert read_probes(shipped("probes"), CPU).names == NAMES


def test_a_label_says_only_what_it_knows():
    within, known = targets(torch.tensor([Label.FACE, Label.BACKDROP, Label.UNKNOWN]))
    assert list(np.array(NAMES)[within[0]]) == ["person", "face", "skin", "subject"]
    assert list(np.array(NAMES)[~known[1]]) == ["sky"]
    assert not known[2].any()


def test_the_fit_learns_where_in_a_cell_the_sky_is():
    tokens = torch.randn(2, 768, generator=torch.Generator().manual_seed(0))
    horizon = [Label.SKY] * 4 + [Label.BACKGROUND] * 12
    probes = fitted([(tokens, torch.tensor([horizon, [Label.BACKGROUND] * 16]))], 20, 0)
    sky = probes(tokens.T[None, :, None])[0, NAMES.index("sky")] > 0
    assert sky.nonzero().tolist() == [[0, 0], [0, 1], [0, 2], [0, 3]]


def test_scenes_follow_from_the_seed_and_keep_labels_on_their_pixels():
    place = Labelled(Image.new("RGB", (90, 90)), Image.new("L", (90, 90), Label.BACKGROUND))
    cat = Labelled(place.picture.copy(), place.labels.copy())
    cat.picture.paste("white", (10, 5, 50, 70))
    cat.labels.paste(Label.ANIMAL, (10, 5, 50, 70))
    scenes = Scenes([place], [cat])
    for number in range(24):
        scene = scenes.draw(number, 3)
        assert scene == scenes.draw(number, 3)
        on_cat = np.asarray(scene.picture)[np.asarray(scene.labels) == Label.ANIMAL]
        assert not len(on_cat) or on_cat.mean() > 220


def test_the_command_trains_probes_from_pictures_that_have_labels(cli, tmp_path):
    with np.load(labels.LABELS) as maps:
        name = maps.files[0]
    for folder in ("known", "unknown"):
        (tmp_path / folder).mkdir()
    sample_photo().save(f"known/{name}")
    sample_photo().save("unknown/mine.jpg")
    command = "train", "probes", "--photos", "known", "--scenes", 1, "--steps", 2, "--paintings"
    assert cli(*command, "unknown", "-o", "a").refused("unknown", "labels")
    assert cli(*command, "known", "-o", "a").code == cli(*command, "known", "-o", "b").code == 0
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert isinstance(read_probes(tmp_path / "a", CPU), Probes)
    assert cli(*command, "known", "-o", "a").refused("--overwrite")
    assert cli(*command, "known", "-o", f"known/{name}", "--overwrite").refused("also an input")

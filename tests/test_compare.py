import gc
import os
import shutil
import weakref
from types import SimpleNamespace

import pytest
from PIL import Image
from support import CAFE, CHURCH, SMALL_PAINTINGS, gap, sample_photo, small

import impasto
from impasto.jobs import compare
from impasto.jobs.spec import JobSpec
from impasto.media.pictures.read import read_picture
from impasto.media.pictures.sheets import columns_for, draw_sheet
from impasto.painting.seeing.sight import Sight
from impasto.samples import EXAMPLES, PAINTINGS, PHOTOS

pytestmark = pytest.mark.usefixtures("few_steps")

# A broad brush composes at a small size, which is quick.
QUICK = ["--brush", 6]


@pytest.fixture
def seen(monkeypatch, tmp_path):
    """Two small paintings in mine/, and a record of what a sheet drew, saw and prepared."""
    (tmp_path / "mine").mkdir()
    for name, painting in (("a", CAFE), ("b", CHURCH)):
        small(painting).save(tmp_path / f"mine/{name}.png")
    seen, look, prepare = SimpleNamespace(looks=0, prepared=[]), Sight.of, JobSpec.prepare

    def draw(cells, columns, *swatches):
        seen.labels, seen.pictures = map(list, zip(*cells, strict=True))
        seen.columns = columns
        return draw_sheet(cells, columns, *swatches)

    def looking(*arguments):
        seen.looks += 1
        return look(*arguments)

    def preparing(*arguments):
        seen.prepared.append(weakref.ref(pipeline := prepare(*arguments)))
        return pipeline

    monkeypatch.setattr(compare, "draw_sheet", draw)
    monkeypatch.setattr(Sight, "of", looking)
    monkeypatch.setattr(JobSpec, "prepare", preparing)
    return seen


def test_every_bundled_painting_is_listed_with_its_medium_and_credit(cli, tmp_path):
    lines = cli("styles").out.splitlines()
    media = dict(line.split()[:2] for line in lines)
    assert list(media) == sorted(path.stem for path in PAINTINGS.iterdir())
    assert (media["starry-night"], media["great-wave"]) == ("oil", "woodblock")
    assert {"pointillism", "watercolour", "ink", "engraving"} < set(media.values())
    assert all("public domain" in line for line in lines)
    assert "Katsushika Hokusai, The Great Wave off Kanagawa, c. 1831" in "".join(lines)
    assert cli("styles", "-o", "all.png").out == "all.png\n"
    width, height = Image.open(tmp_path / "all.png").size
    assert 900 < width < 2.5 * height < 2.5 * width


def test_the_bundled_pictures_are_credited_and_keep_to_their_budget():
    credits = (PHOTOS.parent / "CREDITS.md").read_text("utf-8")
    for path in (*PHOTOS.iterdir(), *EXAMPLES.iterdir()):
        assert f"`{path.parent.name}/{path.name}`" in credits
    large = [path for path in PAINTINGS.iterdir() if not (SMALL_PAINTINGS / path.name).exists()]
    assert sum(path.stat().st_size for path in large) <= 8e6


def test_no_style_stands_for_every_bundled_painting(cli, photo, seen, tmp_path, monkeypatch):
    shutil.copy(photo, "harvest")
    assert compare.style_files([]) == sorted(PAINTINGS.iterdir())
    few = {name: SimpleNamespace(path=tmp_path / f"mine/{name}.png") for name in "ab"}
    monkeypatch.setattr(compare, "named_styles", lambda: few)
    assert cli("compare", photo, "--size", 48, *QUICK).out == "photo-compare.png\n"
    assert seen.labels == ["photo", "a", "b"]


def test_each_cell_is_what_paint_gives_from_one_look(cli, photo, seen, tmp_path):
    assert cli("compare", photo, "mine", "-o", "sheet.png", *QUICK).code == 0
    assert (seen.labels, seen.looks, len(seen.prepared)) == (["photo", "a", "b"], 1, 2)
    assert cli("paint", photo, "mine/b.png", "--size", 384, "-o", "b.png", *QUICK).code == 0
    left = 8 + 2 * (384 + 8)
    cell = Image.open(tmp_path / "sheet.png").crop((left, 8, left + 384, 8 + 271))
    assert gap(cell, tmp_path / "b.png") == 0


def test_progress_spans_the_sheet_with_one_painting_held(photo, seen, tmp_path):
    reports, held = [], []

    def report(progress):
        reports.append(progress)
        held.append(sum(pipeline() is not None for pipeline in seen.prepared))

    os.rename(tmp_path / "mine/b.png", tmp_path / "mine/b\u202e.png")
    chosen = compare.variants(["meta"], None, {"size": 48, "brush": 6})
    gc.disable()
    try:
        compare.compare(
            read_picture(photo), compare.style_files([tmp_path / "mine"]), chosen, report
        )
    finally:
        gc.enable()
    done = [progress.done for progress in reports]
    assert (done, set(done), max(held)) == (sorted(done), {0, 1, 2}, 1)
    assert {(progress.stage, progress.total) for progress in reports} == {("Comparing", 2)}
    assert any(progress.note.startswith("b\\u202e, meta") for progress in reports)


@pytest.mark.parametrize(
    ("option", "values", "prepared"),
    [
        ("abstraction", (1, 0), 1),
        ("likeness", (0, 1), 1),
        ("seed", (1, 2), 1),
        ("strength", (0, 1), 1),
        ("brush", (3, 2), 4),
    ],
)
def test_a_varied_option_repeats_only_the_work_that_it_changes(cli, seen, option, values, prepared):
    sample_photo((56, 56), "astronaut").save(photo := "sitter.png")
    varied = ["--vary", f"{option}={values[0]},{values[1]}"]
    assert cli("compare", photo, "mine/a.png", "--size", 64, "--brush", 2, *varied).code == 0
    assert (seen.looks, len(seen.prepared)) == (1, prepared)
    assert seen.labels[3].startswith(f"meta --{option} {values[1]}")
    assert seen.labels[3].endswith(" s") == (prepared > 1)
    alone = impasto.paint(photo, "mine/a.png", **{"size": 64, "brush": 2, option: values[1]})
    assert gap(seen.pictures[3], alone) == 0 < gap(seen.pictures[2], alone)


def test_options_of_patches_go_to_the_methods_that_have_them(cli, photo):
    given = {"abstraction": "1", "steps": "3"}
    chosen = compare.variants([], None, given)
    assert [options["abstraction"] for _, options in chosen] == [1, 1, 0.5, 0.5, 0.5]
    chosen = compare.variants(["gatys"], "preset=default,paper", given)
    assert [options["abstraction"] for _, options in chosen] == [1, 0.5]
    assert compare.variants(["swap"], None, given | {"patches": True})[0][1]["abstraction"] == 1
    for without in (["-m", "adain,swap"], ["--no-patches"]):
        outcome = cli("compare", photo, CAFE, *without, "--likeness", 1)
        assert outcome.refused("--likeness", "without --patches")


@pytest.mark.parametrize(
    ("arguments", "labels"),
    [
        (["-m", "meta,swap"], ["meta", "swap"]),
        (
            ["-m", "swap", "--vary", "patch-size=1,5"],
            ["swap --patch-size 1", "swap --patch-size 5"],
        ),
    ],
)
def test_methods_and_settings_are_timed(cli, photo, seen, arguments, labels):
    quick = ["--size", 48, "--steps", 1, *QUICK]
    assert cli("compare", photo, "mine/a.png", *quick, *arguments).out == "photo-a-compare.png\n"
    assert [label.split(",")[0] for label in seen.labels] == ["photo", "a", *labels]
    assert seen.labels[2].endswith(" s")
    assert gap(*seen.pictures[2:]) > 1


def test_several_styles_and_methods_make_a_row_for_each_style(cli, photo, seen):
    assert cli("compare", photo, "mine", "--size", 61, "-m", "meta,adain", *QUICK).code == 0
    labels = [label.split(",")[0] for label in seen.labels]
    assert (labels, seen.columns) == (["photo", "a", "meta", "adain", "", "b", "meta", "adain"], 4)
    assert gap(seen.pictures[7], impasto.paint(photo, "mine/b.png", method="adain", brush=6)) == 0


def test_a_style_file_stands_among_paintings(cli, photo, seen, style_file):
    assert cli("compare", photo, "mine/a.png", style_file, "--size", 61, *QUICK).code == 0
    assert gap(seen.pictures[2], impasto.paint(photo, style_file, brush=6)) == 0


@pytest.mark.parametrize(("size", "columns"), [((384, 256), 5), ((288, 384), 8), ((384, 96), 3)])
def test_columns_suit_the_photo(size, columns):
    assert columns_for(22, Image.new("RGB", size)) == columns


@pytest.mark.parametrize(
    ("label", "drawn"), [("two\nlines", "two\\nlines"), ("\udcff", "\\udcff"), ("Dürer", "Durer")]
)
def test_a_label_is_one_legible_line(label, drawn):
    first, second = (draw_sheet([(text, small(CAFE))] * 2, 1) for text in (label, drawn))
    assert gap(first, second) == 0


def test_compare_does_not_replace_a_file_that_it_varies(cli, photo):
    shutil.copy(photo, "init.png")
    varied = ["-m", "gatys", "--vary", "init=photo,init.png"]
    assert cli("compare", photo, CHURCH, *varied, "-o", "init.png").refused("init.png", "input")


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_compare_reads_a_style_once(cli, photo):
    source, sink = os.pipe()
    os.write(sink, photo.read_bytes())
    os.close(sink)
    assert cli("compare", photo, f"/dev/fd/{source}", "-m", "meta", "--size", 48, *QUICK).code == 0
    os.close(source)

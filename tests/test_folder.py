import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import torch
from distributed import Client
from PIL import Image
from support import TINY_CAFE, TINY_CHURCH, gap, sample_photo, wait_until

import impasto
from impasto.files import exclusive
from impasto.jobs import batch, cluster, ledger
from impasto.media.pictures.read import read_picture
from impasto.methods import meta
from impasto.ops.colour import Palette

NAMES = ["a.jpg", "a.png", "deep/er/É.PNG"]
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def folder(tmp_path):
    for name in NAMES:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        sample_photo().save(tmp_path / "in" / name)
    (tmp_path / "in/notes.txt").write_text("passed over")
    (tmp_path / "in/._a.jpg").write_text("passed over")
    return tmp_path / "in"


def results(folder):
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in found if not name.startswith(".impasto/"))


def test_mirrors_encodes_once_and_skips_what_is_done(cli, folder, monkeypatch):
    calls, generate = [], meta.generate
    monkeypatch.setattr(
        meta, "generate", lambda *arguments: calls.append(1) or generate(*arguments)
    )
    assert "3 painted, 0 already done" in cli("paint", folder, TINY_CHURCH, "-o", "in/out").out
    assert "0 painted, 3 already done" in cli("paint", folder, TINY_CHURCH, "-o", "in/out").out
    assert (results(folder / "out"), len(calls)) == (NAMES, 1)
    assert gap(folder / "out/a.png", impasto.paint(folder / "a.png", TINY_CHURCH)) == 0
    assert "3 painted" in cli("paint", folder, TINY_CHURCH, "--no-patches", "-o", "in/other").out


def test_a_bad_picture_is_named_and_the_rest_go_on(cli, folder, style_file, tmp_path):
    (folder / "0bad.jpg").write_text("no")
    assert cli("paint", folder, style_file, "-o", "out").refused("0bad.jpg")
    assert results(tmp_path / "out") == NAMES


@pytest.mark.parametrize("change", ["style", "setting", "source", "result"])
def test_a_result_made_another_way_is_a_conflict(cli, folder, tmp_path, change):
    style = tmp_path / "style.png"
    command = ["paint", folder, style.name, "--no-patches", "-o", "out"]
    style.write_bytes(TINY_CHURCH.read_bytes())
    assert cli(*command).code == 0
    if change == "style":
        style.write_bytes(TINY_CAFE.read_bytes())
    elif change == "setting":
        command += ["--strength", 0.5]
    else:
        sample_photo(name="rocket").save(
            (folder if change == "source" else tmp_path / "out") / "a.png"
        )
    before = (tmp_path / "out/a.png").read_bytes()
    outcome = cli(*command)
    assert outcome.code == 1 and "out/a.png" in outcome.err and "--overwrite" in outcome.err
    assert (tmp_path / "out/a.png").read_bytes() == before
    assert cli(*command, "--overwrite").code == 0
    assert (tmp_path / "out/a.png").read_bytes() != before


def test_inputs_survive_even_overwrite(cli, folder, style_file):
    assert cli("paint", folder, style_file, "-o", folder, "--overwrite").refused(
        "other than the input"
    )
    (folder / "in").mkdir()
    sample_photo(name="rocket").save(folder / "in/a.png")
    assert cli("paint", folder, style_file, "-o", ".", "--overwrite").refused("in/a.png", "input")
    assert gap(folder / "a.png", sample_photo()) == 0


def start(stack, *words, stderr=subprocess.DEVNULL):
    command = [sys.executable, "-m", *map(str, words)]
    process = stack.enter_context(subprocess.Popen(command, stderr=stderr, text=True))
    stack.callback(process.kill)
    return process


def start_scheduler(stack, folder):
    described = folder / "scheduler.json"
    process = start(stack, "dask", "scheduler", *LOCAL, "--port", 0, "--scheduler-file", described)
    wait_until(lambda: described.exists() and described.read_text().endswith("}"))
    return process, json.loads(described.read_text())["address"]


def test_a_cluster_loses_nothing_when_a_worker_is_killed(cli, tmp_path, style_file):
    (tmp_path / "in").mkdir()
    for index in range(12):
        sample_photo((300 + index, 240)).save(tmp_path / f"in/{index:02}.jpg")
    (tmp_path / "in/bad.png").write_text("no")
    with ExitStack() as stack:
        _, address = start_scheduler(stack, tmp_path)
        workers = [
            start(stack, "dask", "worker", address, *LOCAL, "--nthreads", 1, "--no-nanny")
            for _ in range(2)
        ]
        with Client(address) as client:
            client.wait_for_workers(2, 60)

        def kill_one():
            wait_until(lambda: list(tmp_path.glob("out/*.jpg")))
            workers[0].kill()
            return len(list(tmp_path.glob("out/*.jpg")))

        done_by_then = stack.enter_context(ThreadPoolExecutor()).submit(kill_one)
        outcome = cli("paint", "in", style_file, "-o", "out", "--cluster", address)
        assert done_by_then.result() < 12
        assert outcome.code == 1 and "bad.png" in outcome.err
    assert cli("paint", "in", style_file, "-o", "local").code == 1
    assert results(tmp_path / "out") == results(tmp_path / "local")
    assert (
        max(
            gap(tmp_path / "out" / name, tmp_path / "local" / name)
            for name in results(tmp_path / "out")
        )
        < 1
    )


def test_originals_in_the_output_folder_survive_overwrite(cli, folder, style_file):
    (folder / "best").mkdir()
    sample_photo(name="rocket").save(folder / "best/a.png")
    assert cli("paint", folder, style_file, "-o", "in/best", "--overwrite").refused(
        "best/a.png", "input"
    )
    assert gap(folder / "best/a.png", sample_photo(name="rocket")) == 0


def test_no_link_leads_an_overwrite_out_of_the_folder(cli, folder, style_file, tmp_path):
    for name in ("out", "far/er"):
        (tmp_path / name).mkdir(parents=True)
    outside = [tmp_path / "far/a.png", tmp_path / "far/er/É.PNG"]
    for path in outside:
        path.write_text("mine")
    (tmp_path / "out/a.png").symlink_to(outside[0])
    (tmp_path / "out/deep").symlink_to(tmp_path / "far")
    assert cli("paint", folder, style_file, "-o", "out", "--overwrite").refused("É.PNG", "link")
    assert [path.read_text() for path in outside] == ["mine", "mine"]
    assert Image.open(tmp_path / "out/a.png").size == (61, 43)


def test_originals_beside_results_are_still_painted(cli, folder, style_file, tmp_path):
    (folder / "b").mkdir()
    sample_photo().save(folder / "b/original.png")
    assert cli("paint", "in/deep", "typo.jpg", "-o", "in/b").refused("typo.jpg")
    assert os.listdir(folder / "b") == ["original.png"]
    assert cli("paint", "in/deep", style_file, "-o", "in/b").code == 0
    assert cli("paint", "in", style_file, "-o", "out").code == 0
    assert results(tmp_path / "out") == sorted([*NAMES, "b/original.png"])


def test_folders_that_differ_after_a_dot_get_their_own_default(cli, folder, style_file):
    for name in ("trip.2023", "trip.2024"):
        shutil.copytree(folder / "deep", name)
        assert cli("paint", name, style_file).out.startswith(f"{name}-church: 1 painted")


def test_a_second_job_on_one_output_is_refused(cli, folder, style_file, tmp_path):
    with exclusive(tmp_path / "out", tmp_path / "out/.impasto/lock"):
        assert cli("paint", folder, style_file, "-o", "out").refused("another run")
    assert results(tmp_path / "out") == []


def test_a_new_release_trusts_results_until_told_to_overwrite(cli, folder, style_file, monkeypatch):
    command = ["paint", folder, style_file, "-o", "out"]
    assert "3 painted" in cli(*command).out
    monkeypatch.setattr(ledger, "__version__", "9.0.0")
    assert "3 already done" in cli(*command).out
    assert "3 painted" in cli(*command, "--overwrite").out
    assert "3 already done" in cli(*command, "--overwrite").out


def test_running_out_of_memory_costs_only_that_picture(cli, folder, style_file, monkeypatch):
    sample_photo((70, 50)).save(folder / "0huge.png")
    measure = Palette.sampled

    def greedy(picture):
        torch.empty(1 << 60 if picture.shape[3] == 70 else 0, dtype=torch.uint8)
        return measure(picture)

    monkeypatch.setattr(Palette, "sampled", greedy)
    outcome = cli("paint", folder, style_file, "-o", "out")
    assert outcome.refused("0huge.png", "out of memory") and "3 painted" in outcome.out


def test_nothing_sent_to_workers_is_bound_to_one_system(cli, folder, style_file, monkeypatch):
    sent = []

    def instead(address, order, work, on_progress):
        sent.append(pickle.dumps((order, order.inputs(), list(work))))
        return []

    monkeypatch.setattr(cluster, "paint_on_cluster", instead)
    cli("paint", folder, style_file, "--mask", folder / "a.png", "--cluster", "unused")
    assert b"a.jpg" in sent[0] and b"pathlib" not in sent[0]


@pytest.mark.parametrize("name", ["moving.gif", "moving.webp", "moving.png"])
def test_an_animation_in_a_folder_keeps_its_frames(cli, folder, style_file, tmp_path, name):
    first, *rest = (sample_photo(name=photo) for photo in ("coffee", "rocket", "chelsea"))
    first.save(folder / name, save_all=True, append_images=rest, duration=100)
    assert cli("paint", folder, style_file, "-o", "out").code == 0
    assert Image.open(tmp_path / "out" / name).n_frames == 3


def test_a_failed_overwrite_leaves_the_old_results_done(cli, folder, style_file, monkeypatch):
    command, replace = ["paint", folder, style_file, "-o", "out"], os.replace
    assert "3 painted" in cli(*command).out

    def full_disk(draft, target):
        if target.suffix != ".json":
            raise OSError(28, "No space left on device")
        replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full_disk)
        for strength in (0.5, 0.6):
            assert "3 failed" in cli(*command, "--strength", strength, "--overwrite").out
    assert "0 painted, 3 already done, 0 failed" in cli(*command).out
    assert "3 painted" in cli(*command, "--strength", 0.5, "--overwrite").out
    assert "3 failed" in cli(*command).out


def test_ctrl_c_keeps_the_picture_that_was_finished(cli, folder, style_file, monkeypatch, tmp_path):
    paint = batch._paint

    def interrupted(pipeline, spec, item, source):
        if item.name == NAMES[2]:
            raise KeyboardInterrupt
        return paint(pipeline, spec, item, source)

    monkeypatch.setattr(batch, "_paint", interrupted)
    assert cli("paint", folder, style_file, "-o", "out").code == 130
    assert results(tmp_path / "out") == NAMES[:2]


def test_every_kind_of_file_is_painted_or_counted(cli, folder, style_file, tmp_path):
    for name in ("@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg", "#recycle/b.jpg", "$RECYCLE.BIN/c.jpg"):
        (folder / name).parent.mkdir(parents=True)
        sample_photo().save(folder / name)
    pillow_heif.from_pillow(sample_photo()).save(folder / "DSC1.HIF")
    (folder / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(np.asarray(sample_photo((20, 10)))))
    sample_photo((30, 10)).save(folder / "a.jxl.png")
    (folder / "DSC1.ARW").write_bytes(b"II*\0")
    outcome = cli("paint", folder, style_file, "-o", "out")
    assert outcome.out == "out: 6 painted, 0 already done, 0 failed, 2 passed over\n"
    assert outcome.code == 0 and "camera raw" in outcome.err and "DSC1.ARW" in outcome.err
    added = {"DSC1.HIF": (43, 61), "a.jxl.png": (10, 30), "a.jxl.png.png": (10, 20)}
    assert results(tmp_path / "out") == sorted([*NAMES, *added])
    assert {name: read_picture(tmp_path / "out" / name).size for name in added} == added
    tally = impasto.paint_folder(folder, style_file, "out")
    assert (tally.skipped, tally.passed_over) == (6, [folder / "DSC1.ARW", folder / "notes.txt"])


def test_a_killed_scheduler_is_one_line(folder, style_file, tmp_path):
    with ExitStack() as stack:
        scheduler, address = start_scheduler(stack, tmp_path)
        words = ["paint", folder, style_file, "-o", tmp_path / "out", "--cluster", address]
        job = start(stack, "impasto", *words, stderr=subprocess.PIPE)
        with Client(address) as client:
            wait_until(
                lambda: (
                    client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) == 3
                )
            )
        scheduler.kill()
        assert job.wait(60) == 1
        message = (
            f"impasto: the cluster at {address} failed: its scheduler is gone; run again to go on"
        )
        assert [line for line in job.stderr if "Waiting" not in line] == [message + "\n"]

import json
import os
import pickle
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
import torch
from distributed import Client
from PIL import Image
from support import CAFE, CHURCH, gap, sample_photo, wait_until

import impasto
from impasto.files import exclusive
from impasto.jobs import cluster, ledger
from impasto.methods import meta
from impasto.runtime.statistics import Statistics

NAMES = ["a.jpg", "a.png", "deep/er/É.PNG"]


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
    assert "3 painted, 0 already done" in cli("paint", folder, CHURCH, "-o", "in/out").out
    assert "0 painted, 3 already done" in cli("paint", folder, CHURCH, "-o", "in/out").out
    assert (results(folder / "out"), len(calls)) == (NAMES, 1)
    assert gap(folder / "out/a.png", impasto.paint(folder / "a.png", CHURCH)) == 0
    assert "3 painted" in cli("paint", folder, CHURCH, "-o", "in/other").out


def test_a_bad_picture_is_named_and_the_rest_go_on(cli, folder, style_file, tmp_path):
    (folder / "0bad.jpg").write_text("no")
    assert cli("paint", folder, style_file, "-o", "out").refused("0bad.jpg")
    assert results(tmp_path / "out") == NAMES


@pytest.mark.parametrize("change", ["style", "setting", "source", "result"])
def test_a_result_made_another_way_is_a_conflict(cli, folder, tmp_path, change):
    style, command = tmp_path / "style.jpg", ["paint", folder, "style.jpg", "-o", "out"]
    style.write_bytes(CHURCH.read_bytes())
    assert cli(*command).code == 0
    if change == "style":
        style.write_bytes(CAFE.read_bytes())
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


def test_a_cluster_loses_nothing_when_a_worker_is_killed(cli, tmp_path, style_file):
    (tmp_path / "in").mkdir()
    for index in range(16):
        sample_photo((500 + index, 400)).save(tmp_path / f"in/{index:02}.jpg")
    (tmp_path / "in/bad.png").write_text("no")
    with ExitStack() as stack:

        def start(*words, stderr=subprocess.DEVNULL):
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", *map(str, words)], stderr=stderr, text=True)
            )
            stack.callback(process.kill)
            return process

        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        described = tmp_path / "scheduler.json"
        start("dask", "scheduler", *local, "--port", 0, "--scheduler-file", described)
        wait_until(lambda: described.exists() and described.read_text().endswith("}"))
        address = json.loads(described.read_text())["address"]
        workers = [
            start("dask", "worker", address, *local, "--nthreads", 1, "--no-nanny")
            for _ in range(2)
        ]
        with Client(address) as client:
            client.wait_for_workers(2, 60)
        job = start(
            "impasto",
            "paint",
            "in",
            style_file,
            "-o",
            "out",
            "--cluster",
            address,
            stderr=subprocess.PIPE,
        )
        wait_until(lambda: list(tmp_path.glob("out/*.jpg")))
        workers[0].kill()
        assert len(list(tmp_path.glob("out/*.jpg"))) < 16
        assert job.wait(120) == 1
        assert "bad.png" in job.stderr.read()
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
    measure = Statistics.measure_palette

    def greedy(self, picture):
        torch.empty(1 << 60 if picture.shape[3] == 70 else 0, dtype=torch.uint8)
        return measure(self, picture)

    monkeypatch.setattr(Statistics, "measure_palette", greedy)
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

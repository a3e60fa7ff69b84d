import json
import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client
from support import CAFE, CHURCH, gap, sample_photo, wait_until

import impasto
from impasto.methods import meta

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

"""The one way to write, against a full disk, a kill and a rival."""

import errno
import os
import resource
import stat
import subprocess
import sys
from itertools import count, repeat
from pathlib import Path

import pytest
from support import sample_photo

from impasto.errors import OutputError
from impasto.files import Inputs, Output

PRELUDE = "import os, sys; from pathlib import Path; from impasto.files import Output\n"
# Stops with its draft written, until it is killed or hears a line.
PAUSED = """
os.fsync = lambda _: (print(flush=True), sys.stdin.readline())
Output(Path("a.txt")).write(b"new")
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(program, *arguments):
    command = [sys.executable, "-c", PRELUDE + program, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("suffix", ["jpg", "bmp", "png", "tif", "webp", "gif", "mp4", "mkv"])
@pytest.mark.parametrize("share", [0.3, 0.999])
def test_a_full_disk_keeps_the_old_result(cli, style_file, suffix, share):
    frames = [sample_photo((200, 150), "rocket")] if suffix in ("gif", "mp4", "mkv") else []
    sample_photo((200, 150)).save("photo.png", append_images=frames, duration=100)
    command = ["paint", "photo.png", style_file, "-o", f"out.{suffix}"]
    assert cli(*command).code == 0
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(
        resource.RLIMIT_FSIZE, (int(share * len(before[f"out.{suffix}"])), limits[1])
    )
    try:
        outcome = cli(*command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcome.refused(f"out.{suffix}", "too large")
    assert contents() == before


def test_a_kill_keeps_the_old_file_private_and_the_next_run_tidies_up():
    Path("a.txt").write_bytes(b"old")
    os.chmod("a.txt", 0o600)
    with start(PAUSED) as process:
        process.stdout.readline()
        process.kill()
    assert [stat.S_IMODE(path.stat().st_mode) for path in Path().iterdir()] == [0o600] * 2
    Output(Path("other.txt")).check()
    assert contents() == {"a.txt": b"old"}


def test_tidying_up_spares_a_rivals_draft():
    with start(PAUSED) as process:
        process.stdout.readline()
        Output(Path("other.txt")).check()
        process.communicate(b"\n")
    assert contents() == {"a.txt": b"new"}


def test_rivals_for_a_default_name_each_get_their_own():
    program = """
print(flush=True); sys.stdin.read()
for n in range(25): Output(Path("a.txt"), if_taken="number").write(f"{sys.argv[1]}{n}".encode())
"""
    with start(program, "x") as first, start(program, "y") as second:
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.close()
    assert set(contents().values()) == {f"{who}{n}".encode() for who in "xy" for n in range(25)}


def test_a_name_taken_after_the_check_can_be_refused():
    output = Output(Path("a.txt"), if_taken="refuse").check()
    Path("a.txt").write_bytes(b"theirs")
    with pytest.raises(OutputError, match="exists"):
        output.write(b"mine")
    assert contents() == {"a.txt": b"theirs"}


def test_permissions_are_the_old_files_or_the_usual_ones():
    Path("usual").touch()
    Output(Path("a.txt")).write(b"")
    assert os.stat("a.txt").st_mode == os.stat("usual").st_mode
    os.chmod("a.txt", 0o640)
    Output(Path("a.txt")).write(b"")
    assert stat.S_IMODE(os.stat("a.txt").st_mode) == 0o640


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_under_any_name(link):
    Path("input").write_bytes(b"old")
    link("input", "twin")
    with pytest.raises(OutputError, match="also an input"):
        Output(Path("twin"), Inputs(["input"])).write(b"new")


def test_an_unwritable_folder_is_tried_once(monkeypatch):
    """On Windows, `tempfile` takes this error for a taken name and tries two billion others."""
    tries, real = [], os.open

    def refuse(name, flags, *mode):
        if flags & (os.O_WRONLY | os.O_RDWR):
            tries.append(name)
            raise PermissionError(13, "Permission denied")
        return real(name, flags, *mode)

    monkeypatch.setattr(os, "open", refuse)
    with pytest.raises(OutputError, match="Permission denied"):
        Output(Path("a.txt")).check()
    assert len(tries) == 1


@pytest.mark.parametrize("numbers", [lambda: count(1), lambda: repeat(0), lambda: repeat(7)])
def test_inputs_are_known_whatever_a_share_says_of_inodes(monkeypatch, numbers):
    Path("a.jpg").write_bytes(b"the original")
    Path("b.jpg").write_bytes(b"old")
    Path("link.jpg").symlink_to("a.jpg")
    real, inodes = os.stat, numbers()

    def on_a_share(*arguments, **named):
        mode, _, *rest = real(*arguments, **named)
        return os.stat_result((mode, next(inodes), *rest))

    monkeypatch.setattr(os, "stat", on_a_share)
    inputs = Inputs(["a.jpg"])
    for name in ("a.jpg", "link.jpg", f"../{Path.cwd().name}/a.jpg"):
        with pytest.raises(OutputError, match="also an input"):
            Output(Path(name), inputs).write(b"new")
    Output(Path("b.jpg"), inputs).write(b"new")
    assert contents() == {"a.jpg": b"the original", "link.jpg": b"the original", "b.jpg": b"new"}


def test_a_share_that_refuses_chmod_still_gets_the_file(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    Path("a.txt").write_bytes(b"old")
    monkeypatch.setattr(os, "chmod", refuse)
    Output(Path("a.txt")).write(b"new")
    assert contents() == {"a.txt": b"new"}

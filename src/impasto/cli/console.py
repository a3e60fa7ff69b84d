"""Messages and progress on stderr."""

import logging
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import click

from impasto.progress import OnProgress, Progress

_LOG_SECONDS = 10


def say(message: str) -> None:
    """One line, even if a file's name holds line breaks or terminal codes."""
    print(re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda m: repr(m[0])[1:-1], message), file=sys.stderr)


def say_path(path: Path) -> None:
    click.echo(click.format_filename(path))


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"impasto: {record.getMessage()}")


class _Estimate:
    """Time left in the current stage, from its pace since this process joined it."""

    def __init__(self) -> None:
        self._stage, self._since, self._done = "", 0.0, 0.0

    def __call__(self, progress: Progress) -> str:
        now = time.monotonic()
        if progress.stage != self._stage or progress.done < self._done:
            self._stage, self._since, self._done = progress.stage, now, progress.done
        if progress.done == self._done:
            return progress.note
        left = (now - self._since) * (progress.total - progress.done) / (progress.done - self._done)
        return f"{timedelta(seconds=round(left))} left  {progress.note}".rstrip()


@contextmanager
def show_progress() -> Iterator[OnProgress]:
    """A bar on a terminal; elsewhere a line now and then, so quick work stays silent."""
    estimate = _Estimate()
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(progress: Progress) -> None:
            nonlocal last
            note = estimate(progress)
            if time.monotonic() - last > _LOG_SECONDS:
                last = time.monotonic()
                say(f"{progress.stage}: {progress.done / progress.total:.0%}  {note}")

        yield log
        return

    from rich import progress as rich
    from rich.console import Console

    stage, note = (
        rich.TextColumn(f"{{task.{field}}}", markup=False)
        for field in ("description", "fields[note]")
    )
    columns = stage, rich.BarColumn(24), rich.TaskProgressColumn(), note
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", visible=False, note="")
        yield lambda p: bar.update(
            task,
            description=p.stage,
            completed=p.done,
            total=p.total,
            visible=True,
            note=estimate(p),
        )

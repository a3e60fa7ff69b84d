"""Bounded queues of work, and long jobs that can be watched and cancelled."""

import asyncio
import logging
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace

from impasto.progress import OnProgress, Progress


class BusyError(Exception):
    """The queue is full."""


class CancelledError(Exception):
    """Raised inside a job that the user has cancelled."""


class Lane:
    """One thread, and a limit on how much may wait for it."""

    def __init__(self, limit: int) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._places = threading.Semaphore(limit)

    def submit[T](self, work: Callable[[], T]) -> Future[T]:
        if not self._places.acquire(blocking=False):
            raise BusyError
        future = self._thread.submit(work)
        future.add_done_callback(lambda _: self._places.release())
        return future


@dataclass(frozen=True)
class File:
    data: bytes
    media_type: str
    facts: dict[str, object] = field(default_factory=dict)
    """What the page says beside it."""


class _Notices(logging.Handler):
    """Hears what the library says in the thread that made it."""

    def __init__(self, heard: list[str]) -> None:
        super().__init__(logging.WARNING)
        self._heard, self._thread = heard, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread and record.getMessage() not in self._heard:
            self._heard.append(record.getMessage())


class Job:
    def __init__(self, lane: Lane, work: Callable[[OnProgress], File]) -> None:
        self.progress = Progress("Waiting", 0, 1)
        """Of the whole job, from 0 to 1. It never falls."""
        self.notices: list[str] = []
        self._cancelled = False
        self.future = lane.submit(lambda: self._run(work))

    def _run(self, work: Callable[[OnProgress], File]) -> File:
        logger = logging.getLogger("impasto")
        logger.addHandler(notices := _Notices(self.notices))
        try:
            return work(self._report)
        except Exception as error:
            # A failed job's frames would keep its tensors until the collector finds the cycle.
            for each in filter(None, (error, error.__cause__)):
                traceback.clear_frames(each.__traceback__)
            raise
        finally:
            logger.removeHandler(notices)
            self.progress = replace(self.progress, preview=None)  # It holds the whole photo.

    def _report(self, progress: Progress) -> None:
        if self._cancelled:
            raise CancelledError
        share = max(self.progress.done, progress.done / progress.total)
        self.progress = replace(progress, done=share, total=1)

    async def ends_within(self, seconds: float) -> bool:
        await asyncio.to_thread(wait, [self.future], seconds)
        return self.future.done()

    def outcome(self) -> File | None:
        """The result, None until there is one, or the job's own error raised again."""
        return self.future.result() if self.future.done() else None

    def cancel(self) -> None:
        self._cancelled = True
        self.future.cancel()


def within(on_progress: OnProgress, span: Callable[[str], tuple[float, float]]) -> OnProgress:
    """Reports each stage as its `span` of a whole that runs from 0 to 1."""

    def report(progress: Progress) -> None:
        low, high = span(progress.stage)
        done = low + (high - low) * progress.done / progress.total
        on_progress(replace(progress, done=done, total=1))

    return report

"""Bounded queues of work, and long jobs that can be watched and cancelled."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TypeVar

from impasto.progress import Progress

T = TypeVar("T")


class BusyError(Exception):
    """The queue is full."""


class CancelledError(Exception):
    """Raised inside a job that the user has cancelled."""


class Lane:
    """One thread, and a limit on how much may wait for it."""

    def __init__(self, limit: int) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._places = threading.Semaphore(limit)

    def submit(self, work: Callable[[], T]) -> "Future[T]":
        if not self._places.acquire(blocking=False):
            raise BusyError
        future = self._thread.submit(work)
        future.add_done_callback(lambda _: self._places.release())
        return future


@dataclass(frozen=True)
class File:
    data: bytes
    media_type: str


class Job:
    def __init__(self, lane: Lane, work: Callable[["Job"], File]) -> None:
        self.progress = Progress("Waiting", 0, 1)
        self._cancelled = False
        self.future = lane.submit(lambda: work(self))

    def report(self, progress: Progress) -> None:
        if self._cancelled:
            raise CancelledError
        self.progress = progress

    async def ends_within(self, seconds: float) -> bool:
        await asyncio.to_thread(wait, [self.future], seconds)
        return self.future.done()

    def outcome(self) -> File | None:
        """The result, None until there is one, or the job's own error raised again."""
        return self.future.result() if self.future.done() else None

    def cancel(self) -> None:
        self._cancelled = True
        self.future.cancel()

"""Working ahead in a second thread, so that keyframes are painted while frames are drawn."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from threading import Event

Checkpoint = Callable[[], None]
"""Raises if the work is no longer wanted."""


def ahead[T](work: Callable[[Checkpoint], Generator[T]], count: int, lead: int) -> Generator[T]:
    """The first `count` items of `work`, of which up to `lead` are made before their turn."""
    stopped = Event()

    def checkpoint() -> None:
        if stopped.is_set():
            raise CancelledError

    def following(items: Iterator[T]) -> T:
        checkpoint()
        return next(items)

    with closing(work(checkpoint)) as items, ThreadPoolExecutor(1) as pool:
        try:
            coming = deque(pool.submit(following, items) for _ in range(min(lead, count)))
            for number in range(count):
                if number + lead < count:
                    coming.append(pool.submit(following, items))
                yield coming.popleft().result()
        finally:
            stopped.set()

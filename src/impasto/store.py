"""Remembering a bounded number of things, for any number of threads."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary


class Store[T]:
    """Forgets the least recently used item when it is full."""

    def __init__(self, limit: int, on_forget: Callable[[T], None] = lambda _: None) -> None:
        self._limit, self._on_forget = limit, on_forget
        self._items: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = threading.Lock()
        self._makers: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()

    def __setitem__(self, name: Hashable, item: T) -> None:
        with self._lock:
            self._items[name] = item
            self._items.move_to_end(name)
            if len(self._items) > self._limit:
                self._on_forget(self._items.popitem(last=False)[1])

    def __reduce__(self) -> tuple[object, ...]:
        """A copy for another process starts empty."""
        return Store, (self._limit,)

    def get(self, name: Hashable) -> T | None:
        with self._lock:
            if name in self._items:
                self._items.move_to_end(name)
            return self._items.get(name)

    def made(self, name: Hashable, make: Callable[[], T]) -> T:
        """Made once: a second thread that wants it waits for the first."""
        with self._lock:
            making = self._makers.setdefault(name, threading.Lock())
        with making:
            if (item := self.get(name)) is None:
                self[name] = item = make()
            return item

    def forget(self, name: Hashable) -> None:
        with self._lock:
            if name in self._items:
                self._on_forget(self._items.pop(name))

    def clear(self) -> None:
        with self._lock:
            while self._items:
                self._on_forget(self._items.popitem()[1])

"""What the studio remembers between requests, by unguessable names and in bounded number."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class GoneError(Exception):
    """Nothing has that name, or it has been forgotten."""


class Store(Generic[T]):
    """Forgets the least recently used item when it is full."""

    def __init__(self, limit: int, on_forget: Callable[[T], None] = lambda _: None) -> None:
        self._limit, self._on_forget = limit, on_forget
        self._items: OrderedDict[str, T] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, item: T, name: str = "") -> str:
        name = name or secrets.token_urlsafe(12)
        with self._lock:
            self._items[name] = item
            if len(self._items) > self._limit:
                self._on_forget(self._items.popitem(last=False)[1])
        return name

    def __getitem__(self, name: str) -> T:
        with self._lock:
            if name not in self._items:
                raise GoneError
            self._items.move_to_end(name)
            return self._items[name]

    def forget(self, name: str) -> None:
        with self._lock:
            if name in self._items:
                self._on_forget(self._items.pop(name))

    def clear(self) -> None:
        with self._lock:
            while self._items:
                self._on_forget(self._items.popitem()[1])

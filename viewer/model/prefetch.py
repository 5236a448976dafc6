"""A thread that loads what will be wanted next into a cache of bounded size."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Signal

from ...core.errors import InputError
from ...core.runtime.system import work_in_background

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Prefetcher(QObject, Generic[Key, Value]):
    loaded = Signal(object)
    crashed = Signal(object)

    def __init__(
        self,
        load: Callable[[Key], Iterable[tuple[Key, Value]]],
        weigh: Callable[[Value], int],
        budget: int,
        rest: Callable[[], object] = lambda: None,
        end: Callable[[], object] = lambda: None,
    ) -> None:
        """`load` yields the value for its key, and any others that come cheaply with it. `budget` is in bytes.

        `rest` is called on the loading thread whenever nothing more is wanted, and `end` when that thread stops.
        """
        super().__init__()
        self._load, self._weigh, self.budget, self._rest, self._end = load, weigh, budget, rest, end
        self._cache: OrderedDict[Key, tuple[Value | InputError, int]] = OrderedDict()
        self._bytes = 0
        self._wanted: list[Key] = []
        self._stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="prefetch", daemon=True)
        self.crashed.connect(self._raise)
        self._thread.start()

    def _raise(self, error: Exception) -> None:
        raise error

    def want(self, keys: Sequence[Key]) -> None:
        """The most urgent first. Replaces earlier wishes."""
        with self._changed:
            for key in reversed(keys):
                if key in self._cache:
                    self._cache.move_to_end(key)
            self._wanted = [key for key in keys if key not in self._cache]
            if self._wanted:
                self._changed.notify_all()

    def get(self, key: Key) -> Value | InputError | None:
        entry = self._cache.get(key)
        return entry[0] if entry else None

    def wait_for(self, key: Key, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: key in self._cache, seconds)

    def stop(self, *, wait: bool = False) -> None:
        with self._changed:
            self._stopped = True
            self._cache.clear()
            self._changed.notify_all()
        if wait:
            self._thread.join()

    def _run(self) -> None:
        work_in_background()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._wanted or self._stopped)
                if self._stopped:
                    break
                key = self._wanted.pop(0)
                if key in self._cache:
                    continue
            try:
                for each, value in self._load(key):
                    self._keep(each, value, self._weigh(value))
            except InputError as error:
                self._keep(key, error.with_traceback(None), 0)
            except Exception as error:
                self._keep(key, InputError(f"unexpected error: {error!r}"), 0)
                self.crashed.emit(error)
            if not self._wanted:
                self._rest()
        self._end()

    def _keep(self, key: Key, value: Value | InputError, size: int) -> None:
        with self._changed:
            if self._stopped:
                return
            self._bytes += size - self._cache.pop(key, (None, 0))[1]
            self._cache[key] = value, size
            while self._bytes > self.budget and len(self._cache) > 2:
                self._bytes -= self._cache.popitem(last=False)[1][1]
            self._changed.notify_all()
        self.loaded.emit(key)

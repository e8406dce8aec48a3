"""The one bound on what a process keeps in memory for its models, however many they are."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Generic, ParamSpec, TypeVar

DEFAULT_BOUND = 256_000_000  # bytes
_BOOKKEEPING = 400  # bytes for each entry

Value = TypeVar("Value")
Given = ParamSpec("Given")
_Entry = tuple["weakref.ref[Cache[Any]]", Hashable]


class _Budget:
    """The sizes of every cache's entries. It holds no value, so those go when their cache does."""

    def __init__(self) -> None:
        self.bound = DEFAULT_BOUND
        self.used = 0
        self._sizes: OrderedDict[_Entry, int] = OrderedDict()  # the longest unused first
        self._lock = threading.Lock()

    def touch(self, entry: _Entry) -> None:
        with self._lock:
            if entry in self._sizes:
                self._sizes.move_to_end(entry)

    def charge(self, entry: _Entry, size: int) -> list[_Entry]:
        """Returns the entries that must go. The new one stays, even if it is too large."""
        evicted = []
        with self._lock:
            self.used += size - self._sizes.pop(entry, 0)
            while self.used > self.bound and self._sizes:
                oldest, freed = self._sizes.popitem(last=False)
                self.used -= freed
                evicted.append(oldest)
            self._sizes[entry] = size
        return evicted


_budget = _Budget()


def bound() -> int:
    return _budget.bound


def set_bound(size: int) -> None:
    _budget.bound = size


class Cache(Generic[Value]):
    """A value may go at any time, to make room for one of any other cache. Threads may share it."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Value] = {}
        self._owner = weakref.ref(self)

    def get(self, key: Hashable) -> Value | None:
        value = self._values.get(key)
        if value is not None:
            _budget.touch((self._owner, key))
        return value

    def put(self, key: Hashable, value: Value, size: int) -> None:
        """`size` is an estimate in bytes, with the key if that is large."""
        self._values[key] = value
        for owner, evicted in _budget.charge((self._owner, key), size + _BOOKKEEPING):
            if cache := owner():
                cache._values.pop(evicted, None)


def remembered(
    size_of: Callable[[Any], int],
) -> Callable[[Callable[Given, Value]], Callable[Given, Value]]:
    """Like `lru_cache`, but within the bound. `size_of` is given the function's result."""

    def decorate(function: Callable[Given, Value]) -> Callable[Given, Value]:
        results: Cache[Value] = Cache()

        @wraps(function)
        def recall(*arguments: Given.args, **options: Given.kwargs) -> Value:
            key = (*arguments, *options.items())
            result = results.get(key)
            if result is None:
                result = function(*arguments, **options)
                keys = sum(len(each) for each in arguments if isinstance(each, bytes))
                results.put(key, result, size_of(result) + keys)
            return result

        return recall

    return decorate

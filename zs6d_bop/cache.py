"""The cache: named arrays under a hash of the inputs and the code that made them.

A stage only marks a pure function as worth keeping. Whether and where it is kept is the runner's choice.
"""

import logging
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial, wraps
from pathlib import Path
from typing import Any, Concatenate
from weakref import WeakKeyDictionary

import numpy as np
import platformdirs
from filelock import FileLock

from .clock import stopwatch
from .errors import InputError
from .fingerprint import cache_key
from .io.files import expanded, replacing
from .records import Arrays, Photo

FORMAT = 1
OBJECT_KINDS = frozenset({"meshes", "symmetries", "views", "samples", "templates"})  # nothing that comes from a photo
_SECONDS = "_seconds"

type Costs = dict[str, tuple[float, int]]  # by entry: the seconds that it took when it was made, and its bytes

log = logging.getLogger(__name__)
_active: ContextVar[Cache | None] = ContextVar("cache", default=None)


def cache_folder() -> Path:
    return expanded(os.environ.get("ZS6D_CACHE") or platformdirs.user_cache_dir("zs6d-bop"))


class Cache:
    """Safe to share between processes. A damaged entry is made again, and a failed write only costs time later."""

    def __init__(self, folder: Path | None = None, kinds: frozenset[str] | None = None) -> None:
        """`kinds` names what is worth keeping; None keeps everything."""
        self.folder = (folder or cache_folder()) / f"store-v{FORMAT}"
        self.kinds = kinds
        self.onboarding: Costs = {}

    def keeps(self, kind: str) -> bool:
        return self.kinds is None or kind in self.kinds

    def path(self, kind: str, key: str) -> Path:
        return self.folder / kind / f"{key}.npz"

    @contextmanager
    def active(self) -> Iterator[None]:
        """Inside, `cached` functions go through this cache."""
        with _active.set(self):
            yield

    def fetch(self, kind: str, key: str, compute: Callable[[], Arrays], compress: bool = False) -> Arrays:
        """The stored entry, or else the computed one. Either way the stopwatch gains the time that computing took."""
        path, watch = self.path(kind, key), stopwatch()
        start = watch.now()
        with ExitStack() as held:
            entry = _read(path)
            if entry is None:
                with suppress(OSError):  # an unwritable cache is reported by the write below
                    held.enter_context(FileLock(path.with_suffix(".lock")))
                entry = _read(path)  # another process may have finished it while we waited
            if entry is None:
                watch.set(start)
                entry = dict(compute())
                entry[_SECONDS] = np.array(watch.now() - start)
                _write(path, entry, compress)
        seconds = float(entry.pop(_SECONDS))
        if watch.pauses:
            self.onboarding[f"{kind}/{key}"] = (seconds, path.stat().st_size if path.is_file() else 0)
        watch.set(start + seconds)
        return entry


def cached[**P](kind: str, compress: bool = False) -> Callable[[Callable[P, Arrays]], Callable[P, Arrays]]:
    """For a function whose result depends on its arguments alone. They and its code are the key."""

    def decorate(function: Callable[P, Arrays]) -> Callable[P, Arrays]:
        @wraps(function)
        def through_cache(*arguments: P.args, **keywords: P.kwargs) -> Arrays:
            cache, compute = _active.get(), partial(function, *arguments, **keywords)
            if cache is None or not cache.keeps(kind):
                return compute()
            return cache.fetch(kind, cache_key(function, arguments, keywords), compute, compress)

        return through_cache

    return decorate


def once_per_photo[**P, T](function: Callable[Concatenate[Photo, P], T]) -> Callable[Concatenate[Photo, P], T]:
    """For a record that several stages derive from a photo. It lives as long as the photo does, and is timed once."""
    made: WeakKeyDictionary[Photo, dict[object, tuple[Any, float, str]]] = WeakKeyDictionary()

    @wraps(function)
    def shared(photo: Photo, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        watch, records, call = stopwatch(), made.setdefault(photo, {}), (arguments, *keywords.items())
        start = watch.now()
        if call not in records:
            record = function(photo, *arguments, **keywords)
            records[call] = record, watch.now() - start, cache_key(function, call, photo)
        record, seconds, key = records[call]
        watch.set(start if key in watch.shared else start + seconds)
        watch.shared.add(key)
        return record

    return shared


def _read(path: Path) -> Arrays | None:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            entry = dict(archive)  # reading a member checks its CRC
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error:
        entry = {}
    if _SECONDS not in entry:
        log.warning("The cache entry %s is damaged and will be made again.", path)
        with suppress(OSError):
            path.unlink()
        return None
    return entry


def _write(path: Path, entry: Arrays, compress: bool) -> None:
    try:
        with replacing(path) as unfinished, unfinished.open("wb") as file:
            (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **entry)
    except InputError as error:
        cause = getattr(error.__cause__, "strerror", error)
        log.warning("Cannot write to the cache %s (%s). Free space or set ZS6D_CACHE.", path.parent, cause)

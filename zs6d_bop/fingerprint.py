"""Hashes of contents and settings, for cache keys."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np


def fingerprint(*parts: Any) -> str:
    """A hash that changes whenever any part does.

    Parts are plain values, arrays, containers of them, objects with an `identity`, or dataclasses.
    A dataclass counts by its name, its fields and its `VERSION`, which goes up whenever its code gives other results.
    """
    digest = hashlib.sha256()
    for chunk in _chunks(parts):
        digest.update(chunk)
    return digest.hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _chunks(part: Any) -> Iterator[bytes]:
    if part is None or isinstance(part, bool | int | float | str | bytes | PurePath):
        yield repr(part).encode() + b";"
    elif isinstance(part, np.ndarray | np.generic):
        yield f"{part.dtype.str}{part.shape};".encode()
        yield part.tobytes()
    elif isinstance(part, list | tuple):
        yield f"[{len(part)};".encode()
        for item in part:
            yield from _chunks(item)
    elif isinstance(part, Mapping):
        yield from _chunks(sorted(part.items(), key=lambda item: repr(item[0])))
    elif hasattr(part, "identity"):
        yield from _chunks(part.identity)
    elif dataclasses.is_dataclass(part):
        settings = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
        yield from _chunks((type(part).__qualname__, getattr(part, "VERSION", 0), settings))
    else:
        raise TypeError(
            f"{type(part).__qualname__} cannot enter a cache key: make it a dataclass or give it `identity`"
        )

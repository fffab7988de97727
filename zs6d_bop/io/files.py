"""Reading and writing whole files, with failures that name the file."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ..errors import InputError

LOCK = ".lock"


def expanded(path: str | Path) -> Path:
    """As in a shell, a ~ that names no user stays."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises for that


@contextmanager
def blamed_on(path: Path | str) -> Iterator[None]:
    """Turns a refusal or a system error inside into one line that starts with `path`."""
    try:
        yield
    except (InputError, OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        if isinstance(error, UnicodeError):
            cause = "this is not UTF-8 text; save it as UTF-8"
        raise InputError(f"{path}: {' '.join(cause.split())}") from error


def read_bytes(path: Path, most_megabytes: int) -> bytes:
    megabytes = path.stat().st_size / 1e6
    if megabytes > most_megabytes:
        raise InputError(f"the file has {megabytes:,.0f} MB, and the limit is {most_megabytes:,} MB")
    with path.open("rb") as file:
        data = (
            file.read() if megabytes or path.is_file() else file.read(most_megabytes * 10**6)
        )  # a pipe states no size
    if not data:
        raise InputError("the file is empty")
    return data


def parse_numbers(text: bytes) -> np.ndarray:
    """(n,) float64 from numbers with white space between them."""
    if text.isspace():  # numpy would make -1 of it
        return np.zeros(0)
    try:
        return np.fromstring(text, sep=" ")
    except ValueError:
        word = re.search(rb"(?<!\S)(?![-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d++)?(?!\S))\S{1,30}", text)
        found = word[0].decode(errors="replace") if word else ""
        raise InputError(f"{found!r} stands where a number should; numbers need a decimal point, not a comma") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a name to write to. The file appears under `path` whole or not at all."""
    # A random name, as process ids repeat between threads, and between the machines that share a disk.
    partial = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot write {path} ({error.strerror or error}); "
            "free space or choose another folder, then run the same command"
        ) from error


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other commands out of it. If nothing is written, no trace of this stays."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK, timeout=0)
    try:
        new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
        new_lock = not (folder / LOCK).exists()
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {folder}; wait for it, or choose another folder") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder} ({error.strerror}); choose another folder") from error
    try:
        yield
    finally:
        if new_lock:
            with suppress(OSError):  # Windows removes no open file
                (folder / LOCK).unlink()  # before the release, or it could be the next command's lock
        lock.release()
        with suppress(OSError):  # the first one that holds something ends this
            for path in new_folders:
                path.rmdir()

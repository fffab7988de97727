"""Hashing and writing whole files."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import file_digest
from zs6d_bop.io.files import write_atomically


def digest(file: Path) -> str:
    try:
        status = file.stat()
        return _digest(file.resolve(), status.st_size, status.st_mtime_ns)
    except OSError as error:
        raise InputError(f"cannot read {file} ({error.strerror})") from error


@cache
def _digest(file: Path, size: int, changed: int) -> str:
    return file_digest(file)


def write_text(path: Path, text: str) -> None:
    write_atomically(path, text.encode())


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, default=str) + "\n")

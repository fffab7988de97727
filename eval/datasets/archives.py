"""Unpacking BOP's archives, of which the largest come in parts: NAME.z01, NAME.z02 and so on, and last NAME.zip."""

import io
import shutil
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

from zs6d_bop.errors import InputError

from ..progress import progress
from .hub import require_space

_SPLIT, _MEMBER, _DIRECTORY = b"PK\x07\x08", b"PK\x03\x04", b"PK\x01\x02"  # signatures
_HEADER = struct.Struct("<2xHH4xIIIHH")  # flags, method, CRC, both sizes, and the lengths of the name and of the extras
_SIZES_FOLLOW = 0x08  # among the flags

type Member = tuple[zipfile.ZipInfo, IO[bytes] | zipfile.ZipExtFile]


def unpack(parts: Sequence[Path], folder: Path, tops: Sequence[str]) -> None:
    """The archive may hold its files inside a folder of its own name, and there inside the folders `tops`."""
    archive, done = parts[-1], 0
    try:
        with progress(f"Unpacking {archive.name}, MB", -(-_size(parts) // 10**6)) as update:
            for member, source in _members(archive) if len(parts) == 1 else _members_in_parts(parts):
                as_on_windows = PureWindowsPath(member.filename)  # which knows both separators, and drives
                if as_on_windows.anchor or ".." in as_on_windows.parts:
                    raise zipfile.BadZipFile(f"{member.filename!r} points outside its folder")
                inside = member.filename
                for top in (archive.stem, *tops):
                    inside = inside.removeprefix(f"{top}/")
                path = folder / PurePosixPath(inside.lstrip("/"))
                path.parent.mkdir(parents=True, exist_ok=True)
                with source, path.open("wb") as target:
                    shutil.copyfileobj(source, target)
                update((done := done + member.compress_size) / 1e6)
    except (zipfile.BadZipFile, zlib.error, EOFError, struct.error) as error:
        for part in parts:
            part.unlink()
        raise InputError(f"{archive.name} cannot be unpacked ({error}) and was deleted; repeat the command") from error


def _size(parts: Sequence[Path]) -> int:
    return sum(part.stat().st_size for part in parts)


def _members(archive: Path) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as zipped:
        members = [member for member in zipped.infolist() if not member.is_dir()]
        require_space(archive.parent, sum(member.file_size for member in members))
        for member in members:
            yield member, zipped.open(member)


def _members_in_parts(parts: Sequence[Path]) -> Iterator[Member]:
    """zipfile refuses the directory of such an archive, so the members are read in turn, by their own headers."""
    require_space(parts[0].parent, _size(parts))
    with io.BufferedReader(_Joined(parts)) as stream:
        signature = stream.read(4)
        signature = stream.read(4) if signature == _SPLIT else signature
        while signature == _MEMBER:
            flags, method, crc, packed, size, name, extras = _HEADER.unpack(stream.read(_HEADER.size))
            member = zipfile.ZipInfo(stream.read(name).decode(errors="replace"))
            member.compress_type, member.CRC, member.compress_size, member.file_size = method, crc, packed, size
            if flags & _SIZES_FOLLOW or 0xFFFFFFFF in (packed, size):
                raise InputError(f"{parts[-1]} and its parts cannot be unpacked here; use 7z, into BOP_PATH")
            stream.read(extras)
            data = io.BytesIO(stream.read(packed))
            if not member.is_dir():
                yield member, zipfile.ZipExtFile(data, "r", member)
            signature = stream.read(4)
        if signature != _DIRECTORY:
            raise zipfile.BadZipFile("a part is missing or damaged")


class _Joined(io.RawIOBase):
    """Files, one after the other."""

    def __init__(self, parts: Sequence[Path]) -> None:
        self._left = [part.open("rb") for part in parts]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self._left:
            if count := self._left[0].readinto(buffer):
                return count
            self._left.pop(0).close()
        return 0

    def close(self) -> None:
        for file in self._left:
            file.close()
        super().close()

"""The folder of results. Its two large files grow in place, so they can be followed, and outlast a crash."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import file_digest
from zs6d_bop.geometry.symmetry import Symmetries
from zs6d_bop.records import ObjectId

from ..datasets.symmetries import as_entries
from ..predict.output import INPUTS, SYMMETRIES
from ..run.files import write_json
from ..run.outputs import OutputFolder, has_keys, json_in
from . import movie

FORMAT = 1
TRACK, OVERLAY = "track.jsonl", "overlay.mp4"
NAMES = (TRACK, OVERLAY, SYMMETRIES, INPUTS)
_GROWING = "growing"  # in the manifest, in place of a hash


class Output(OutputFolder):
    KIND, OPTION = "track", "--out"

    def __init__(self, path: Path, settings: str | None) -> None:
        super().__init__(path)
        self.settings = settings

    def recognised(self) -> Iterator[str]:
        if self._record() is not None:
            yield from (INPUTS, SYMMETRIES)
            yield from filter(self._looks_ours, (TRACK, OVERLAY))

    def owns(self, name: str) -> bool:
        """What a killed command left has no hash, and is told by its contents."""
        return self._looks_ours(name) if _GROWING in self._hashes.get(name, ()) else super().owns(name)

    def take_over(self, overwrite: bool) -> None:
        """Refuses to replace earlier results, unless this run would make them again or it is asked to."""
        self.require_free(NAMES)
        record = self._record()
        same_run = self.settings is not None and record is not None and record["settings"] == self.settings
        if not (overwrite or same_run) and any((self.path / name).exists() for name in (TRACK, OVERLAY)):
            raise InputError(f"{self.path} holds the results of a different run; choose another --out, or --overwrite")

    @contextmanager
    def growing(self, symmetries: Mapping[ObjectId, Symmetries]) -> Iterator[None]:
        """Removes the earlier results. Inside, TRACK and OVERLAY are written where they will stay."""
        self.require_free(NAMES)
        write_json(self.draft / SYMMETRIES, {name: as_entries(found) for name, found in symmetries.items()})
        write_json(self.draft / INPUTS, {"format": FORMAT, "command": self.KIND, "settings": self.settings})
        self.replace_all = True
        self.publish()
        self._hashes |= {name: [_GROWING] for name in (TRACK, OVERLAY)}
        self._write_manifest()
        try:
            yield
        finally:
            for name in (TRACK, OVERLAY):
                self._hashes[name] = [file_digest(self.path / name)] if (self.path / name).is_file() else []
            self._write_manifest()

    def _record(self) -> dict[str, Any] | None:
        match record := json_in(self.path / INPUTS):
            case {"format": 1, "command": self.KIND, "settings": _}:
                return record
        return None

    def _looks_ours(self, name: str) -> bool:
        path = self.path / name
        if not path.is_file() or path.is_symlink():
            return False
        if not path.stat().st_size:
            return True
        return movie.is_ours(path) if name == OVERLAY else _is_track(path)


def _is_track(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            return all(has_keys(json.loads(line), "frame", "time", "poses") for line in file)
        except ValueError, RecursionError:
            return False

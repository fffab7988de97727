"""A run's folder. Its config.yaml says which run it holds, so no other run writes over it unasked."""

import io
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from filelock import FileLock, Timeout
from PIL import Image

from zs6d_bop.errors import InputError

from ..datasets.bop import ImageId
from ..datasets.files import read_json
from .files import replacing, write_text
from .results import ImageResult, Template

FORMAT = 1
RUNS = Path("results", "runs")
_LOCK = ".lock"
_OURS = ("*.csv", "scores.json", "run.json", "targets.json", "detections.json", "report.html", "coarse", "images")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        self.targets = self.path / "targets.json"

    @staticmethod
    def is_run(path: Path) -> bool:
        return (Path(path) / "run.json").is_file()

    @cached_property
    def record(self) -> dict[str, Any]:
        """run.json: labels, notes, the data set, and the costs of the stages and of onboarding."""
        if not self.is_run(self.path):
            raise InputError(f"{self.path} holds no finished run; repeat the command that started it")
        record = read_json(self.path / "run.json")
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise InputError(f"{self.path} is from another version of zs6d; name its CSV instead, or repeat the run")
        return record

    @property
    def settings(self) -> dict[str, Any]:
        return yaml.safe_load((self.path / "config.yaml").read_bytes())

    @property
    def csv(self) -> Path:
        return self.path / self.record["csv"]

    @property
    def coarse_csv(self) -> Path | None:
        return self.record["coarse_csv"] and self.path / self.record["coarse_csv"]

    @contextmanager
    def claimed(self, key: str, config: str, overwrite: bool) -> Iterator[None]:
        """Holds the folder for the run with this key, against other runs and against a second copy of this one."""
        self._held_key()  # refuse a stranger's folder before anything is put in it
        try:
            lock = FileLock(self.path / _LOCK, timeout=0).acquire()
        except Timeout:
            raise InputError(f"another run is writing to {self.path}; wait for it, or choose another out=DIR") from None
        except OSError as error:
            raise InputError(f"cannot write to {self.path} ({error.strerror}); choose another out=DIR") from error
        with lock:
            if self._held_key() not in (None, key):
                if not overwrite:
                    raise InputError(
                        f"{self.path} holds a different run; choose another out=DIR, or add overwrite=true"
                    )
                for path in [path for pattern in _OURS for path in self.path.glob(pattern)]:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
            write_text(self.path / "config.yaml", yaml.safe_dump({"format": FORMAT, "run": key}) + config)
            yield

    def _held_key(self) -> str | None:
        """None for a folder that is free. One with somebody's own files under our names is never free."""
        try:
            held = self.settings
        except (OSError, yaml.YAMLError):
            held = None
        if isinstance(held, dict) and {"format", "run"} <= held.keys():
            return str(held["run"])
        for pattern in (*_OURS, "config.yaml"):
            for path in self.path.glob(pattern):
                raise InputError(f"{self.path} is not a run's folder, yet holds {path.name}; choose another out=DIR")
        return None

    def save(self, image: ImageId, result: ImageResult) -> None:
        arrays = result.arrays()
        for number, template in enumerate(result.templates):
            if template is not None:
                Image.fromarray(template.rgb).save(jpeg := io.BytesIO(), "JPEG", quality=90)
                arrays[f"template{number}"] = np.frombuffer(jpeg.getvalue(), np.uint8)
                arrays[f"pixels{number}"] = template.pixels
        with replacing(self._image_path(*image)) as partial, partial.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    def image(self, scene_id: int, im_id: int) -> ImageResult:
        path = self._image_path(scene_id, im_id)
        try:
            with np.load(path, allow_pickle=False) as archive:
                arrays = dict(archive)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path} is missing or damaged; repeat the run, which takes it from the cache") from error
        result = ImageResult.of(arrays)
        templates = [
            Template(np.array(Image.open(io.BytesIO(arrays[f"template{number}"].tobytes()))), arrays[f"pixels{number}"])
            if f"template{number}" in arrays
            else None
            for number in range(len(result.findings.poses))
        ]
        return replace(result, templates=templates)

    def _image_path(self, scene_id: int, im_id: int) -> Path:
        return self.path / "images" / f"{scene_id:06d}_{im_id:06d}.npz"

"""A run's folder. Its config.yaml says which run it holds, so no other run writes over it unasked."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import yaml

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import expanded, replacing
from zs6d_bop.results import ImageResult

from ..datasets.targets import ImageId
from .files import write_text
from .outputs import OutputFolder
from .recognition import files_of_run, is_report, read_run_config

FORMAT = 1
RUNS = Path("results", "runs")
CONFIG, DETECTIONS, REPORT = "config.yaml", "detections.json", "report.html"
_FOLDERS = ("coarse", "images", "evidence")
_NAMES = (CONFIG, DETECTIONS, REPORT, "*.csv", "scores.json", "run.json", "targets.json", *_FOLDERS)


class RunFolder(OutputFolder):
    KIND = "run"

    def recognised(self) -> list[str]:
        return [path.relative_to(self.path).as_posix() for path in files_of_run(self.path)]

    def owns(self, name: str) -> bool:
        return is_report(self.path / name) if name == REPORT else super().owns(name)  # `zs6d report` may renew it

    @contextmanager
    def claimed(
        self, key: str, config: str, overwrite: bool, outputs: Iterable[str] = (), inputs: Iterable[Path] = ()
    ) -> Iterator[None]:
        """Holds the folder for the run with this key, and refuses now if it could not publish its `outputs` later."""
        with self.locked(inputs):
            held = self._held_key()
            self.require_free([CONFIG, *outputs])
            if held not in (None, key) and not overwrite and not self._holds_start_of(config):
                raise InputError(f"{self.path} holds a different run; choose another out=DIR, or add overwrite=true")
            self.replace_all = held != key
            if self.owns(REPORT):  # one that `zs6d report` added must not outlive its run
                self._hashes.setdefault(REPORT, [])
            write_text(self.draft / CONFIG, yaml.safe_dump({"format": FORMAT, "run": key}) + config)
            yield

    def _held_key(self) -> str | None:
        """None for a folder that is free. One with somebody's own files under a run's names is never free."""
        if config := read_run_config(self.path):
            return str(config["run"])
        if self.holds_results():
            return "a run whose config.yaml is gone"
        for pattern in _NAMES:
            for path in self.path.glob(pattern):
                raise InputError(f"{self.path} is not a run's folder, yet holds {path.name}; choose another out=DIR")
        return None

    def _holds_start_of(self, config: str) -> bool:
        """Whether the same command was stopped here before it had a result. Another release gave it another key."""
        held = read_run_config(self.path)
        finished = any(any(self.path.glob(name)) for name in (DETECTIONS, "run.json", "*.csv"))
        return held is not None and not finished and held["overrides"] == yaml.safe_load(config)["overrides"]

    def save(self, image: ImageId, result: ImageResult) -> None:
        with replacing(self.draft / image_name(image)) as partial, partial.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **result.arrays())

    def image(self, image: ImageId) -> ImageResult:
        """All that was made of the image, with every hypothesis."""
        with np.load(self.path / image_name(image), allow_pickle=False) as arrays:
            return ImageResult.of(dict(arrays))


def image_name(image: ImageId, folder: str = "images", suffix: str = ".npz") -> str:
    scene_id, im_id = image
    return f"{folder}/{scene_id:06d}_{im_id:06d}{suffix}"


def files_named_in(settings: object, dataset_root: Path) -> Iterator[Path]:
    """Whatever could be an input among a config's values. A targets file may be named from inside the data set."""
    if isinstance(settings, str | Path):
        yield from (expanded(settings), dataset_root / settings)
    elif isinstance(settings, dict | list | tuple):
        for value in settings.values() if isinstance(settings, dict) else settings:
            yield from files_named_in(value, dataset_root)

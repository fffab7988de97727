"""The names of result files, METHOD_DATASET-SPLIT[-TYPE][_ID], and the data set that a name stands for."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import expanded

from ..datasets.bop import BopDataset
from ..datasets.sensors import sensors_in
from ..datasets.spec import DatasetSpec, known_spec
from ..datasets.targets import Task

NAME_FORM = "METHOD_DATASET-SPLIT[-TYPE][_ID].csv, with no _ or . in METHOD"
BOP_SPLITS = {  # the sets that bop_toolkit knows, and the splits on which it evaluates each
    **dict.fromkeys(("lm", "lmo", "tudl", "tyol", "ruapc", "icmi", "icbin", "ycbv", "hot3d"), ("test",)),
    **dict.fromkeys(("itodd", "itoddmv", "hope", "hopev2", "handal", "ipd", "xyzibd"), ("test", "val")),
    **dict.fromkeys(("hb", "hbs"), ("test", "test-primesense", "test-kinect", "val", "val-primesense", "val-kinect")),
    "tless": ("test", "test-primesense", "test-kinect", "test-canon"),
}
_NAME = re.compile(r"(?P<method>.+?)_(?P<dataset>[^\W_]+)-(?P<split>(?:test|val|train)[^\W_]*(?:-[^\W_]+)?)(?=$|[_ .])")


class ResultName(NamedTuple):
    method: str
    dataset: str
    split: str  # with its type, as a folder is named: test or test_kinect


def parse_name(path: Path) -> ResultName | None:
    """More forgiving than bop_toolkit about METHOD, since the rest still says which set is meant."""
    found = _NAME.match(path.name)
    return found and ResultName(found["method"], found["dataset"], found["split"].replace("-", "_"))


def holds_detections(path: Path) -> bool:
    return path.name.lower().endswith((".json", ".json.gz"))


def task_of(results: Path, dataset: BopDataset) -> Task:
    """Detection if the file's ID says so, as a run's does, or if BOP has no other task on the set."""
    return "detection" if "detection" in _tags(results) or dataset.spec.industrial else "localisation"


def sensor_tag(sensor: str) -> str:
    return f"sensor-{_letters(sensor)}"


def _tags(results: Path) -> list[str]:
    found = _NAME.match(results.name)
    return re.split(r"[\W_]+", results.name[found.end() :]) if found else []


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def result_name(method: str, dataset: BopDataset, tag: str = "") -> str:
    known = known_spec(dataset.name)
    split = dataset.split.split("_")[0] if known and known.split == dataset.split else dataset.split
    method, split, tag = (re.sub(r"[\W_]+", "-", part) for part in (method, split, tag))
    name = _letters(dataset.name) or "data"
    return f"{method}_{name}-{split}{'_' * bool(tag)}{tag}.csv"


def dataset_for(
    results: Path, data: Path | str | None = None, split: str | None = None, sensor: str | None = None
) -> BopDataset:
    """The set in the folder `data`, or else the one under BOP_PATH that the file's name gives."""
    name = parse_name(results)
    if data is not None:
        folder = expanded(data)
        if name and not any(folder.glob("models*")) and (folder / name.dataset).is_dir():
            folder /= name.dataset  # the folder of all sets was given
        own, named = known_spec(folder.resolve().name), name and known_spec(name.dataset)
        if own and named and own != named:
            raise InputError(f"{results.name} is named as a result on {named.title}, but {folder} holds {own.title}")
        spec = replace(own or named or DatasetSpec(), path=str(folder))
    elif name is not None:
        spec = known_spec(name.dataset) or DatasetSpec(name=name.dataset)
    else:
        raise InputError(f"the name {results.name} does not say which data set: give --data DIR, or use {NAME_FORM}")
    if split is None and name is not None and (root := spec.root()) is not None:
        split = _split_folder(root, name.split, spec.split)
        if split is None and data is None:
            raise InputError(f"{root} has no folder for the split {name.split}, which the name {results.name} gives")
    usual = spec.split if spec.split and (root := spec.root()) and (root / spec.split).is_dir() else None
    if sensor is None and "sensor" in (tags := _tags(results))[:-1] and (root := spec.root()):
        tagged = tags[tags.index("sensor") + 1]
        sensors = (sensor for folder in root.iterdir() for sensor in sensors_in(folder))
        sensor = next((sensor for sensor in sensors if _letters(sensor) == tagged), None)
    return BopDataset(replace(spec, split=split or usual, sensor=sensor or spec.sensor))


def _split_folder(root: Path, named: str, usual: str | None) -> str | None:
    """A name may leave out the set's usual type: test stands for test_primesense on T-LESS."""
    usual_type = (usual or "").partition("_")[2]
    typed = [path.name for path in root.glob(f"{named}_*") if path.is_dir()]
    candidates = [f"{named}_{usual_type}", named, *(typed if len(typed) == 1 and not usual_type else [])]
    return next((folder for folder in candidates if (root / folder).is_dir()), None)

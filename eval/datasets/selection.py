"""Which of a set's files say what is to be found, and in which images."""

from pathlib import Path
from typing import TYPE_CHECKING

from zs6d_bop.errors import InputError

from .groups import ONLY_SENSOR, Group, ViewId, holds_groups, read_groups, usual_groups_file
from .sensors import sensors_in
from .spec import known_spec
from .targets import Targets, Task, named_targets_file, read_targets, usual_targets_file

if TYPE_CHECKING:
    from .bop import BopDataset


def choose_targets(dataset: BopDataset, file: str | Path | None, every: int, limit: int | None, task: Task) -> Targets:
    """A file of groups of views stands for the usual targets among its images."""
    if every < 1 or (limit is not None and limit < 1):
        raise InputError(f"every and limit must be 1 or more, not {every if every < 1 else limit}")
    path = named_targets_file(dataset.root, file) if file else _usual_file(dataset, task)
    if path and holds_groups(path):
        grouped = {view.image for group in read_groups(path) for view in group if view.sensor == dataset.sensor}
        usual = _targets_in(dataset, _usual_file(dataset, task))
        targets = {image: counts for image, counts in usual.items() if image in grouped}
    else:
        targets = _targets_in(dataset, path)
    if not targets:
        raise InputError(f"{path or dataset.root / dataset.split} holds no target")
    chosen = sorted(targets)[::every][:limit]
    if task == "localisation":
        return {image: targets[image] for image in chosen}
    scenes, kept = list(dict.fromkeys(image.scene_id for image in targets)), set(chosen)
    listed = sorted(targets, key=lambda image: scenes.index(image.scene_id))
    return {image: dict.fromkeys(dataset.object_ids) for image in listed if image in kept}


def has_localisation_targets(dataset: BopDataset) -> bool:
    return usual_targets_file(dataset.root, dataset.split, (19,), required=False) is not None


def choose_groups(dataset: BopDataset, file: str | Path | None) -> list[Group]:
    sensors = sensors_in(dataset.root / dataset.split)
    if not (file and holds_groups(path := named_targets_file(dataset.root, file))):
        path = usual_groups_file(dataset.root, dataset.split)
    if path.is_file():
        groups = read_groups(path)
        unknown = {view.sensor for group in groups for view in group} - set(sensors)
        if unknown and not dataset.spec.sensors:  # a copy need have only the chosen ones
            raise InputError(f"{path} names the sensor {min(unknown)!r}, but the set's are {', '.join(sensors)}")
        return groups
    if dataset.sensor == ONLY_SENSOR or len(sensors) == 1:
        raise InputError(f"{dataset.root} lacks {path.name}, which says which images show one scene at one time")
    taken = {sensor: set(dataset.seen_by(sensor).images()) for sensor in (dataset.sensor, *sensors)}
    return [tuple(ViewId(sensor, image) for sensor in taken if image in taken[sensor]) for image in dataset.images()]


def _usual_file(dataset: BopDataset, task: Task) -> Path | None:
    benchmark = known_spec(dataset.name) is not None and dataset.split.startswith("test")
    years = (24, 19) if task == "detection" else (19,) if benchmark and not dataset.spec.industrial else (19, 24)
    return usual_targets_file(dataset.root, dataset.split, years, required=benchmark)


def _targets_in(dataset: BopDataset, path: Path | None) -> Targets:
    everything: dict[int, int | None] = dict.fromkeys(dataset.object_ids)
    return read_targets(path, everything) if path else {image: dict(everything) for image in dataset.images()}

"""What a run leaves in its folder for the report: what it was, and what each pose was made from."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import write_atomically
from zs6d_bop.io.masks import Rle, encode_rle
from zs6d_bop.records import Detection, ObjectId, Pose

from ..datasets.bop import BopDataset
from ..datasets.files import read_json, reading
from ..datasets.spec import DatasetSpec
from ..datasets.targets import ImageId, Targets, Task, write_targets

FORMAT = 1
MOST_MATCHES = 24  # more lines than this hide the pictures that they join


@dataclass(frozen=True)
class RunRecord:
    dataset: DatasetSpec
    labels: dict[str, str]
    stage_seconds: dict[str, float]  # mean per image
    results: str | None  # its CSV, within its folder; None if the run did not say
    coarse: str | None  # likewise, that of its coarse poses
    task: Task


@dataclass(frozen=True)
class PoseEvidence:
    mask: Rle | None
    template: dict[str, Any] | None  # its view's number, R and t
    pixels: list[list[float]]  # in the photo
    points: list[list[float]]  # on the mesh
    match_count: int  # of which those are the best few


@dataclass(frozen=True)
class ImageEvidence:
    poses: list[PoseEvidence]  # in the order of the image's rows in the CSV
    detections: list[tuple[int, Rle]]  # object and mask


def write_run_record(
    folder: Path,
    dataset: BopDataset,
    targets: Targets,
    labels: Mapping[str, str],
    stage_seconds: Mapping[str, float],
    results: Path | None = None,
    coarse: Path | None = None,
    task: Task = "localisation",
) -> None:
    """`results` and `coarse` are the run's CSVs, which tells them from any that a user keeps beside them."""
    spec = asdict(dataset.spec) | {"path": str(dataset.root), "split": dataset.split, "sensor": dataset.sensor}
    record = {"dataset": spec, "labels": dict(labels), "stage_seconds": dict(stage_seconds), "task": task}
    for name, path in {"results": results, "coarse": coarse}.items():
        if path is not None:
            record[name] = path.relative_to(folder).as_posix()
    _write(folder / "run.json", record)
    write_targets(folder / "targets.json", targets)


def read_run_record(folder: Path) -> RunRecord | None:
    path = folder / "run.json"
    if not path.is_file():
        return None
    with reading(path):
        record = _read(path)
        spec = DatasetSpec(**record["dataset"])
        csvs = record.get("results"), record.get("coarse")
        return RunRecord(spec, record["labels"], record["stage_seconds"], *csvs, record.get("task", "localisation"))


def write_evidence(
    folder: Path,
    image: ImageId,
    poses: Sequence[Pose],
    detections: Sequence[Detection],
    template: Callable[[ObjectId, int], tuple[np.ndarray, np.ndarray]],
) -> None:
    """`template` gives the R and t of an object's view. The report draws it again from those."""

    def evidence(pose: Pose) -> PoseEvidence:
        mask, matches = None if pose.mask is None else encode_rle(pose.mask, compressed=True), pose.matches
        if matches is None:
            return PoseEvidence(mask, None, [], [], 0)
        R, t = template(pose.object, matches.view)
        pixels, points = (
            some[:MOST_MATCHES].astype(float).round(2).tolist() for some in (matches.pixels, matches.points)
        )
        view = {"view": int(matches.view), "R": R.tolist(), "t": t.tolist()}
        return PoseEvidence(mask, view, pixels, points, len(matches.pixels))

    masks = [(int(detection.object), encode_rle(detection.mask, compressed=True)) for detection in detections]
    _write(_evidence_path(folder, image), {"poses": [vars(evidence(pose)) for pose in poses], "detections": masks})


def read_evidence(folder: Path, image: ImageId) -> ImageEvidence | None:
    path = _evidence_path(folder, image)
    if not path.is_file():
        return None
    with reading(path):
        stored = _read(path)
        return ImageEvidence([PoseEvidence(**pose) for pose in stored["poses"]], stored["detections"])


def _evidence_path(folder: Path, image: ImageId) -> Path:
    return folder / "evidence" / f"{image.scene_id:06d}_{image.im_id:06d}.json"


def _write(path: Path, contents: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format": FORMAT, **contents}).encode())


def _read(path: Path) -> dict[str, Any]:
    contents = read_json(path)
    if contents.get("format") != FORMAT:
        raise InputError(f"{path} was not written by this version of zs6d; run again, or name the CSV instead")
    return contents

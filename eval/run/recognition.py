"""Telling our files by their contents, where no manifest lists them: a report, or a run's folder without one."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ..scoring.results import HEADER
from .outputs import all_have_keys, has_keys, json_in

_IMAGE = re.compile(r"\d{6,}_\d{6,}")
_CSV_ENDING = (
    r"_[^\W_]+-[^_.]+(_(-?(partial|gtmasks|oracle-(view|matches|choice)|rgbd|detection|multiview|sensor-\w+))+)?\.csv"
)


def is_report(path: Path) -> bool:
    head = _head(path)
    marks = (b"content=\"default-src 'none';", b"<title>6D pose results on ")
    return not path.is_symlink() and head.startswith(b"<!doctype html>") and all(mark in head for mark in marks)


def read_run_config(folder: Path) -> dict[str, Any] | None:
    """None unless the folder's config.yaml is a run's."""
    try:
        config = yaml.safe_load((folder / "config.yaml").read_bytes())
    except OSError, ValueError, RecursionError, yaml.YAMLError:
        return None
    ours = has_keys(config, "format", "run", "overrides", "choices") and has_keys(config["choices"], "method")
    return config if ours else None


def files_of_run(folder: Path) -> Iterator[Path]:
    if (config := read_run_config(folder)) is None:
        return
    yield folder / "config.yaml"
    if all_have_keys(json_in(folder / "detections.json"), "scene_id", "image_id", "segmentation", "time"):
        yield folder / "detections.json"
    for path in folder.glob("images/*.npz"):
        if _IMAGE.fullmatch(path.stem) and _members(path) == {"index.npy", "pairs.npy"}:
            yield path
    for path in folder.glob("evidence/*.json"):
        if _IMAGE.fullmatch(path.stem) and has_keys(json_in(path), "format", "poses", "detections"):
            yield path
    if (folder / "images").is_dir():  # `zs6d detect` writes no poses
        yield from _results(folder, _method_name(config))
        yield from _results(folder / "coarse", f"{_method_name(config)}-coarse")
    if has_keys(json_in(folder / "run.json"), "format", "dataset", "labels", "stage_seconds"):
        yield folder / "run.json"
        if all_have_keys(json_in(folder / "targets.json"), "scene_id", "im_id"):
            yield folder / "targets.json"
        if is_report(folder / "report.html"):
            yield folder / "report.html"


def _results(folder: Path, method: str) -> Iterator[Path]:
    """The CSV and its scores. Of two CSVs that could be the run's, neither is taken for it."""
    name = re.compile(re.escape(method) + _CSV_ENDING)
    found = [path for path in folder.glob("*.csv") if name.fullmatch(path.name)]
    if len(found) == 1 and _head(found[0]).startswith(f"{HEADER}\n".encode()):
        yield found[0]
    scores = json_in(folder / "scores.json")
    if found and (has_keys(scores, "bop19_average_recall_mssd") or has_keys(scores, "bop24_mAP")):
        yield folder / "scores.json"


def _method_name(config: dict[str, Any]) -> str:
    match config:
        case {"estimator": {"_target_": str(target)}}:
            return re.sub(r"[\W_]+", "-", target.rpartition(".")[2].lower())
    return f"zs6d-{config['choices']['method']}"


def _members(archive: Path) -> set[str]:
    try:
        with zipfile.ZipFile(archive) as opened:
            return set(opened.namelist())
    except OSError, zipfile.BadZipFile:
        return set()


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(4096)

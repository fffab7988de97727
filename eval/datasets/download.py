"""BOP's archives and default detections, from its Hugging Face repositories."""

import fnmatch
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from zs6d_bop.cache import cache_folder
from zs6d_bop.errors import InputError

from ..progress import console
from .archives import unpack
from .bop import BopDataset
from .hub import HubFile, fetch, list_files
from .spec import CORE_SETS, DatasetSpec, known_spec
from .targets import Targets
from .truth import GroundTruth

OWNER = "bop-benchmark"
DETECTIONS = "default_detections/classic_bop23_model_based_unseen/cnos-fastsam"
PBR_SOURCES = {"lmo": "lm"}  # LM-O's objects are LM's, and so are its training images
# What follows the set's name in the archives other than a core set's BOP19 test images, by set and split.
ARCHIVES = {
    "hb": {"val_primesense": "val_primesense", "val_kinect": "val_kinect"},
    "itodd": {"val": "val"},
    "hope": {"test": "test_bop24", "val": "val_realsense"},
    "handal": {"test": "test_bop24", "val": "val"},
    **{name: {"test": "test_all", "val": "val"} for name in ("ipd", "xyzibd", "itoddmv")},
}


def archive_of(name: str, split: str | None) -> str | None:
    """The archive that holds a split of a known set, if BOP has one."""
    if name in CORE_SETS and (known := known_spec(name)) and split == known.split:
        return f"{name}_{split}_bop19.zip"
    ending = ARCHIVES.get(name, {}).get(str(split))
    return ending and f"{name}_{ending}.zip"


def download_dataset(spec: DatasetSpec) -> Path:
    """The meshes and the spec's split: into BOP_PATH, or into the cache where that is unset or read-only."""
    root = next((home for home in spec.homes() if os.access(home.parent, os.W_OK)), spec.homes()[-1])
    name = str(spec.name)
    names = [f"{name}_base.zip", f"{name}_models.zip", str(archive_of(name, spec.split))]
    _install(name, names, root, [name], lambda folder: verify(replace(spec, path=str(folder))))
    return root


def download_split(spec: DatasetSpec, root: Path) -> None:
    """Into a set that is there already, of which nothing else changes."""
    name, split = str(spec.name), str(spec.split)

    def check(folder: Path) -> None:
        with TemporaryDirectory() as links:  # the set as it will be
            for path in root.iterdir():
                Path(links, path.name).symlink_to(path.absolute())
            Path(links, split).symlink_to(folder.absolute())
            verify(replace(spec, path=links))

    _install(name, [str(archive_of(name, split))], root / split, [name, split], check)


def download_train_pbr(dataset: BopDataset) -> Path:
    source = PBR_SOURCES.get(dataset.name, dataset.name)

    def check(folder: Path) -> None:
        if not any(folder.glob("*/scene_gt.json")):
            raise InputError(f"{source}_train_pbr.zip holds no scene")

    _install(source, [f"{source}_train_pbr.zip"], dataset.root / "train_pbr", [source, "train_pbr"], check)
    return dataset.root / "train_pbr"


def default_detections(name: str) -> Path:
    folder, pattern = cache_folder() / "datasets" / "default_detections", f"cnos-fastsam_{name}-test_*.json"
    with FileLock(folder / "lock"):
        for path in folder.glob(pattern):
            return path
        for file in list_files(f"{OWNER}/bop_extra", DETECTIONS).values():
            if fnmatch.fnmatch(file.name, pattern):
                console.print(f"Downloading {file}")
                return fetch(file, folder)
    raise InputError(f"BOP publishes no default detections for {name}; use detector=guided")


def verify(spec: DatasetSpec) -> Targets:
    """Raises InputError unless every target has its photo, camera and mesh, and the depth that its score needs."""
    dataset = BopDataset(spec)
    core = dataset.name in CORE_SETS  # the others' archives are made for detection, which has no VSD
    targets = dataset.targets(task="localisation" if core else "detection")
    dataset.require_inputs(targets)
    if core and GroundTruth(dataset).covers(targets):
        dataset.require_depth(targets)
    return targets


def _install(
    source: str, names: Sequence[str], folder: Path, tops: Sequence[str], check: Callable[[Path], object]
) -> None:
    """`folder` appears whole and checked, or not at all. An archive may hold it inside the folders `tops`."""
    if folder.is_dir():
        return
    if folder.is_symlink():
        raise InputError(f"{folder} is a link to {folder.readlink()}, which is not there; mend or remove the link")
    if folder.parent.is_dir() and not os.access(folder.parent, os.W_OK):
        raise InputError(f"{folder.parent} is read-only, so {folder.name} cannot be added; set BOP_PATH elsewhere")
    work = folder.with_name(f".{folder.name}.download")
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if folder.is_dir():  # another process may have finished it while we waited
            return
        listed = _listed(f"{OWNER}/{source}", names)
        console.print(f"Downloading to {folder}: {', '.join(str(file) for parts in listed for file in parts)}")
        archives = [[fetch(file, work) for file in parts] for parts in listed]
        unpacked = work / "unpacked"
        shutil.rmtree(unpacked, ignore_errors=True)
        for parts in archives:
            unpack(parts, unpacked, tops)
        check(unpacked)
        unpacked.rename(folder)
        shutil.rmtree(work)


def _listed(repository: str, names: Sequence[str]) -> list[list[HubFile]]:
    """Each archive's parts, in order."""
    files = list_files(repository)
    if missing := [name for name in names if name not in files]:
        raise InputError(f"the repository {repository} has no {missing[0]}; fetch the set by hand into BOP_PATH")
    earlier = {name: sorted(fnmatch.filter(files, f"{name.removesuffix('.zip')}.z[0-9][0-9]")) for name in names}
    return [[files[part] for part in (*earlier[name], name)] for name in names]

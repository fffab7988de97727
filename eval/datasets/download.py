"""BOP's archives and default detections, from its Hugging Face repositories."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import TemporaryDirectory

from filelock import FileLock

from zs6d_bop.cache import cache_folder
from zs6d_bop.errors import InputError

from ..progress import console, progress
from .bop import BopDataset
from .hub import HubFile, fetch, list_files, require_space
from .spec import DatasetSpec, known_spec
from .truth import GroundTruth

OWNER = "bop-benchmark"
DETECTIONS = "default_detections/classic_bop23_model_based_unseen/cnos-fastsam"
PBR_SOURCES = {"lmo": "lm"}  # LM-O's objects are LM's, and so are its training images
VALIDATION_SPLITS = {"hb": ("val_primesense", "val_kinect"), "itodd": ("val",)}  # the other sets have none


def archive_of(name: str, split: str | None) -> str | None:
    """The archive that holds a split of a known set, if BOP has one."""
    known = known_spec(name)
    if known is not None and split is not None and split == known.split:
        return f"{name}_{split}_bop19.zip"
    return f"{name}_{split}.zip" if split in VALIDATION_SPLITS.get(name, ()) else None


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
            if fnmatch(file.name, pattern):
                console.print(f"Downloading {file}")
                return fetch(file, folder)
    raise InputError(f"BOP publishes no default detections for {name}; use detector=guided")


def verify(spec: DatasetSpec) -> None:
    """Raises InputError unless every target has its photo, camera and mesh, and where there are poses its depth."""
    dataset = BopDataset(spec)
    targets, truth = dataset.targets(), GroundTruth(dataset)
    dataset.require_inputs(targets)
    if truth.covers(targets):
        dataset.require_depth(targets)


def _install(
    source: str, names: Sequence[str], folder: Path, tops: Sequence[str], check: Callable[[Path], None]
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
        files = _listed(f"{OWNER}/{source}", names)
        console.print(f"Downloading to {folder}: {', '.join(map(str, files))}")
        archives = [fetch(file, work) for file in files]
        unpacked = work / "unpacked"
        shutil.rmtree(unpacked, ignore_errors=True)
        for archive in archives:
            _unpack(archive, unpacked, tops)
        check(unpacked)
        unpacked.rename(folder)
        shutil.rmtree(work)


def _listed(repository: str, names: Sequence[str]) -> list[HubFile]:
    files = list_files(repository)
    if missing := [name for name in names if name not in files]:
        raise InputError(f"the repository {repository} has no {missing[0]}; fetch the set by hand into BOP_PATH")
    return [files[name] for name in names]


def _unpack(archive: Path, folder: Path, tops: Sequence[str]) -> None:
    try:
        with zipfile.ZipFile(archive) as zipped:
            members = [member for member in zipped.infolist() if not member.is_dir()]
            require_space(archive.parent, sum(member.file_size for member in members))
            with progress(f"Unpacking {archive.name}", len(members)) as update:
                for done, member in enumerate(members, 1):
                    as_on_windows = PureWindowsPath(member.filename)  # which knows both separators, and drives
                    if as_on_windows.anchor or ".." in as_on_windows.parts:
                        raise zipfile.BadZipFile(f"{member.filename!r} points outside its folder")
                    inside = member.filename
                    for top in tops:
                        inside = inside.removeprefix(f"{top}/")
                    path = folder / PurePosixPath(inside.lstrip("/"))
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with zipped.open(member) as source, path.open("wb") as target:
                        shutil.copyfileobj(source, target)
                    update(done)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        archive.unlink()
        raise InputError(f"{archive.name} cannot be unpacked ({error}) and was deleted; repeat the command") from error

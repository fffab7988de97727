"""Opening a data set, after making or downloading what is missing of it."""

import os
import re
from dataclasses import replace
from pathlib import Path

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import expanded

from .bop import BopDataset
from .demo import demo_folder
from .spec import DatasetSpec, known_spec


def open_dataset(spec: DatasetSpec) -> BopDataset:
    known = known_spec(spec.name) if spec.name else None
    if known is None:
        return BopDataset(spec)
    root = spec.root()
    spec = replace(spec, split=_with_type(spec.split, known.split, root))
    if spec.path is None and spec.name == "demo":
        demo_folder()
    elif spec.path is None and root is None:
        _download_set(replace(spec, split=spec.split or known.split or "test"))
    elif spec.path is None and root is not None and spec.split and not (root / spec.split).is_dir():
        from .download import archive_of, download_split

        # Without meshes it is a copy that went wrong, and more images would not mend that.
        if archive_of(str(spec.name), spec.split) and _holds_meshes(root):
            download_split(spec, root)
    return BopDataset(spec)


def _with_type(split: str | None, usual: str | None, root: Path | None) -> str | None:
    """A split may leave out the set's usual type: val stands for val_primesense on HB."""
    kind = (usual or "").partition("_")[2]
    if split in ("test", "val") and kind and not (root and (root / split).is_dir()):
        return f"{split}_{kind}"
    return split


def _holds_meshes(folder: Path) -> bool:
    return any(folder.glob("models*/models_info.json"))


def _download_set(spec: DatasetSpec) -> None:
    from .download import archive_of, download_dataset

    name = str(spec.name)
    _check_bop_path(name)
    try:
        if archive_of(name, spec.split) is None:
            raise InputError(f"BOP has no split {spec.split} of it to download")
        download_dataset(spec)
    except (InputError, OSError) as error:
        places = " or ".join(str(home.parent) for home in spec.homes())
        raise InputError(f"{name} is not in {places}; set BOP_PATH if you have it. Otherwise: {error}") from error


def _check_bop_path(name: str) -> None:
    """A slip in BOP_PATH must not fetch gigabytes that the user has already."""
    if not os.environ.get("BOP_PATH"):
        return
    folder = expanded(os.environ["BOP_PATH"])
    if not folder.is_dir():
        raise InputError(f"BOP_PATH is {folder}, which does not exist as a folder; correct it, or make it first")
    if _holds_meshes(folder):
        raise InputError(f"BOP_PATH is {folder}, which is itself a data set; it must be the folder that holds {name}")
    for path in folder.iterdir():
        if path.is_dir() and re.sub(r"[-_ ]", "", path.name.lower()) == name:
            raise InputError(f"{folder} has {path.name} but no {name}; rename it, or give dataset.path={path}")

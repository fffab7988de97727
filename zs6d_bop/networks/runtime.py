"""Where the networks run, in what precision, and where their weights come from."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch

from ..errors import InputError
from ..fingerprint import file_digest, fingerprint
from ..io.files import expanded
from .kernels import has_kernels, missing_kernels

DEVICES = ("auto", "cpu", "cuda")
PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16, "int8": torch.int8}
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

log = logging.getLogger(__name__)

# oneDNN, and torch's layer over it, keep a kernel for each shape of bfloat16 product. Crops come in ever new shapes, so
# at the default of 1,024 memory would grow by 100 MB a photo, up to a gigabyte. Both are read at the first product.
for capacity in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(capacity, "64")


def usable_gpus() -> list[int]:
    """The numbers of the visible GPUs that the installed torch has kernels for."""
    if not torch.cuda.is_available():
        return []
    return [number for number in range(torch.cuda.device_count()) if has_kernels(number)]


@cache
def choose_device(device: str) -> torch.device:
    if device not in DEVICES:
        raise InputError(f"device must be auto, cpu or cuda, not {device!r}")
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("device=cuda, but torch finds no CUDA device here; use device=cpu")
    if device == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    usable = usable_gpus()
    if len(usable) == torch.cuda.device_count():
        return torch.device("cuda")
    if usable:
        return torch.device("cuda", usable[0])
    if device == "cuda":
        raise InputError(f"device=cuda, but {missing_kernels(0)}, or use device=cpu")
    log.warning("Using the CPU, since %s.", missing_kernels(0))
    return torch.device("cpu")


@cache
def choose_dtype(precision: str, device: str) -> torch.dtype:
    """Of the networks' products. `auto` is the fastest that the hardware has."""
    if precision == "auto":
        if (target := choose_device(device)).type == "cuda":
            with nullcontext() if target.index is None else torch.cuda.device(target):
                return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        if torch.cpu.get_capabilities().get("avx512_bf16"):
            return torch.bfloat16
        return torch.int8 if has_onednn() else torch.float32
    if precision not in PRECISIONS:
        raise InputError(f"precision must be auto, {', '.join(PRECISIONS)}, not {precision!r}")
    if precision == "int8" and not (choose_device(device).type == "cpu" and has_onednn()):
        raise InputError("precision=int8 needs device=cpu and an x86 CPU with AVX2; use precision=auto")
    return PRECISIONS[precision]


def activation_dtype(dtype: torch.dtype) -> torch.dtype:
    """Of all but the linear layers."""
    return dtype if dtype.is_floating_point else torch.float32


def has_onednn() -> bool:
    """Whether torch has oneDNN's x86 kernels, and this CPU can run the fast ones."""
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx2"))


def describe_runtime(*parts: object) -> str:
    """The device and precision of the networks in these stages, such as "cpu, bfloat16". Empty without a network."""
    descriptions = []
    for device, precision in _runtime_settings(parts):
        target, dtype = choose_device(device), choose_dtype(precision, device)
        name = f"{target} ({torch.cuda.get_device_name(target)})" if target.type == "cuda" else "cpu"
        descriptions.append(f"{name}, {str(dtype).removeprefix('torch.')}")
    return " and ".join(dict.fromkeys(descriptions))


def _runtime_settings(parts: Iterable[object]) -> Iterator[tuple[str, str]]:
    """Each network has its own, which a key such as backbone.device can set apart from the others'."""
    for part in parts:
        device, precision = getattr(part, "device", None), getattr(part, "precision", None)
        if device in DEVICES and precision in ("auto", *PRECISIONS):
            yield device, precision
        if is_dataclass(part):
            yield from _runtime_settings(getattr(part, field.name) for field in fields(part))


@cache
def weights_folder(weights: str) -> Path:
    """A local folder as it is, or a Hugging Face model's snapshot. The hub is asked only when none is on disk."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    local = expanded(weights)
    if local.is_dir():
        if not _complete(local):
            raise InputError(f"{local} needs a model's config.json and model.safetensors; copy both from its hub page")
        return local
    try:
        config = try_to_load_from_cache(weights, "config.json")
        if isinstance(config, str) and _complete(Path(config).parent):
            return Path(config).parent
        for name in WEIGHT_FILES:  # one of the two files is tiny, so they share one connection
            folder = Path(snapshot_download(weights, allow_patterns=["config.json", name], max_workers=1))
            if _complete(folder):
                return folder
        cause = "the model has no weight file"
    except Exception as error:  # the hub client passes on its HTTP library's own errors, which share no base class
        cause = type(error).__name__
    raise InputError(
        f"cannot fetch the weights {weights} ({cause}); check the name and the connection to huggingface.co, "
        "or set the network's `weights` key to a local folder with a copy, such as backbone.weights=DIR"
    )


WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


def weight_file(folder: Path) -> Path | None:
    return next((folder / name for name in WEIGHT_FILES if (folder / name).is_file()), None)


def _complete(folder: Path) -> bool:
    return (folder / "config.json").is_file() and weight_file(folder) is not None


@cache
def runtime_identity(weights: str, device: str, precision: str) -> str:
    """What, beside its settings, decides a network's output: the weights' revision, the device and the precision."""
    folder = weights_folder(weights)
    if folder.parent.name == "snapshots":
        revision = folder.name
    else:
        revision = fingerprint([file_digest(file) for file in (folder / "config.json", weight_file(folder)) if file])
    return fingerprint(revision, choose_device(device).type, str(choose_dtype(precision, device)))


def normalise(images: np.ndarray, device: torch.device) -> torch.Tensor:
    """(N, H, W, 3) uint8 to (N, 3, H, W) float32 with ImageNet's mean and spread removed."""
    # Along whole rows, since torch is ten times slower when it broadcasts over three values.
    mean, std = (
        255 * torch.tensor(values * images.shape[2], device=device) for values in (IMAGENET_MEAN, IMAGENET_STD)
    )
    rows = torch.tensor(images, device=device).flatten(2).float()
    return rows.sub_(mean).div_(std).unflatten(2, (-1, 3)).permute(0, 3, 1, 2)

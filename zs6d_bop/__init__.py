"""Training-free 6D pose estimation from a mesh and a photo."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .estimator import Estimator

__all__ = ["Estimator"]


def __getattr__(name: str) -> type:
    # Lazy, so that scoring and `--help` do not wait for torch.
    if name == "Estimator":
        from importlib import import_module

        return import_module(".estimator", __name__).Estimator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Training-free 6D pose estimation from a mesh and a photo."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .estimator import Estimator
    from .io.views import View
    from .tracker import Tracker

__all__ = ["Estimator", "Tracker", "View"]
_HOMES = {"Estimator": ".estimator", "Tracker": ".tracker", "View": ".io.views"}


def __getattr__(name: str) -> type:
    # Lazy, so that scoring and `--help` do not wait for torch.
    if name in _HOMES:
        from importlib import import_module

        return getattr(import_module(_HOMES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

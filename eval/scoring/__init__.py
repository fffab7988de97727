"""BOP's scores for any method's results, without torch or OpenGL."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .frame import score

__all__ = ["score"]


def __getattr__(name: str) -> Any:
    # Lazy, so that `zs6d score` does not wait for pandas.
    if name == "score":
        from .frame import score

        return score
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

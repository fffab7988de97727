"""Users' own classes: finding one, and making an edit to it reach the cache keys."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import cache_key, file_digest
from zs6d_bop.sources import files_under, holds_working_folder, is_ours

TARGET = "_target_"


@dataclass(frozen=True, eq=False)
class Plugin:
    """Stands in for a user's object. Its settings make its key, since its attributes may change as it works."""

    part: Any
    node: Mapping[str, Any]  # its settings, as in the config
    arguments: Mapping[str, Any]  # the same, built

    @cached_property
    def identity(self) -> str:
        named = (Path(value) for value in _leaves(self.node) if isinstance(value, str | Path))
        places = [path for path in named if os.path.exists(path)]  # noqa: PTH110 - Path.exists raises for long text
        files = [file for path in places if not holds_working_folder(path) for file in sorted(files_under(path))]
        # Built-in parts and base classes know of more, such as the weights' revision and the device.
        parts = [self.arguments[name] for name, node in self.node.items() if isinstance(node, dict) and TARGET in node]
        bases = [base for base in type(self.part).__mro__ if is_ours(base.__module__) and "identity" in vars(base)]
        inherited = self.part.identity if bases else None
        return cache_key(type(self.part), repr(self.node), [file_digest(file) for file in files], parts, inherited)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.part, name)
        return _with_library_threads(member) if inspect.ismethod(member) else member

    def at(self, layer: int, facet: str) -> Plugin:
        """Of a backbone. What it gives is the user's too."""
        return Plugin(self.part.at(layer, facet), {**self.node, "at": (layer, facet)}, self.arguments)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return _with_library_threads(self.part)(*arguments, **keywords)


def _with_library_threads(call: Callable[..., Any]) -> Callable[..., Any]:
    from zs6d_bop.networks.parallel import library_threads  # late, since `zs6d download` needs no torch

    return library_threads()(call)


def locate(target: str) -> type:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that a file here hides no installed package
    module, _, name = target.rpartition(".")
    try:
        if module.startswith("."):
            raise ImportError("it is relative")
        cls = getattr(import_module(module), name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(
            f"cannot load _target_={target} ({error}); name a MODULE.CLASS that is installed or in this folder"
        ) from error
    if not isinstance(cls, type):
        raise InputError(f"_target_={target} is not a class; wrap it in one whose __call__ does the work")
    return cls


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value

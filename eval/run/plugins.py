"""Users' own classes: finding one, and making an edit to it reach the cache keys."""

import ast
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import fingerprint

from .files import digest

OUR_PACKAGES = ("zs6d_bop", "cnos_frontend", "bop_eval")


@dataclass(frozen=True, eq=False)
class Plugin:
    """Stands in for a user's object, and gives it an identity that follows its code."""

    part: Any
    identity: str

    def __getattr__(self, name: str) -> Any:
        return getattr(self.part, name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.part(*arguments, **keywords)


def locate(target: str) -> type:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that a file here hides no installed package
    module, _, name = target.rpartition(".")
    try:
        cls = getattr(import_module(module), name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(
            f"cannot load _target_={target} ({error}); name a MODULE.CLASS that is installed or in this folder"
        ) from error
    if not isinstance(cls, type):
        raise InputError(f"_target_={target} is not a class; wrap it in one whose __call__ does the work")
    return cls


def is_builtin(cls: type) -> bool:
    return cls.__module__.partition(".")[0] in OUR_PACKAGES


def source_stamp(cls: type, node: Mapping[str, Any]) -> str:
    """A hash of a plug-in's settings, the files that they name, its package, and the local modules that it imports."""
    files: set[Path] = set()
    waiting, seen = [cls.__module__.partition(".")[0]], set(OUR_PACKAGES)
    while waiting:
        seen.add(module := waiting.pop())
        for file in sorted(_files_of(module) - files):
            files.add(file)
            if file.suffix == ".py":
                waiting += [name for name in _imports(file) if name not in seen and _is_local(name)]
    for path in (Path(value) for value in _leaves(node) if isinstance(value, str | Path)):
        if os.path.exists(path) and not _holds_working_folder(path):  # noqa: PTH110 - Path.exists raises for long text
            files |= _files_under(path, "*")
    return fingerprint(repr(node), sorted(map(digest, files)))


def _files_of(module: str) -> set[Path]:
    spec = importlib.util.find_spec(module)
    places = map(Path, spec.submodule_search_locations or [spec.origin or module]) if spec else ()
    return {file for place in places for file in _files_under(place, "*.py" if _holds_working_folder(place) else "*")}


def _files_under(path: Path, pattern: str) -> set[Path]:
    found = (path, *path.rglob(pattern))
    return {file for file in found if file.is_file() and not {"__pycache__", ".git"} & set(file.parts)}


def _holds_working_folder(path: Path) -> bool:
    """Then it also holds the run's own results, which must not change its key."""
    return Path.cwd().is_relative_to(path.resolve())


def _imports(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # then nothing imports it
        return
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            yield statement.module.partition(".")[0]


def _is_local(module: str) -> bool:
    """Whether it is code that the user edits, as opposed to an installed library."""
    spec = None if module in sys.stdlib_module_names or module == "__main__" else importlib.util.find_spec(module)
    place = spec and next(iter(spec.submodule_search_locations or []), spec.origin)
    libraries = {Path(sysconfig.get_path(kind)).name for kind in ("purelib", "platlib")} | {"dist-packages"}
    return bool(place) and not libraries & set(Path(str(place)).parts)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value

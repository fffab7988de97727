"""One value of the config, read as its field's annotation says."""

from contextlib import suppress
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import expanded

_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a path",
    NoneType: "null",
}


class Typed(str):
    """A value as it stood on the command line, not yet parsed."""


def read_value(key: str, value: Any, annotation: Any) -> Any:
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    if isinstance(value, Typed):
        text = str(value)
        wants_text = set(options) <= {str, Path, NoneType}
        # Text needs no quotes, although Hydra's grammar would reject a path with a comma or an accent.
        value = text if wants_text and text != "null" and not text.startswith(("'", '"')) else parse(text)
    for option in options:
        with suppress(TypeError):
            return _as(option, value, key)
    raise InputError(f"{key} must be {' or '.join(map(_kind, options))}, not {value!r}")


def parse(text: str) -> Any:
    """By Hydra's grammar. What that rejects is plain text."""
    with suppress(HydraException):
        (override,) = OverridesParser.create().parse_overrides([f"key={text}"])
        if not override.is_sweep_override():
            return override.value()
    return text


def _as(option: Any, value: Any, key: str) -> Any:
    origin, arguments = get_origin(option) or option, get_args(option)
    if origin is Literal:
        if value not in arguments:
            raise TypeError
    elif origin is float and type(value) is int:
        return float(value)  # 1 and 1.0 must give one cache key
    elif origin is Path and isinstance(value, str | Path):
        return expanded(value)
    elif origin is tuple and isinstance(value, list | tuple):
        kinds = arguments[:1] * len(value) if ... in arguments else arguments or (Any,) * len(value)
        if len(kinds) != len(value):
            raise TypeError
        return tuple(read_value(key, item, kind) for item, kind in zip(value, kinds))
    elif origin in (*_KINDS, tuple) and type(value) is not origin:
        raise TypeError
    return value


def _kind(option: Any) -> str:
    arguments = get_args(option)
    if get_origin(option) is Literal:
        return " or ".join(map(str, arguments))
    count = "" if ... in arguments or not arguments else f" of {len(arguments)}"
    return _KINDS.get(option, f"a list{count} in brackets, such as [1,2]")

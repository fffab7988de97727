"""Options that argparse cannot check."""

import argparse
from collections.abc import Sequence

from zs6d_bop.errors import InputError
from zs6d_bop.records import ObjectId


def for_each[T](names: Sequence[ObjectId], values: Sequence[T], option: str) -> T | dict[ObjectId, T] | None:
    """None, the one value for all meshes, or a value by name."""
    if len(values) < 2:
        return next(iter(values), None)
    if len(values) != len(names):
        raise InputError(f"give {option} once, or once for each --mesh: there are {len(values)} for {len(names)}")
    return dict(zip(names, values))


def numbers_in(text: str, option: str, form: str) -> list[float]:
    """As many as `form` has names."""
    words = text.strip("()[] ").replace(",", " ").split()
    try:
        if len(words) == len(form.split(",")):
            return [float(word) for word in words]
    except ValueError:
        pass
    raise InputError(f"{option} must be the numbers {form}, not {text!r}")


def refuse_beside(arguments: argparse.Namespace, given: str, *others: str) -> None:
    for option in others:
        if getattr(arguments, option):
            raise InputError(f"--{option} does not go with {given}")

"""A study's config: tables, each a grid of runs."""

from dataclasses import dataclass, field
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import expanded

from ..run.config import CONF, options

SPLITS = (None, "object", "symmetry")
EXTRAS = ("time", "stages", "onboarding", "calibration", "published")

type Axis = dict[str, list[str]]  # for each point's name, its overrides


@dataclass
class Table:
    title: str
    # By key, a list of its values; or by any name, points with their overrides. The table compares along the last.
    axes: dict[str, Any]
    shared: list[str] = field(default_factory=list)  # overrides for each of its runs
    split: str | None = None  # also give the AR by "object" or by "symmetry"
    show: list[str] = field(default_factory=lambda: ["time"])  # from EXTRAS

    def __post_init__(self) -> None:
        if self.split not in SPLITS or not set(self.show) <= set(EXTRAS):
            raise ValueError(f"split may be object or symmetry, and show may hold {', '.join(EXTRAS)}")
        if not self.axes or not all(points and isinstance(points, list | dict) for points in self.axes.values()):
            raise ValueError("a table needs axes, each a list of values or a mapping from names to overrides")

    def points(self) -> dict[str, Axis]:
        return {
            key: {str(name): list(map(str, overrides or ())) for name, overrides in values.items()}
            if isinstance(values, dict)
            else {text: [f"{key}={text}"] for text in map(_as_typed, values)}
            for key, values in self.axes.items()
        }


@dataclass
class Study:
    title: str
    tables: dict[str, Table]
    shared: list[str] = field(default_factory=list)  # overrides for every run; the user's own come after them


def read_study(name: str) -> Study:
    path = CONF / "study" / f"{name}.yaml" if name in options("study") else expanded(name)
    if not path.is_file():
        raise InputError(f"study must be a YAML file or one of {', '.join(options('study'))}, not {name!r}")
    try:
        study = OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Study), OmegaConf.load(path)))
    except (OmegaConfBaseException, yaml.YAMLError, ValueError, TypeError, OSError) as error:
        raise InputError(f"{path} is not a study: {' '.join(str(error).split())}") from error
    assert isinstance(study, Study)
    if not study.tables or not all(name.replace("-", "_").isidentifier() for name in study.tables):
        raise InputError(f"{path} needs tables, with names of letters, digits and _, since files are named after them")
    return study


def _as_typed(value: Any) -> str:
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

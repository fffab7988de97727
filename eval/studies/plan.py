"""From a study and the user's arguments to the config of every run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import fingerprint
from zs6d_bop.io.files import expanded

from ..run.config import GROUPS, Config, read_config, split_overrides
from ..run.folder import RUNS
from ..run.parts import UnknownKey
from ..run.values import Typed, read_value
from .study import Study, Table, read_study

OWN_KEYS = ("study", "tables", "out", "overwrite")  # these belong to the study, and not to its runs
DEFAULT_STUDY = "counts"
OUTER_AXES = ("dataset", "method")  # a table compares along these only if it has no other axis


@dataclass(frozen=True)
class Variant:
    point: dict[str, str]  # its place on each axis
    config: Config
    labels: dict[str, str]  # without what the axes say already


@dataclass(frozen=True)
class Plan:
    name: str
    study: Study
    variants: dict[str, list[Variant]]  # by table
    arguments: list[str]  # those that decide the results
    out: Path | None
    overwrite: bool
    source: str  # the study's name or file


def make_plan(overrides: Sequence[str]) -> Plan:
    given = split_overrides(overrides)
    arguments = deciding_arguments(given)
    own = {key: Typed(given.pop(key)) for key in OWN_KEYS if key in given}
    swept = {key: values for key, value in given.items() if "/" not in key and len(values := listed(value)) > 1}
    swept = {key: swept[key] for key in sorted(swept, key=lambda key: key not in OUTER_AXES)}
    if "study" not in own and swept.keys() - OUTER_AXES:
        title = f"{'Accuracy' if 'task' in given else 'AR'} and time against {' and '.join(swept)}"
        name, study = "sweep", Study("Sweep", {"sweep": Table(title, {**swept})})
    else:
        name, study = Path(own.get("study", DEFAULT_STUDY)).stem, read_study(own.get("study", DEFAULT_STUDY))
    tables = _with_axes(_chosen(study.tables, own.get("tables")), given, swept)
    plain = {key: value for key, value in given.items() if key not in swept}
    grid = _Grid(plain)
    variants = {key: grid.variants(table, [*study.shared, *table.shared]) for key, table in tables.items()}
    grid.require_all_used()
    out = read_value("out", own.get("out"), Path | None)
    overwrite = read_value("overwrite", own.get("overwrite", False), bool)
    return Plan(name, replace(study, tables=tables), variants, arguments, out, overwrite, own.get("study", name))


def deciding_arguments(given: Mapping[str, str]) -> list[str]:
    """Those that decide the results."""
    return [f"{key}={value}" for key, value in given.items() if not re.match(r"(out|overwrite)$|cluster\.", key)]


def default_folder(kind: str, arguments: Sequence[str]) -> Path:
    return RUNS / f"{kind}_{fingerprint(sorted(arguments))[:8]}"


def listed(value: str) -> list[str]:
    """The values between commas. Commas in brackets, in quotes or in the name of a file separate nothing."""
    if value.startswith(("'", '"')) or expanded(value).exists():
        return [value]
    return [part.strip() for part in re.split(r",(?![^\[\]]*\])", value) if part.strip()]


def _chosen(tables: dict[str, Table], names: str | None) -> dict[str, Table]:
    for name in set(listed(names or ",")) - tables.keys():
        raise InputError(f"tables may hold {', '.join(tables)}, not {name!r}")
    return {name: table for name, table in tables.items() if not names or name in listed(names)}


def _with_axes(tables: dict[str, Table], given: Mapping[str, str], swept: Mapping[str, list[str]]) -> dict[str, Table]:
    """The user's values replace those of an axis. A list for a key that no table varies becomes an axis of all."""
    added = {key: values for key, values in swept.items() if all(key not in table.axes for table in tables.values())}
    changed = {}
    for name, table in tables.items():
        own = {key: listed(given[key]) for key in table.axes.keys() & given.keys()}
        changed[name] = replace(table, axes=added | table.axes | own)
    return changed


class _Grid:
    """A key of the user's reaches the runs that have it, and is an error only if none has."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = given
        self._unused: dict[str, InputError | None] = dict.fromkeys(given)

    def variants(self, table: Table, shared: Sequence[str]) -> list[Variant]:
        axes = table.points()
        variants = []
        for names in product(*axes.values()):
            own = split_overrides([override for axis, name in zip(axes.values(), names) for override in axis[name]])
            config = self._config(split_overrides(shared), own, names)
            templates, views = config.tree["matcher"].get("templates"), config.tree["views"].get("count")
            if "matcher.templates" in own and templates and views and templates > views:
                continue
            unvaried = {key: value for key, value in config.changes.items() if key in GROUPS or key not in own}
            labels = replace(config, changes=unvaried).labels()
            point = {axis: labels[axis] if axis == "detector" else name for axis, name in zip(axes, names)}
            variants.append(Variant(point, config, labels))
        if not variants:
            raise InputError("every value of matcher.templates is more than there are views; raise views.count")
        return variants

    def _config(self, shared: Mapping[str, str], own: Mapping[str, str], names: Sequence[str]) -> Config:
        # `lmo/every=5` is `every=5` for the runs at the point `lmo`, and wins over a plain `every`.
        scoped = sorted((key.rpartition("/") for key in self._given), key=lambda parts: bool(parts[0]))
        typed_as = {key: scope + slash + key for scope, slash, key in scoped if not scope or scope in names}
        while True:
            changes = {
                "report": "false",
                **shared,
                **{key: self._given[typed] for key, typed in typed_as.items()},
                **own,
            }
            if changes.get("detector") == "cnos" and "detector.path" in changes:
                changes["detector"] = "file"  # masks that CNOS made earlier stand in for running it
            try:
                config = read_config([f"{key}={value}" for key, value in changes.items()])
            except UnknownKey as error:
                faulty = [key for key in typed_as if f"{key}.".startswith(f"{error.key}.")]
                if not faulty:
                    raise
                for typed in map(typed_as.pop, faulty):
                    if typed in self._unused:
                        self._unused[typed] = error
                continue
            for typed in typed_as.values():
                self._unused.pop(typed, None)
            return config

    def require_all_used(self) -> None:
        for key, error in self._unused.items():
            raise error or InputError(f"no run of this study is at a point named {key.rpartition('/')[0]!r}, for {key}")

"""From `key=value` arguments to a complete, checked config."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from zs6d_bop.errors import InputError

from .parts import Node, UnknownKey, build, complete, merged, settings_of, unknown_key
from .plugins import TARGET, locate
from .settings import RunSettings
from .values import Typed

if TYPE_CHECKING:
    from zs6d_bop.method import Method

CONF = Path(str(files("zs6d_bop.conf")))
GROUPS = ("dataset", "method", "detector", "renderer", "backbone", "scorer")
FOR_DETECTION = {"threshold": 0.0, "doubtful": True}  # a doubtful pose at the end of the list costs no mAP
SHARED_PARTS = ("segmenter",)
SHARED = ("device", "precision", *SHARED_PARTS)  # given at the top, these reach every part with a field of that name


@dataclass(frozen=True)
class Config:
    changes: dict[str, str]  # the user's keys and values, as typed
    choices: dict[str, str]  # per group
    tree: Node  # every key with its value

    @property
    def overrides(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.changes.items()]

    def settings(self) -> RunSettings:
        return RunSettings(**self._build(RunSettings))

    def method(self) -> Method:
        from zs6d_bop.method import Method

        return Method(**self._build(Method))

    def labels(self) -> dict[str, str]:
        """For tables: each group's choice, with the keys that the user changed in it."""
        from zs6d_bop.method import Method

        labels = {}
        for group in GROUPS[1:]:
            owned = {field.name for field in fields(Method)} - {*GROUPS} | {"estimator", "precision", *SHARED_PARTS}
            roots, prefix = (owned, "") if group == "method" else ({group}, f"{group}.")
            changed = {key: value for key, value in self.changes.items() if key.partition(".")[0] in roots - {key}}
            changed |= {key: value for key, value in self.changes.items() if key in roots - {group}}
            name = changed.pop(f"{prefix or 'estimator.'}{TARGET}", self.choices[group])
            details = [f"{key.removeprefix(prefix)}={_short(key, value)}" for key, value in changed.items()]
            labels[group] = f"{name} ({', '.join(details)})" if details else name
        return labels

    def yaml(self) -> str:
        plain = json.loads(json.dumps({"overrides": self.overrides, "choices": self.choices, **self.tree}, default=str))
        return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)

    def _build(self, cls: type) -> dict[str, Any]:
        return {field.name: build(self.tree[field.name]) for field in fields(cls)}


def read_config(overrides: Sequence[str]) -> Config:
    from zs6d_bop.method import Method

    changes = split_overrides(overrides)
    if "dataset.path" in changes:
        changes.setdefault("dataset", "folder")
    if "detector.path" in changes and f"detector.{TARGET}" not in changes:
        changes.setdefault("detector", "file")
    choices, preset = _compose({group: changes[group] for group in GROUPS if group in changes})
    restored = [key for key in settings_of(Method) if key not in GROUPS and changes.get(key) == "default"]
    given = _nested({key: value for key, value in changes.items() if key not in (*GROUPS, *restored)})
    name = given.get("dataset", {}).get("name") or preset["dataset"].get("name")
    by_dataset = preset.pop("by_dataset", {})
    preset = merged(preset, by_dataset.get(name, {}))
    preset = {key: value for key, value in preset.items() if key not in restored}
    if changes.get("task", "").strip("'\"") == "detection" and preset.get("verifier", {}) is not None:
        preset = merged(preset, {"verifier": FOR_DETECTION})
    for stage, keys in given.items():
        if isinstance(keys, dict) and TARGET not in keys and preset.get(stage, ...) is None:
            remedy = f"method={choices['method']} has no {stage} unless you add {stage}=default"
            raise UnknownKey(f"{stage}.{next(iter(keys))}", remedy)
    shared = {key: given[key] for key in SHARED if key in given}
    given = {key: value for key, value in given.items() if key not in SHARED_PARTS}
    tree = complete(settings_of(RunSettings) | settings_of(Method), merged(preset, given), shared)
    return Config(changes, choices, tree)


def method_from_overrides(overrides: Sequence[str]) -> Method:
    """For commands that have no data set, and so none of a run's keys."""
    from zs6d_bop.method import Method

    known = [*settings_of(Method), "method", *SHARED]
    for key in split_overrides(overrides):
        if key.partition(".")[0] not in known:
            raise unknown_key(key, known)
    config = read_config(overrides)
    if config.tree["detector"] and hasattr(locate(config.tree["detector"][TARGET]), "recorded"):
        raise InputError(f"detector={config.choices['detector']} needs a BOP data set; here, give masks with --mask")
    return config.method()


def split_overrides(overrides: Sequence[str]) -> dict[str, str]:
    """Of two values for one key the later wins. Hydra's `+key` and `~key` work, though no key needs them."""
    changes = {}
    for override in overrides:
        key, equals, value = (f"{override[1:]}=null" if override.startswith("~") else override).partition("=")
        if not (equals and value and all(key.lstrip("+").split("."))):
            raise InputError(f"expected key=value, such as dataset=lmo, not {override!r}")
        changes[key.lstrip("+")] = value
    return changes


def options(group: str) -> list[str]:
    return sorted(file.stem for file in (CONF / group).glob("*.yaml"))


def _compose(chosen: Mapping[str, str]) -> tuple[dict[str, str], Any]:
    for group, choice in chosen.items():
        if choice not in options(group):
            raise InputError(f"{group} must be one of {', '.join(options(group))}, not {choice!r}")
    with initialize_config_dir(str(CONF), version_base="1.3"):
        composed = compose("config", [f"{group}={name}" for group, name in chosen.items()], return_hydra_config=True)
    choices = {group: composed.hydra.runtime.choices[group] for group in GROUPS}
    return choices, OmegaConf.to_container(OmegaConf.masked_copy(composed, list({*composed} - {"hydra"})), resolve=True)


def _nested(changes: Mapping[str, str]) -> Node:
    root: Node = {}
    for key in sorted(changes):  # a key comes before the keys inside it
        *path, name = key.split(".")
        node = root
        for step in path:
            node = node.setdefault(step, {})
            if not isinstance(node, dict):
                raise InputError(f"{key} cannot be set together with {step}={node}; leave out one of them")
        node[name] = Typed(changes[key])
    return root


def _short(key: str, value: str) -> str:
    return Path(value).name if Path(value).is_absolute() or key.endswith(".path") else value

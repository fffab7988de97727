"""The keys that belong to a run and to none of its stages."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from zs6d_bop.errors import InputError


def _at_least_one(**values: int | None) -> None:
    for key, value in values.items():
        if value is not None and value < 1:
            raise InputError(f"{key} must be 1 or more, not {value}")


@dataclass(frozen=True)
class Cluster:
    """Where the work runs."""

    launcher: Literal["local", "slurm"] = "local"  # local (processes on this machine) or slurm
    shards: int | None = None  # parts that a run's images are split into; null is one a worker
    workers: int | None = None  # jobs at a time; null is one per GPU or else one here, and 16 on Slurm
    partition: str | None = None  # Slurm's partition; null is the default one
    account: str | None = None  # the Slurm account to charge
    minutes: int = 240  # Slurm's time limit for a job
    cpus: int = 2  # cores for a Slurm job
    gpus: int = 0  # GPUs for a Slurm job
    memory_gb: int = 8  # memory for a Slurm job

    def __post_init__(self) -> None:
        _at_least_one(**{f"cluster.{key}": getattr(self, key) for key in ("shards", "workers", "minutes", "cpus")})


@dataclass(frozen=True)
class RunSettings:
    dataset: Any = None  # the data set
    scorer: Any = None  # what scores the CSV
    estimator: Any = None  # a plug-in that replaces the whole pipeline, named by `estimator._target_`
    # localisation is told each image's objects and counts; detection gets all meshes, and is scored by mAP
    task: Literal["localisation", "detection"] = "localisation"
    depth: bool = False  # whether the method also gets the set's depth images; the run is then labelled RGB-D
    multiview: bool = False  # whether the method gets each group of views at once; `every` and `limit` count groups
    targets: str | None = None  # a targets file, by name inside the data set or by path; null is the task's own
    every: int = 1  # use every Nth image
    limit: int | None = None  # then only the first N images
    out: Path | None = None  # the run's folder; null is one under `results/runs/`, named from the settings
    overwrite: bool = False  # whether to replace a different run's results in `out`
    report: bool = True  # whether to write report.html
    device: Literal["auto", "cpu", "cuda"] = "auto"  # auto, cpu or cuda
    precision: str = "auto"  # auto, float32, bfloat16, float16 or int8
    # the step that ground truth replaces: view, matches or choice
    oracle: Literal["view", "matches", "choice"] | None = None
    cluster: Cluster = field(default_factory=Cluster)

    def __post_init__(self) -> None:
        _at_least_one(every=self.every, limit=self.limit)

"""A peer's side of the benchmark. This and what it imports run where Open3D is, and know nothing of zs6d."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import open3d

from .matchers import Fpfh, PointPairs
from .scene import Model, Scene

MATCHERS: dict[str, type[PointPairs | Fpfh]] = {"ppf": PointPairs, "fpfh": Fpfh}


@contextmanager
def counted(costs: dict[str, Any]) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    costs["seconds"] = costs.get("seconds", 0) + time.perf_counter() - wall
    costs["cpu_seconds"] = costs.get("cpu_seconds", 0) + time.process_time() - cpu


def main(work: Path) -> None:
    open3d.utility.random.seed(0)
    task = json.loads((work / "task.json").read_text())
    matcher = MATCHERS[task["method"]](**task["settings"])
    frames: list[dict[str, Any]] = [{"poses": []} for _ in task["counts"]]
    scenes, onboarding = [], []
    for number, frame in enumerate(frames):
        arrays = dict(np.load(work / f"frame{number}.npz"))
        with counted(frame):
            scenes.append(Scene(**arrays))
    for name in sorted({name for counts in task["counts"] for name in counts}):  # a table of pairs takes much memory
        arrays, costs = dict(np.load(work / f"object{name}.npz")), dict[str, float]()
        with counted(costs):
            model = Model(arrays["surface"], float(arrays["diameter"]))
            match = matcher.prepared(model)
        onboarding.append(costs["cpu_seconds"])
        for scene, frame, counts in zip(scenes, frames, task["counts"]):
            if name in counts:
                with counted(frame):
                    poses = [pose for cluster in scene.clusters_for(model) for pose in match(cluster, counts[name])]
                    best = scene.best(model, poses, counts[name])
                frame["poses"] += [(int(name), score, pose.tolist()) for score, pose in best]
    (work / "answer.json").write_text(json.dumps({"frames": frames, "onboarding": onboarding}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Whether a mesh's format, units and origin, or a photo's size, change the pose.

An LM-O mesh is written to each format, in metres and with a shifted origin, and its photo is enlarged to 12 megapixels.
Each pose is compared with the one from the original files, and with the true one. Needs BOP_PATH.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from bop_eval.datasets.targets import ImageId
from bop_eval.datasets.truth import GroundTruth
from bop_eval.run.config import method_from_overrides
from bop_eval.scoring.tables import format_table
from scipy.spatial.transform import Rotation

from zs6d_bop.estimator import Estimator
from zs6d_bop.geometry.camera import resized_intrinsics
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.io.images import write_image
from zs6d_bop.method import Method
from zs6d_bop.records import Photo, Pose

from ..datasets import dataset_named
from .exports import SUFFIXES, export

SHIFT = np.array([0.3, -0.2, 0.5])  # metres, added to every vertex
MOST_DEGREES, MOST_SHARE = 5.0, 0.05


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--object", type=int, default=5, help="default: the watering can")
    parser.add_argument("--image", type=int, default=3, help="default: the first of the tuning subset")
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    arguments = parser.parse_args()
    dataset, image = dataset_named("lmo"), ImageId(2, arguments.image)
    mesh, photo = dataset.mesh(arguments.object), dataset.photo(image)
    true = next(instance for instance in GroundTruth(dataset).instances(image) if instance.obj_id == arguments.object)

    with TemporaryDirectory() as folder:
        found = dict(_poses(mesh, photo, method_from_overrides(arguments.overrides), Path(folder)))
    rows = []
    for case, poses in found.items():
        degrees, share = _gap(mesh, poses, found["original"])
        true_degrees, true_share = _gap(mesh, poses, [Pose(arguments.object, true.R, true.t, 1.0)])
        rows.append(
            {
                "input": case,
                "from the original": f"{degrees:.1f}°, {share:.1%}",
                "from the truth": f"{true_degrees:.1f}°, {true_share:.1%}",
                "same pose": "yes" if degrees <= MOST_DEGREES and share <= MOST_SHARE else "NO",
            }
        )
    print(f"LM-O object {arguments.object} in {image}. Distances are of its centre, as a share of its diameter.")
    print(format_table(rows))
    return int(any(row["same pose"] != "yes" for row in rows))


def _poses(mesh: Mesh, photo: Photo, method: Method, folder: Path) -> Iterator[tuple[str, list[Pose]]]:
    """Each case's pose, if it has one, brought back to the original mesh's frame."""
    estimator = Estimator({"part": mesh}, method)
    yield "original", estimator(photo.rgb, photo.K, count=1)

    scale = 4000 / photo.rgb.shape[1]
    write_image(folder / "large.jpg", cv2.resize(photo.rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC))
    yield "photo at 12 megapixels", estimator(folder / "large.jpg", resized_intrinsics(photo.K, scale, scale), count=1)

    for suffix in SUFFIXES:
        export(replace(mesh, vertices=mesh.vertices / 1000 + SHIFT), folder / f"part{suffix}")
        estimator = Estimator.from_meshes({"part": folder / f"part{suffix}"}, "m", method=method)
        poses = [replace(pose, t=pose.t + pose.R @ SHIFT * 1000) for pose in estimator(photo.rgb, photo.K, count=1)]
        yield suffix[1:].upper() + ("" if estimator.meshes["part"].coloured else ", colourless"), poses


def _gap(mesh: Mesh, poses: list[Pose], references: list[Pose]) -> tuple[float, float]:
    if not (poses and references):
        return np.inf, np.inf
    pose, reference = poses[0], references[0]
    distance = np.linalg.norm((pose.R - reference.R) @ mesh.centre + pose.t - reference.t)
    return float(np.degrees(Rotation.from_matrix(pose.R @ reference.R.T).magnitude())), float(distance) / mesh.diameter


if __name__ == "__main__":
    raise SystemExit(main())

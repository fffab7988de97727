"""The options of the commands that take a user's own meshes and camera."""

import argparse
from pathlib import Path

CAMERA_METAVAR = "FILE|fx,fy,cx,cy"
CAMERA_HELP = (
    "in pixels; or a 3x3 matrix as text, or a calibration file of BOP, OpenCV, ROS, RealSense, Open3D, "
    "Kalibr, EuRoC, ORB-SLAM, COLMAP, nerfstudio, MATLAB or NumPy; FILE#NAME picks one of its cameras"
)


def add_meshes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mesh",
        type=Path,
        action="append",
        required=True,
        metavar="FILE",
        help="PLY, OBJ, STL, OFF, glTF, DAE, 3MF or STEP; repeatable",
    )
    parser.add_argument(
        "--units",
        choices=["mm", "cm", "m", "in"],
        action="append",
        default=[],
        help="of the meshes that carry none (PLY, OBJ, STL, OFF), or of a glTF that is not in metres; "
        "give it once, or once for each --mesh",
    )


def add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--depth-scale",
        type=float,
        metavar="MM",
        help="mm for each unit of the depth: 1000 for metres (default: the camera file's depth_scale, or else 1; "
        "a file of floats has no default)",
    )
    add(
        "--count",
        type=int,
        action="append",
        default=[],
        metavar="N",
        help="how many of each object there are, once or for each --mesh (default: all that it is confident of)",
    )
    add("--start", type=Path, metavar="POSES.json", help="rough poses to start from, in the form of poses.json")
    add("--no-colours", action="store_true", help="ignore the meshes' colours, if they are not the real object's")
    add("--off-centre", action="store_true", help="confirm a principal point that is far from the image's centre")
    add("--true-size", action="store_true", help="confirm a size that puts an object within 20 mm or beyond 50 m")
    add("--longest-side", type=int, metavar="PIXELS", help="shrink larger photos to this (default: 1280)")
    add("--overwrite", action="store_true", help="replace the results of a different run in --out")
    add("overrides", nargs="*", metavar="key=value", help="settings of the method, such as device=cuda or seed=1")

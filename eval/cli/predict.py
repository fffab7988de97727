"""Find the poses of your own meshes in your own photos.

Writes poses.json, symmetries.json and an overlay of each image. A point x of the mesh file, converted to mm, lies at
R x + t in the camera's frame (x right, y down, z forward), and t is in mm. The same pose is also given as a position in
metres and a quaternion (x, y, z, w). With --views, poses are in the world's frame.
"""

import argparse
from pathlib import Path

from .objects import CAMERA_HELP, CAMERA_METAVAR, add_meshes, add_settings
from .once import note_repeats, refuse_repeats

EXAMPLES = """examples:
  zs6d predict --mesh mug.obj --units m --image photo.jpg --camera 600,600,320,240 --out poses
  zs6d predict --mesh bolt.step --mesh nut.step --image photos --camera calibration.yaml --out poses
  zs6d predict --mesh part.stl --units mm --image bin.png --camera K.txt --count 3 --out poses device=cuda
  zs6d predict --mesh part.step --image rgb --depth depth --camera camera.json --range 400,900 --out poses
  zs6d predict --mesh part.step --image photo.jpg --camera K.txt --start rough.json --out poses
  zs6d predict --mesh part.step --views views.json --out poses"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    note_repeats(parser)
    add = parser.add_argument
    add_meshes(parser)
    add(
        "--image",
        type=Path,
        action="append",
        metavar="FILE_OR_DIR",
        help="a photo, or a folder of photos; repeatable, and all from one camera",
    )
    add("--camera", metavar=CAMERA_METAVAR, help=CAMERA_HELP)
    add(
        "--views",
        type=Path,
        metavar="VIEWS.json",
        help='in place of those two, several views of one scene: a list of {"image", "camera", "R", "t"} and '
        'optionally "depth", where R and t (mm) take the world to the camera',
    )
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add(
        "--mask",
        type=Path,
        action="append",
        default=[],
        metavar="FILE_OR_DIR",
        help="one instance, white on black; or a folder of masks named as the images are; repeatable",
    )
    add("--box", metavar="X0,Y0,X1,Y1", help="seek only objects whose centres lie in this part of the photo, in pixels")
    add("--range", metavar="NEAR,FAR", help="seek only objects at these distances from the camera, in mm")
    add(
        "--depth",
        type=Path,
        metavar="FILE_OR_DIR",
        help="registered to the photo: 16-bit PNG or TIFF, float TIFF or .npy; or a folder of files named as the "
        "images are",
    )
    add_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..predict.job import predict, predict_views
    from ..predict.request import read_request
    from ..predict.views import read_views_request

    refuse_repeats(arguments)
    if arguments.views:
        predict_views(read_views_request(arguments), arguments.out, arguments.overwrite)
        return 0
    return 0 if predict(read_request(arguments), arguments.out, arguments.overwrite) else 1

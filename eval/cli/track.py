"""Follow your own meshes through a video, a folder of frames, a ROS bag or a camera's stream.

It finds the objects by itself, and again when they were lost. Writes track.jsonl, with a line of poses for each frame,
and overlay.mp4. Ctrl-C ends it, and keeps the frames that were done.
"""

import argparse
from pathlib import Path

from .objects import CAMERA_HELP, CAMERA_METAVAR, add_meshes, add_settings
from .once import note_repeats, refuse_repeats

EXAMPLES = """examples:
  zs6d track --mesh mug.obj --units m --video clip.mp4 --camera 600,600,320,240 --count 1 --out track
  zs6d track --mesh part.step --video rgb --depth depth --camera camera.json --out track
  zs6d track --mesh part.step --video run.bag --topic /camera/color/image_raw --out track
  zs6d track --mesh mug.obj --units m --video 0 --camera calibration.yaml --out track"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    note_repeats(parser)
    add_meshes(parser)
    add = parser.add_argument
    add(
        "--video",
        required=True,
        metavar="FILE|DIR|BAG|INDEX",
        help="a video file, a folder of frames, a ROS 1 or ROS 2 bag, or a camera's index such as 0",
    )
    add("--camera", metavar=CAMERA_METAVAR, help=f"{CAMERA_HELP} (default: a bag's camera_info)")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add(
        "--topic",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME",
        help="a bag's colour, depth or camera_info topic, where several could be meant; repeatable",
    )
    add("--no-depth", action="store_true", help="leave a bag's depth aside")
    add(
        "--depth",
        type=Path,
        metavar="DIR",
        help="registered depth, named as the frames are; for a video file, one for each frame in natural order",
    )
    add("--fps", type=float, metavar="N", help="frames a second (default: the video's own, and 30 for a folder)")
    add_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..track.job import track
    from ..track.request import read_request

    refuse_repeats(arguments)
    arguments.overrides += [word for word in arguments.topic if "=" in word]  # --topic took those that followed it
    arguments.topic = [word for word in arguments.topic if "=" not in word]
    track(read_request(arguments), arguments.out, arguments.overwrite)
    return 0

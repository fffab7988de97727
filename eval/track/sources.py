"""What `--video` names."""

from pathlib import Path

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import blamed_on

from .frames import Source, SourceOptions

BAG_SUFFIXES = (".bag", ".db3", ".mcap")
_MOST_CAMERAS = 100  # OpenCV takes higher indices for the choice of a driver


def open_source(video: str, options: SourceOptions) -> Source:
    """A file or folder of that name goes before a camera of that index."""
    path = Path(video)
    if not video:
        raise InputError("--video is empty; give a video file, a folder of frames, a ROS bag or a camera's index")
    is_camera = video.isdecimal() and int(video) < _MOST_CAMERAS and not path.exists()
    if not is_camera:
        _require_contents(path)
    if path.name == "metadata.yaml":
        path = path.parent
    is_bag = (path / "metadata.yaml").is_file() if path.is_dir() else path.suffix.lower() in BAG_SUFFIXES
    _check_options(options, is_camera, is_bag)

    # Each kind's library takes time to import.
    if is_camera:
        from .camera import LiveCamera

        return LiveCamera(int(video), options)
    if is_bag:
        from .bag import Bag

        return Bag(path, options)
    if path.is_dir():
        from .folder import FrameFolder

        return FrameFolder(path, options)
    from .video import VideoFile

    return VideoFile(path, options)


def _require_contents(path: Path) -> None:
    with blamed_on(path):
        size = path.stat().st_size
        if path.is_dir():
            if not (path / "metadata.yaml").exists() and any(file.suffix in BAG_SUFFIXES for file in path.iterdir()):
                raise InputError("the folder has a bag's files, but no metadata.yaml; give one of the files")
        elif not path.is_file():
            raise InputError("this is no file or folder; give a camera by its index, as in --video 0")
        elif not size:
            raise InputError("the file is empty")


def _check_options(options: SourceOptions, is_camera: bool, is_bag: bool) -> None:
    if not (options.calibration or is_bag):
        raise InputError("give --camera; only a ROS bag brings its own calibration")
    if options.topics and not is_bag:
        raise InputError("--topic is for ROS bags, and --video is none")
    if options.depth and options.no_depth:
        raise InputError("give --depth or --no-depth, not both")
    if options.depth and (is_camera or is_bag):
        raise InputError("--depth is for a video file or a folder of frames; a bag's depth is chosen with --topic")
    if options.depth_scale and not (options.depth or is_bag):
        raise InputError("--depth-scale is given without --depth")
    if options.rate and is_bag:
        raise InputError("--fps is not for ROS bags, whose frames have their own times")

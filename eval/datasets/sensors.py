"""Sets with several sensors, which have `scene_camera_SENSOR.json`, `rgb_SENSOR/` and so on in each scene."""

from pathlib import Path

from zs6d_bop.errors import InputError

from .groups import ONLY_SENSOR, read_groups, usual_groups_file


def sensors_in(split: Path) -> list[str]:
    """Those of any scene. The cameras of a plain `scene_camera.json` are ONLY_SENSOR's."""
    names = {path.stem.removeprefix("scene_camera") for path in split.glob("*/scene_camera*.json")}
    return sorted(name.removeprefix("_") or ONLY_SENSOR for name in names if name[:1] in ("", "_"))


def scored_sensor(split: Path, wanted: str | None, usual: str | None) -> str:
    """`usual` is the preset's. Without either, BOP's groups of views name the scored sensor first."""
    sensors = sensors_in(split) or [ONLY_SENSOR]
    if wanted in sensors:
        return wanted
    if wanted == usual and ONLY_SENSOR in sensors:  # the training images of such a set have one camera
        return ONLY_SENSOR
    if wanted is not None:
        raise InputError(f"{split} has no scene_camera_{wanted}.json; its sensors are {', '.join(sensors)}")
    if ONLY_SENSOR in sensors or len(sensors) == 1:
        return ONLY_SENSOR if ONLY_SENSOR in sensors else sensors[0]
    if (path := usual_groups_file(split.parent, split.name)).is_file():
        first = {group[0].sensor for group in read_groups(path)}
        if len(first) == 1 and first <= set(sensors):
            return first.pop()
    raise InputError(f"{split} has the sensors {', '.join(sensors)}: name one, with dataset.sensor= or --sensor")

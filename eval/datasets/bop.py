"""A data set in BOP's layout: all that an estimator may see of it. Its ground truth is in truth.py."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.geometry.symmetry import Symmetries
from zs6d_bop.io.files import blamed_on
from zs6d_bop.io.images import as_rgb, opened
from zs6d_bop.io.meshes import read_mesh
from zs6d_bop.placement import Placement
from zs6d_bop.records import Photo

from .files import find_image, finite, picture_size, read_by_id, read_json, reading, whole
from .groups import ONLY_SENSOR, Group
from .mesh_checks import check_diameter, check_same_frame
from .scene_checks import check_cameras, check_truth, is_rotation
from .selection import choose_groups, choose_targets
from .sensors import scored_sensor, sensors_in
from .spec import BENCHMARK_SIZES, DatasetSpec, known_spec
from .symmetries import from_entries
from .targets import ImageId, Targets, Task
from .truth import GroundTruth

MODEL_FOLDERS = ("models", "models_cad", "models_reconst", "models_eval")


class BopDataset:
    def __init__(self, spec: DatasetSpec) -> None:
        root = spec.root()
        if root is None:
            raise InputError(_not_found(spec))
        self.root = root.resolve()
        self.spec = spec = spec.scored_as(self.root.name)
        self.name = spec.name or self.root.name
        self.title = spec.title or self.name
        self.split = spec.split or _only_split(self.root)
        if not (self.root / self.split).is_dir():
            raise InputError(f"{self.root} has no folder {self.split}; is it a whole data set in BOP's layout?")
        known = known_spec(self.name)
        usual = known.sensor if known else None
        self.sensor = scored_sensor(self.root / self.split, spec.sensor, usual)
        self.has_usual_sensor = self.sensor in (ONLY_SENSOR, usual)
        if known and not self.has_usual_sensor and spec.image_size == known.image_size:
            self.spec = replace(spec, image_size=None)
        self._cameras: dict[int, dict[int, Any]] = {}
        self._by_sensor = {self.sensor: self}

    def seen_by(self, sensor: str) -> BopDataset:
        """The same set, with the images, cameras and annotations of another of its sensors."""
        if sensor not in self._by_sensor:
            self._by_sensor[sensor] = BopDataset(replace(self.spec, split=self.split, sensor=sensor))
        return self._by_sensor[sensor]

    def scene_folder(self, scene_id: int) -> Path:
        return self.root / self.split / f"{scene_id:06d}"

    def in_scene(self, scene_id: int, name: str) -> Path:
        """This sensor's file or folder, by the name that it has in a set with one camera."""
        return self._of_sensor(self.scene_folder(scene_id) / name)

    def _of_sensor(self, path: Path) -> Path:
        return path if self.sensor == ONLY_SENSOR else path.with_stem(f"{path.stem}_{self.sensor}")

    def images(self) -> list[ImageId]:
        scenes = sorted(int(path.name) for path in (self.root / self.split).iterdir() if path.name.isdecimal())
        if self.sensor != ONLY_SENSOR:  # not every sensor need have seen every scene
            scenes = [scene_id for scene_id in scenes if self.in_scene(scene_id, "scene_camera.json").is_file()]
        return [ImageId(scene_id, im_id) for scene_id in scenes for im_id in sorted(self._scene_cameras(scene_id))]

    def targets(
        self, file: str | Path | None = None, every: int = 1, limit: int | None = None, task: Task = "localisation"
    ) -> Targets:
        """A set without a targets file has every image as a target. In detection, all objects have unknown counts.

        They come in the order of their ids. In detection it is the file's, which breaks ties between scores.
        """
        return choose_targets(self, file or self.spec.targets, every, limit, task)

    def groups(self, file: str | Path | None = None) -> list[Group]:
        """Those in `file` if it has any, or the split's own. Without either, the sensors' images of one id are one."""
        return choose_groups(self, file or self.spec.targets)

    def published_for(self, images: int, instances: int) -> Mapping[str, float]:
        """The published figures, if a score on so many targets can be compared with them."""
        known, size = known_spec(self.name), BENCHMARK_SIZES.get(self.name)
        other_split = known is not None and known.split not in (None, self.split)
        return {} if other_split or size not in (None, (images, instances)) else self.spec.published

    def _scene_cameras(self, scene_id: int) -> dict[int, Any]:
        if scene_id not in self._cameras:
            self._cameras[scene_id] = read_by_id(self.in_scene(scene_id, "scene_camera.json"))
        return self._cameras[scene_id]

    def K(self, image: ImageId) -> np.ndarray:
        with reading(self.in_scene(image.scene_id, "scene_camera.json")):
            K = finite(self._scene_cameras(image.scene_id)[image.im_id]["cam_K"], 3, 3)
            if min(K[0, 0], K[1, 1]) <= 0 or K[2].tolist() != [0, 0, 1]:
                raise ValueError(f"cam_K of {image} is not fx 0 cx 0 fy cy 0 0 1")
            return K

    def world_to_camera(self, image: ImageId) -> Placement:
        with reading(self.in_scene(image.scene_id, "scene_camera.json")):
            camera = self._scene_cameras(image.scene_id)[image.im_id]
            if not {"cam_R_w2c", "cam_t_w2c"} <= camera.keys():
                raise ValueError(f"{image} has no cam_R_w2c and cam_t_w2c, which several views need")
            R, t = finite(camera["cam_R_w2c"], 3, 3), finite(camera["cam_t_w2c"], 3)
            if not is_rotation(R):
                raise ValueError(f"cam_R_w2c of {image} is not a rotation")
        U, _, Vt = np.linalg.svd(R)  # rounded numbers would shear every pose on its way to the world and back
        return Placement(U @ Vt, t)

    def has_one_camera(self, scene_id: int) -> bool:
        """Not so where each image is cropped from a larger one, as on T-LESS."""
        images = [ImageId(scene_id, im_id) for im_id in self._scene_cameras(scene_id)]
        return all((self.K(image) == self.K(images[0])).all() for image in images)

    def depth_scale(self, image: ImageId) -> float:
        with reading(self.in_scene(image.scene_id, "scene_camera.json")):
            scale = finite(self._scene_cameras(image.scene_id)[image.im_id]["depth_scale"]).item()
            if scale <= 0:
                raise ValueError(f"the depth_scale of {image} is {scale:g}")
            return scale

    def image_path(self, image: ImageId, *folders: str) -> Path | None:
        paths = (find_image(self.in_scene(image.scene_id, folder), f"{image.im_id:06d}") for folder in folders)
        return next(filter(None, paths), None)

    @property
    def photo_folders(self) -> Sequence[str]:
        return [self.spec.images] if self.spec.images else ["rgb", "gray"]

    def photo_path(self, image: ImageId) -> Path:
        path = self.image_path(image, *self.photo_folders)
        if path is None:
            folder = self.in_scene(image.scene_id, self.photo_folders[0])
            raise InputError(f"the photo of {image} is missing from {folder}")
        return path

    def photo(self, image: ImageId, with_depth: bool = False) -> Photo:
        """As stored: BOP's intrinsics and poses refer to the grid of pixels, whatever an EXIF tag says."""
        path = self.photo_path(image)
        with blamed_on(path), opened(path) as picture:
            rgb = as_rgb(picture)
        return Photo(rgb, self.K(image), depth=self.depth(image) if with_depth else None)

    def view(self, image: ImageId, with_depth: bool = False) -> Photo:
        """The photo, with its camera's pose in the scene's world."""
        camera = self.world_to_camera(image)
        return replace(self.photo(image, with_depth), R=camera.R, t=camera.t)

    def without_depth(self, images: Iterable[ImageId]) -> list[ImageId]:
        return [image for image in images if self.image_path(image, "depth") is None]

    def depth_path(self, image: ImageId) -> Path:
        path = self.image_path(image, "depth")
        if path is None:
            raise InputError(f"the depth of {image} is missing from {self.in_scene(image.scene_id, 'depth')}")
        return path

    def depth(self, image: ImageId) -> np.ndarray:
        """(H, W) float32 in mm along z; 0 where nothing was measured."""
        path = self.depth_path(image)
        with blamed_on(path), opened(path) as picture:
            steps = np.asarray(picture)
        if steps.ndim != 2:
            raise InputError(f"{path} has colour channels, so it is not a depth image")
        depth = np.multiply(steps, np.float32(self.depth_scale(image)), dtype=np.float32)
        if steps.dtype.kind != "u":
            depth[~(np.isfinite(depth) & (depth > 0))] = 0
        return depth

    def require_depth(self, images: Iterable[ImageId]) -> None:
        """Fail now if an image has no depth, no scale for it, or only a picture of it."""
        for image in images:
            path = self.depth_path(image)
            self.depth_scale(image)
            with blamed_on(path), opened(path) as picture:
                if not picture.mode.startswith(("I", "F")):
                    raise InputError("it is an 8-bit or colour picture, and depth needs one channel of 16 bits or more")

    def image_size(self, image: ImageId) -> tuple[int, int]:
        """Width and height."""
        if path := self.image_path(image, "depth", *self.photo_folders):
            return picture_size(path)
        if size := next(self.stated_sizes(), None):
            return size
        raise InputError(f"the size of {image} is unknown: {self.root} has neither that image nor a camera.json")

    def stated_sizes(self) -> Iterator[tuple[int, int]]:
        """The images' width and height by the config, and by camera.json."""
        if self.spec.image_size:
            yield self.spec.image_size[0], self.spec.image_size[1]
        if (path := self._of_sensor(self.root / "camera.json")).is_file():
            with reading(path):
                camera = read_json(path)
                size = whole(camera["width"]), whole(camera["height"])
            yield size

    def _models_folder(self, *names: str) -> Path:
        for name in names:
            if (self.root / name).is_dir():
                return self.root / name
        raise InputError(f"{self.root} has no folder {names[0]} with the objects' meshes")

    @cached_property
    def evaluation_models(self) -> Path:
        return self._models_folder("models_eval", self.spec.models or "models", *MODEL_FOLDERS)

    @cached_property
    def _models_info(self) -> dict[int, Any]:
        return read_by_id(self.evaluation_models / "models_info.json")

    @property
    def object_ids(self) -> list[int]:
        return sorted(self._models_info)

    def mesh_path(self, obj_id: int, for_errors: bool = False) -> Path:
        names = [self.spec.models] if self.spec.models else MODEL_FOLDERS
        return (self.evaluation_models if for_errors else self._models_folder(*names)) / f"obj_{obj_id:06d}.ply"

    def mesh(self, obj_id: int, for_errors: bool = False) -> Mesh:
        path, twin = self.mesh_path(obj_id, for_errors), self.mesh_path(obj_id, for_errors=True)
        mesh, diameter = read_mesh(path, "mm", colours=not for_errors), self.diameter(obj_id)
        with blamed_on(path):
            check_diameter(mesh, diameter)
        if diameter < 1 and max(map(self.diameter, self.object_ids)) < 1:
            raise InputError(f"every object in {path.parent} is under 1 mm across; a set must be in millimetres")
        if twin != path and twin.is_file():
            judged_on = self.mesh(obj_id, for_errors=True)
            with blamed_on(path):
                check_same_frame(mesh, judged_on, diameter)
        return mesh

    def diameter(self, obj_id: int) -> float:
        with reading(self.evaluation_models / "models_info.json"):
            diameter = finite(self._models_info[obj_id]["diameter"]).item()
            if diameter <= 0:
                raise ValueError(f"the diameter of object {obj_id} is {diameter}")
            return diameter

    def symmetries(self, obj_id: int) -> Symmetries:
        with reading(self.evaluation_models / "models_info.json"):
            return from_entries(self._models_info[obj_id], obj_id)

    def is_symmetric(self, obj_id: int) -> bool:
        if self.spec.symmetric_ids is not None:
            return obj_id in self.spec.symmetric_ids
        symmetries = self.symmetries(obj_id)
        return len(symmetries.discrete) + len(symmetries.axes) > 0

    def require_photos(self, images: Collection[ImageId]) -> None:
        for image in images:
            self.photo_path(image)
            self.K(image)
        check_cameras(self, images)

    def require_inputs(self, targets: Targets) -> None:
        """Fail now, not hours into a run, if a photo, a camera or a mesh is missing, or the set contradicts itself."""
        self.require_photos(targets)
        for obj_id in sorted({obj_id for counts in targets.values() for obj_id in counts}):
            if not self.mesh_path(obj_id).is_file():
                raise InputError(f"the mesh {self.mesh_path(obj_id)} is missing")
        if (truth := GroundTruth(self)).covers(targets):
            check_truth(truth, targets)


def _only_split(root: Path) -> str:
    splits = sorted(path.name for path in root.iterdir() if path.is_dir() and sensors_in(path))
    for prefix in ("test", "val", ""):
        candidates = [split for split in splits if split.startswith(prefix)]
        if prefix in candidates or len(candidates) == 1:
            return candidates[0]
        if candidates:
            raise InputError(f"{root} has the splits {', '.join(candidates)}: name one, with dataset.split= or --split")
    raise InputError(f"{root} is not a data set in BOP's layout: it has no SPLIT/SCENE/scene_camera.json")


def _not_found(spec: DatasetSpec) -> str:
    if spec.path is not None:
        return f"the data set's folder {spec.path} does not exist"
    if spec.name is None:
        return "name the data set's folder: dataset.path=DIR"
    places = " or ".join(str(home.parent) for home in spec.homes())
    return f"the data set {spec.name} is not in {places}: set BOP_PATH to the folder that holds it"

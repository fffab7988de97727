"""What a run gives its method at a time: one image, or with multiview=true a group of views."""

from collections.abc import Sequence
from dataclasses import dataclass

from zs6d_bop.errors import InputError

from ..datasets.bop import BopDataset
from ..datasets.groups import Group, ViewId
from ..datasets.sensors import sensors_in
from ..datasets.targets import ImageId, Targets
from .settings import RunSettings


@dataclass(frozen=True, eq=False)
class ViewGroup:
    views: Group  # that the method looks through
    images: Sequence[ImageId]  # of the scored sensor, which get its poses as rows
    counts: dict[int, int | None]


def plan_groups(dataset: BopDataset, settings: RunSettings) -> tuple[list[ViewGroup], Targets]:
    """The run's groups, and the targets among their images."""
    if not settings.multiview:
        if dataset.spec.sensors:
            raise InputError("dataset.sensors is for multiview=true; choose a single one with dataset.sensor=")
        targets = dataset.targets(settings.targets, settings.every, settings.limit, settings.task)
        return [ViewGroup((ViewId(dataset.sensor, image),), [image], targets[image]) for image in targets], targets

    wanted, sensors = dataset.targets(settings.targets, task=settings.task), _chosen_sensors(dataset)
    groups, taken = [], set()
    for group in dataset.groups(settings.targets):
        # An image that several groups share gets its rows from the first, or they would be duplicates.
        images = [view.image for view in group if view.sensor == dataset.sensor and view.image not in taken]
        if counts := [wanted[image] for image in images if image in wanted]:
            views = tuple(view for view in group if sensors is None or view.sensor in sensors)
            if not views:
                raise InputError(f"the group of {images[0]} has no view from any of dataset.sensors")
            groups.append(ViewGroup(views, images, _most_of_each(counts)))
            taken.update(images)
    if not groups:
        raise InputError(f"no group of views in {dataset.root} has a target image of the sensor {dataset.sensor}")
    groups = groups[:: settings.every][: settings.limit]
    kept = {image for group in groups for image in group.images}
    return groups, {image: counts for image, counts in wanted.items() if image in kept}


def _chosen_sensors(dataset: BopDataset) -> Sequence[str] | None:
    known = sensors_in(dataset.root / dataset.split)
    for sensor in set(dataset.spec.sensors or ()) - set(known):
        raise InputError(f"dataset.sensors may hold {', '.join(known)}, not {sensor!r}")
    return dataset.spec.sensors


def _most_of_each(by_image: Sequence[dict[int, int | None]]) -> dict[int, int | None]:
    """A scene has at least as many of an object as any one view shows."""
    counts: dict[int, int | None] = {}
    for obj_id in sorted({obj_id for some in by_image for obj_id in some}):
        own = [some[obj_id] for some in by_image if obj_id in some]
        counts[obj_id] = None if None in own else max(filter(None, own))
    return counts


def require_views(dataset: BopDataset, groups: Sequence[ViewGroup], with_depth: bool) -> None:
    """Fail now if a view lacks its photo or its camera's pose. With depth, one view of each group must have some."""
    for group in groups:
        for image in group.images:
            dataset.world_to_camera(image)
        measured = []
        for sensor, image in group.views:
            seen = dataset.seen_by(sensor)
            seen.require_photos([image])
            seen.world_to_camera(image)
            if with_depth and not seen.without_depth([image]):
                seen.require_depth([image])
                measured.append(image)
        if with_depth and not measured:
            raise InputError(f"no view in the group of {group.views[0]} has a depth image")

"""`zs6d eval` with many meshes, most of which are not in the photo."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

from bop_eval.datasets.bop import BopDataset
from bop_eval.datasets.files import read_by_id
from bop_eval.datasets.targets import ImageId, Targets
from bop_eval.datasets.writer import BopWriter

from ..datasets import dataset_named
from .workbench import FEW_VIEWS, Timing, Workbench

type Source = tuple[BopDataset, int]  # a set, and one of its objects


def meshes(bench: Workbench) -> Iterator[Timing]:
    """6D detection of LM-O's objects among T-LESS's. Those repeat, since each new one would have to be onboarded."""
    own, others, photos = objects_of(bench.lmo), objects_of(dataset_named("tless")), bench.untuned(2)
    base = None
    for count in (10, 100):
        sources = [*own, *islice(cycle(others), count - len(own))]
        targets, keys = linked_set(bench.folder(), bench.lmo, list(photos), sources)
        run = bench.evaluate(targets, *keys, "task=detection", FEW_VIEWS)
        what = f"an LM-O image, {count} meshes ({len(set(sources))} different), {bench.views_text(FEW_VIEWS)}"
        yield (timing := run.per_image(what)).against(base)
        base = timing


def tless(bench: Workbench) -> Iterator[Timing]:
    dataset = dataset_named("tless")
    sources = objects_of(dataset)
    targets, keys = linked_set(bench.folder(), dataset, list(dataset.targets(limit=1)), sources)
    run = bench.evaluate(targets, *keys)
    yield Timing.of(f"zs6d eval, a T-LESS photo, {len(sources)} objects, {bench.views_text()}", run.process)
    yield Timing("of which the image", run.image_seconds)


def objects_of(dataset: BopDataset) -> list[Source]:
    return [(dataset, obj_id) for obj_id in dataset.object_ids]


def linked_set(
    root: Path, photos: BopDataset, images: Sequence[ImageId], sources: Sequence[Source]
) -> tuple[Targets, list[str]]:
    """Makes a set with no ground truth, of untextured meshes. Returns targets for one of each, and the set's keys."""
    writer, infos = BopWriter(root, depth_scale=1), {}
    (root / "models").mkdir()
    for number, (dataset, obj_id) in enumerate(sources, 1):
        (root / "models" / f"obj_{number:06d}.ply").symlink_to(dataset.mesh_path(obj_id))
        infos[number] = read_by_id(dataset.evaluation_models / "models_info.json")[obj_id]
    writer.write_json(root / "models" / "models_info.json", infos)
    for scene_id in {image.scene_id for image in images}:
        writer.scene_folder(scene_id).mkdir(parents=True)
        for name in ("rgb", "scene_camera.json"):
            (writer.scene_folder(scene_id) / name).symlink_to(photos.in_scene(scene_id, name))
    return {image: dict.fromkeys(infos, 1) for image in images}, ["dataset=folder", f"dataset.path={root}"]

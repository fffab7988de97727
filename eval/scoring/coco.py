"""COCO's mask and box AP for a detection file, as BOP's 2D tracks measure them."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from itertools import chain
from typing import Any

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from pycocotools.mask import frPyObjects

from zs6d_bop.errors import InputError
from zs6d_bop.io.masks import BopDetection, Rle, bounding_box, encode_rle, run_lengths
from zs6d_bop.threads import thread_map

from ..datasets.bop import BopDataset
from ..datasets.files import finite, read_json, reading, whole
from ..datasets.targets import VISIBLE_ENOUGH, ImageId, Targets
from ..datasets.truth import GroundTruth
from .evaluate import ground_truth
from .results import image_times

STATISTICS = (
    *("AP", "AP50", "AP75", "AP_small", "AP_medium", "AP_large"),
    *("AR1", "AR10", "AR100", "AR_small", "AR_medium", "AR_large"),
)
type Annotation = dict[str, Any]


class _BopEval(COCOeval):
    def _prepare(self) -> None:
        """pycocotools overwrites `ignore` with `iscrowd`, which would make barely visible instances count."""
        super()._prepare()
        for annotation in chain.from_iterable(self._gts.values()):
            annotation["ignore"] = annotation["hidden"]


def detection_scores(dataset: BopDataset, detections: Sequence[BopDetection], targets: Targets) -> dict[str, float]:
    """bop_toolkit's keys, after segm_ for the visible masks or bbox_ for the whole objects' boxes."""
    numbers = {image: number for number, image in enumerate(targets, 1)}
    sizes = {image: dataset.image_size(image) for image in targets}
    annotations = _annotations(ground_truth(dataset, targets), targets)
    truth = [{**entry, "image_id": numbers[image]} for image in targets for entry in annotations[image]]
    found = []
    for detection in detections:
        if (image := ImageId(detection.scene_id, detection.image_id)) in numbers:
            entry = {**vars(detection), "image_id": numbers[image], "area": detection.bbox[2] * detection.bbox[3]}
            found.append(entry | {"segmentation": _fitting_mask(detection.segmentation, sizes[image], image)})
    images = [{"id": numbers[image], "width": width, "height": height} for image, (width, height) in sizes.items()]
    by_kind = {"segm": [entry for entry in found if entry["segmentation"]], "bbox": found}
    if found and not by_kind["segm"]:
        del by_kind["segm"]
    scores: dict[str, float] = {}
    with redirect_stdout(io.StringIO()):  # pycocotools narrates
        for kind, entries in by_kind.items():
            evaluation = _BopEval(*(_coco(images, dataset.object_ids, some) for some in (truth, entries)), kind)
            evaluation.evaluate()
            evaluation.accumulate()
            evaluation.summarize()
            scores |= {f"{kind}_{name}": float(value) for name, value in zip(STATISTICS, evaluation.stats)}
    seconds, _ = image_times((ImageId(each.scene_id, each.image_id), each.time, 0) for each in detections)
    return scores | {"average_time_per_image": seconds}


def _fitting_mask(mask: Rle, size: tuple[int, int], image: ImageId) -> Rle:
    if not mask:
        return mask
    height, width = mask["size"]
    if (width, height) != size:
        raise InputError(f"a mask in {image} is {width}x{height}, but that image is {size[0]}x{size[1]}")
    return frPyObjects({"size": [height, width], "counts": run_lengths(mask).tolist()}, height, width)


def _coco(images: list[dict], obj_ids: list[int], annotations: list[Annotation]) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": images,
        "categories": [{"id": obj_id} for obj_id in obj_ids],
        "annotations": [{**entry, "id": number, "iscrowd": 0} for number, entry in enumerate(annotations, 1)],
    }
    coco.createIndex()
    return coco


def _annotations(truth: GroundTruth, targets: Targets) -> dict[ImageId, list[Annotation]]:
    """From a scene's scene_gt_coco.json, or else from its mask images, which that file is made from."""
    annotations: dict[ImageId, list[Annotation]] = {image: [] for image in targets}
    for scene_id in {image.scene_id for image in targets}:
        path = truth.dataset.in_scene(scene_id, "scene_gt_coco.json")
        if not path.is_file():
            images = [image for image in targets if image.scene_id == scene_id]
            annotations.update(zip(images, thread_map(lambda image: _from_masks(truth, image), images)))
            continue
        with reading(path):
            for entry in read_json(path)["annotations"]:
                if (image := ImageId(scene_id, entry["image_id"])) in annotations:
                    annotations[image].append(_from_coco(entry))
    return annotations


def _from_coco(entry: Annotation) -> Annotation:
    """With the numbers checked, on which pycocotools would fail without naming the file."""
    numbers = {"category_id": whole(entry["category_id"]), "area": float(entry["area"])}
    return entry | numbers | {"bbox": finite(entry["bbox"], 4).tolist(), "hidden": bool(entry.get("ignore"))}


def _from_masks(truth: GroundTruth, image: ImageId) -> list[Annotation]:
    return [
        {
            "category_id": instance.obj_id,
            "segmentation": encode_rle(visible),
            "area": int(visible.sum()),
            "bbox": bounding_box(truth.mask(image, instance.gt_id)),
            "hidden": instance.visibility < VISIBLE_ENOUGH,
        }
        for instance in truth.instances(image)
        if (visible := truth.visible_mask(image, instance.gt_id)).any()
    ]

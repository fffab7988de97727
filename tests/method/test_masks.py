"""Masks that are joined, split, and proposed by poses."""

from dataclasses import replace

import numpy as np
import pytest
from stage_tools import K, model_of, rod, turned

from zs6d_bop.detect.from_poses import masks_from_poses, silhouette, unclaimed
from zs6d_bop.detect.pool import MaskPool
from zs6d_bop.detect.ranking import MaskRanking, patch_cover
from zs6d_bop.records import Detection, Photo, Pose

PHOTO, GRID = Photo(np.zeros((480, 640, 3), np.uint8), K), (60, 80)


def strip(left, right, top=200, bottom=264):
    mask = np.zeros((480, 640), bool)
    mask[top:bottom, left:right] = True
    return mask


class Scripted:
    def __init__(self, *masks):
        self.masks, self.prompts = list(masks), []

    def around_points(self, photo, pixels):
        return [self.masks for _ in pixels]

    def in_boxes(self, photo, prompts):
        self.prompts += prompts
        return self.masks * len(prompts)


@pytest.mark.parametrize("joins", [0, 2])
def test_two_hot_parts_that_touch_are_joined_and_a_cold_neighbour_is_not(joins):
    handle, head, neighbour, far = strip(96, 200), strip(200, 304), strip(304, 400), strip(496, 600)
    heat, pool = patch_cover(handle | head | far, GRID), MaskPool(PHOTO, Scripted(handle, head, neighbour, far), GRID)
    pool.prompt_hottest([("it", heat)])
    masks = [mask for mask, _ in pool.gathered()(heat, 10, joins)]
    assert len(masks) == (5 if joins else 4)
    assert any(np.array_equal(mask, handle | head) for mask in masks) == bool(joins)


@pytest.mark.parametrize("votes", [(1, 4), (4, 1)])
def test_of_two_equally_hot_masks_the_one_that_more_prompts_gave_is_first(votes):
    masks = [strip(96, 200), strip(400, 504)]
    covers = np.array([patch_cover(mask, GRID) for mask in masks])
    [(first, _)] = MaskRanking(masks, covers, np.array(votes))(covers.sum(0), 1, 0)
    assert first is masks[np.argmax(votes)]


def test_a_photo_without_masks_has_no_detections():
    pool = MaskPool(PHOTO, Scripted(), GRID)
    pool.prompt_hottest([("it", np.ones(GRID))])
    assert pool.gathered()(np.ones(GRID), 5, 2) == []


def test_the_callers_box_is_a_prompt_too():
    whole = strip(96, 304)
    segmenter = Scripted(whole)
    pool = MaskPool(replace(PHOTO, box=(90, 195, 310, 270)), segmenter, GRID)
    pool.prompt_box()
    np.testing.assert_array_equal(segmenter.prompts, [[[90, 195], [310, 270]]])
    assert pool.gathered()(patch_cover(whole, GRID), 5, 2)[0][0] is whole


def test_claimed_pixels_leave_other_masks():
    taken, rest, free = (unclaimed(Detection("a", strip(x, x + 100), 1), strip(0, 100)) for x in (0, 50, 200))
    assert taken is None
    np.testing.assert_array_equal(rest.mask, strip(100, 150))
    np.testing.assert_array_equal(free.mask, strip(200, 300))


def test_what_is_left_of_a_mask_loses_the_rim_and_keeps_a_thin_part():
    claimed, wire = strip(100, 200), strip(300, 500, 230, 232)
    rest = unclaimed(Detection("a", strip(98, 300, 198, 266) | wire, 1), claimed).mask
    assert rest[wire].all() and not rest[:, :195].any()


@pytest.mark.parametrize(("bare", "goes_on"), [(0.05, True), (0.5, False)])
def test_a_thin_object_is_prompted_along_its_length_only_where_its_edges_go_on(bare, goes_on):
    pose = Pose("it", turned(np.eye(3), (0, 0, 10)), np.array([0.0, 0, 300]), 1.0)
    whole = silhouette(PHOTO, pose, rod())
    pose = Pose("it", pose.R, pose.t, 1.0, whole & strip(0, 320, 0, 480), cues={"bare": bare, "visible": 0.5})
    segmenter = Scripted(whole)
    masks_from_poses(PHOTO, [pose], {"it": model_of(rod)}, segmenter)
    columns, rows = segmenter.prompts[0][2:].astype(int).T
    assert whole[rows, columns].all()
    assert (np.ptp(columns) > 300) == (columns.max() >= 320) == goes_on

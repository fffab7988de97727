"""Many meshes of unknown count: the detector on scripted heat and masks, and what the search does otherwise."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from stage_tools import K, model_of, rod

from zs6d_bop.detect.from_poses import silhouette
from zs6d_bop.detect.guided import GuidedDetector
from zs6d_bop.detect.ranking import patch_cover
from zs6d_bop.pipelines.hypotheses import DOUBTFUL
from zs6d_bop.pipelines.search import Finds, Search
from zs6d_bop.pipelines.settings import SearchSettings
from zs6d_bop.records import Photo, Pose
from zs6d_bop.scene.choice import choose
from zs6d_bop.scene.layout import Layout

PHOTO, GRID = Photo(np.zeros((240, 320, 3), np.uint8), K), (30, 40)
TILES = np.kron(np.arange(48).reshape(6, 8), np.ones((40, 40), int))  # the things in the photo
CATALOGUE = SimpleNamespace(mesh=lambda name: rod())


class Tiles:
    def __init__(self):
        self.prompts = 0

    def around_points(self, photo, pixels):
        self.prompts += len(pixels)
        return [[TILES[round(y), round(x)] == TILES] for x, y in pixels]


def detect(counts, places, faint=()):
    """Each object is hot on its `places`, and as any stranger is, warm on two other tiles."""

    def heat(photo, names, catalogue):
        for name in names:
            random = np.random.default_rng(name)
            own, alike = (
                patch_cover(np.isin(TILES, some), GRID) for some in (places.get(name, []), random.choice(48, 2))
            )
            yield np.maximum((0.2 if name in faint else 0.4) * own, 0.15 * alike) + random.normal(0, 0.02, GRID).astype(
                "f4"
            )

    segmenter = Tiles()
    detections = GuidedDetector(segmenter, heat)(PHOTO, counts, CATALOGUE)
    return [(found.object, set(TILES[found.mask].tolist())) for found in detections], segmenter.prompts


@pytest.mark.parametrize("meshes", [10, 100])
def test_the_work_does_not_grow_with_the_meshes_and_what_is_there_keeps_its_masks(meshes):
    places = {0: [9], 4: [20, 22, 37], 7: [42]}
    found, prompts = detect(dict.fromkeys(range(meshes)), places, faint=[7])
    assert 80 <= prompts < 96 and sum(len(tiles) == 1 for _, tiles in found) <= 96
    assert all((name, {tile}) in found for name, tiles in places.items() for tile in tiles)


def test_a_bin_of_one_part_gives_that_part_the_masks():
    found, _ = detect(dict.fromkeys(range(30)), {5: list(range(0, 48, 3))})
    assert all((5, {tile}) in found for tile in range(0, 48, 3))


def test_an_object_with_a_count_and_each_of_a_few_meshes_is_never_ruled_out():
    found, _ = detect({**dict.fromkeys(range(100)), 50: 1}, {0: [9]})
    assert sum(name == 50 for name, _ in found) == GuidedDetector.masks
    found, _ = detect(dict.fromkeys(range(8)), {0: [9]})
    assert [sum(name == own for name, _ in found) for own in range(8)] == [2 * GuidedDetector.masks] * 8


def test_with_no_count_the_search_leaves_an_object_once_a_wave_finds_no_more_of_it():
    def missing(meshes, settled=(1,)):
        search = Search(PHOTO, dict.fromkeys(range(meshes)), {}, None, None, SearchSettings())
        before = Finds(found=Counter({0: 1, 1: 1}), settled=Counter({1: 1}))
        return search._missing(Finds(Counter({0: 1, 1: 2, 2: 1}), Counter(settled)), before, wave=2)

    assert missing(4) == {1: 2, 2: 2, 3: 2}
    assert missing(5) == {1: 2, 2: 1, 3: 1, 4: 1}
    assert missing(4, settled=(0, 1))[0] == 2  # its neighbours in a stack can only be found now


def test_a_doubtful_pose_is_chosen_on_request_and_only_on_free_pixels():
    photo, models, poses = Photo(np.zeros((480, 640, 3), np.uint8), K), dict.fromkeys("ab", model_of(rod)), []
    for name, y, confidence in (("a", 0, 0.9), ("b", 0, 0.01), ("b", 100, 0.01), ("b", -100, 0.001)):
        pose = Pose(name, np.eye(3), np.array([0.0, y, 600]), confidence)
        poses.append(Pose(name, pose.R, pose.t, confidence, silhouette(photo, pose, rod())))
    layout = Layout(photo, models)
    layout.add(poses)
    assert choose(poses, layout, dict.fromkeys("ab"), True) == [0]
    assert choose(poses, layout, dict.fromkeys("ab"), True, DOUBTFUL) == [0, 2]

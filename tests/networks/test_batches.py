"""What a GPU needs: batches that fit its memory, and kernels that give the same answer at once and every time."""

import weakref

import numpy as np
import pytest
import torch
from pretend_gpu import CUDA, pretend_gpu
from torch.nn import functional

from zs6d_bop.coarse.paper_pairs import cluster_leaders
from zs6d_bop.errors import InputError
from zs6d_bop.networks.backbone import VitBackbone
from zs6d_bop.networks.batches import batch_map
from zs6d_bop.networks.checkpoint import attention
from zs6d_bop.networks.vit import VisionTransformer
from zs6d_bop.objects.clusters import group_sums

IMAGES = np.random.default_rng(0).integers(0, 256, (7, 56, 56, 3), np.uint8)


def features_and_batch_sizes(monkeypatch, free_bytes=2**36, most_images=7):
    sizes, facet = [], VisionTransformer.facet

    def limited(network, patches, *arguments):
        if len(patches) > most_images:
            raise torch.OutOfMemoryError
        sizes.append(len(patches))
        return facet(network, patches, *arguments)

    with monkeypatch.context() as patch, pretend_gpu(free_bytes):
        patch.setattr(VisionTransformer, "facet", limited)
        return VitBackbone(layer=1, device="cuda", precision="float32").patches(IMAGES).cpu().numpy(), sizes


@pytest.mark.parametrize("shortage", [{"free_bytes": 2**21}, {"most_images": 2}])
def test_short_memory_gives_smaller_batches_and_the_same_features(monkeypatch, shortage):
    expected, whole = features_and_batch_sizes(monkeypatch)
    features, sizes = features_and_batch_sizes(monkeypatch, **shortage)
    assert whole == [7] and max(sizes) == 2 and sum(sizes) == 7
    np.testing.assert_allclose(features, expected, atol=1e-3)


def test_a_picture_that_does_not_fit_alone_is_reported(monkeypatch):
    with pytest.raises(InputError, match=r"out of memory.*device=cpu"):
        features_and_batch_sizes(monkeypatch, most_images=0)


def test_halves_keep_their_order_and_get_the_failed_attempts_memory():
    alive = weakref.WeakSet()

    def work(batch):
        assert not alive
        alive.add(activations := torch.ones(len(batch)))
        if len(activations) > 2:
            raise torch.OutOfMemoryError
        return batch

    assert batch_map(work, ["abcde", "fg"], CUDA) == ["ab", "c", "de", "fg"]


def test_attention_avoids_cudnn_and_leaves_the_users_choice(monkeypatch):
    allowed = []

    def fused(query, *others):
        allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
        return query

    monkeypatch.setattr(functional, "scaled_dot_product_attention", fused)
    with pretend_gpu():
        attention(*torch.ones(3, 1, 5, 8, device=CUDA), heads=2)
    assert allowed == [False] and torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize("shape", [(500,), (500, 3)])
def test_sums_of_groups_use_no_atomic_additions(shape):
    rows, members = torch.rand(shape), torch.arange(500) % 7
    with pretend_gpu() as gpu:
        sums = group_sums(rows.to(CUDA), members.to(CUDA), 9).cpu()
    assert not gpu.calls["index_add_"]
    torch.testing.assert_close(sums, group_sums(rows, members, 9))


def test_k_means_seldom_waits_for_the_gpu_and_picks_the_same_rows():
    rng = np.random.default_rng(0)
    descriptors, saliency = torch.from_numpy(rng.normal(size=(600, 8))), rng.random(600)
    with pretend_gpu() as gpu:
        leaders = cluster_leaders(descriptors.to(CUDA), saliency, 20)
    assert 0 < 4 * gpu.calls["equal"] < gpu.calls["argmax"]
    assert leaders.tolist() == cluster_leaders(descriptors, saliency, 20).tolist()

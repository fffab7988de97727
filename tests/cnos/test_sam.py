"""The hub's SAM weights in the `segment-anything` package, against `transformers` on the same weights."""

import numpy as np
import pytest
import torch
import transformers

from cnos_frontend.proposals import SamProposals
from cnos_frontend.sam import load_sam
from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import fingerprint

pytest.importorskip("segment_anything")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    torch.manual_seed(0)
    encoder = {"hidden_size": 16, "mlp_dim": 64, "num_hidden_layers": 2, "num_attention_heads": 1}
    model = transformers.SamModel(transformers.SamConfig(vision_config={**encoder, "global_attn_indexes": [1]})).eval()
    for parameter in model.parameters():
        parameter.requires_grad_(False).normal_(std=0.2)
    folder = tmp_path_factory.mktemp("sam")
    model.save_pretrained(folder)
    return model, str(folder)


@torch.no_grad()
def test_renamed_weights_give_the_same_masks(tiny):
    reference, folder = tiny
    sam = load_sam(folder, "cpu", "float32")
    pixels, point, label = torch.randn(1, 3, 1024, 1024), torch.tensor([[[300.0, 700.0]]]), torch.ones(1, 1, dtype=int)
    expected = reference(pixels, input_points=point[None], input_labels=label[None])
    prompts = sam.prompt_encoder((point, label), None, None)
    masks, quality = sam.mask_decoder(sam.image_encoder(pixels), sam.prompt_encoder.get_dense_pe(), *prompts, True)
    assert masks.std() > 0.1
    torch.testing.assert_close(masks, expected.pred_masks[0], atol=2e-3, rtol=1e-3)
    torch.testing.assert_close(quality, expected.iou_scores[0], atol=2e-3, rtol=1e-3)


def test_a_pth_file_gives_the_same_proposals_at_the_size_of_the_photo(tiny, tmp_path):
    torch.save(load_sam(tiny[1], "cpu", "float32").state_dict(), tmp_path / "sam.pth")
    rgb = np.random.default_rng(0).integers(0, 256, (54, 72, 3), np.uint8)
    lenient = {"width": 64, "points_per_side": 1, "predicted_iou": 0, "stability": 0, "device": "cpu"}
    from_hub, from_file = (SamProposals(weights, **lenient)(rgb) for weights in (tiny[1], str(tmp_path / "sam.pth")))
    assert from_hub[0].shape == (54, 72)
    assert np.array_equal(from_hub, from_file)


def test_the_cache_key_follows_the_weights_and_not_their_name(tmp_path):
    for name, value in (("a", 1.0), ("b", 1.0), ("c", 2.0)):
        torch.save({"weight": torch.tensor([value])}, tmp_path / f"{name}.pth")
    a, b, c = (fingerprint(SamProposals(str(tmp_path / f"{name}.pth"))) for name in "abc")
    assert a == b != c


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "there is no file"),
        (lambda path: path.write_bytes(b"<html>Not found</html>"), "no checkpoint of SAM"),
        (lambda path: torch.save({"weight": torch.ones(3)}, path), "does not hold SAM"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, write, message):
    write(tmp_path / "sam.pth")
    with pytest.raises(InputError, match=message):
        load_sam(str(tmp_path / "sam.pth"), "cpu", "float32")

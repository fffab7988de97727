"""Our transformer against the reference implementation, through the same checkpoint on disk."""

import numpy as np
import pytest
import torch
import transformers

from zs6d_bop.networks.backbone import VitBackbone
from zs6d_bop.networks.runtime import normalise

SMALL = {"hidden_size": 384, "num_attention_heads": 6}
ARCHITECTURES = {
    # The config of facebook/dino-vits8.
    "dino_vits8": lambda: transformers.ViTModel(
        transformers.ViTConfig(**SMALL, num_hidden_layers=12, intermediate_size=1536, patch_size=8, image_size=224),
        add_pooling_layer=False,
    ),
    "dinov2": lambda: transformers.Dinov2Model(
        transformers.Dinov2Config(**SMALL, num_hidden_layers=3, patch_size=14, image_size=518)
    ),
    "dinov2_with_registers": lambda: transformers.Dinov2WithRegistersModel(
        transformers.Dinov2WithRegistersConfig(**SMALL, num_hidden_layers=3, patch_size=14, image_size=518)
    ),
}


@pytest.fixture(scope="module", params=ARCHITECTURES)
def pair(request, tmp_path_factory):
    torch.manual_seed(0)
    reference = ARCHITECTURES[request.param]().eval()
    for parameter in reference.parameters():  # initial biases, norms and scales are constants that would hide a mix-up
        parameter.requires_grad_(False).add_(torch.randn_like(parameter), alpha=0.03)
    folder = tmp_path_factory.mktemp(request.param)
    reference.save_pretrained(folder)
    return reference, str(folder)


def pictures(height, width):
    return np.random.default_rng(0).integers(0, 256, (2, height, width, 3), np.uint8)


@pytest.mark.parametrize("shape", [(112, 112), (56, 168)])
def test_every_block_agrees(pair, shape):
    reference, folder = pair
    backbone, images = VitBackbone(folder, device="cpu", precision="float32"), pictures(*shape)
    resizing = {"interpolate_pos_encoding": True} if reference.config.model_type == "vit" else {}
    expected = reference(normalise(images, torch.device("cpu")), output_hidden_states=True, **resizing)
    blocks = list(backbone.network.run(backbone.embed(images).flatten(1, 2)))
    for block, hidden in zip(blocks[:-1], expected.hidden_states[1:-1], strict=True):
        torch.testing.assert_close(block.token, hidden, atol=2e-4, rtol=1e-4)
    final = backbone.network.final_norm(blocks[-1].token)
    torch.testing.assert_close(final, expected.last_hidden_state, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("facet", ["query", "key", "value"])
def test_facets_are_the_attention_projections(pair, facet):
    reference, folder = pair
    backbone, images = VitBackbone(folder, 1, facet, device="cpu", precision="float32"), pictures(56, 56)
    projections = [
        module for name, module in reference.named_modules() if name.endswith((f".{facet}", f"{facet[0]}_proj"))
    ]
    seen = []
    resizing = {"interpolate_pos_encoding": True} if reference.config.model_type == "vit" else {}
    with projections[1].register_forward_hook(lambda _, __, output: seen.append(output)):
        reference(normalise(images, torch.device("cpu")), **resizing)
    patches = backbone.patches(images).flatten(1, 2)
    torch.testing.assert_close(patches, seen[0][:, -patches.shape[1] :], atol=2e-4, rtol=1e-4)


def test_a_stride_of_half_a_patch_is_a_strided_convolution(pair):
    reference, folder = pair
    stride = reference.config.patch_size // 2
    backbone, images = VitBackbone(folder, stride=stride, device="cpu", precision="float32"), pictures(224, 224)
    projection = reference.embeddings.patch_embeddings.projection
    pixels = normalise(images, torch.device("cpu"))
    expected = torch.nn.functional.conv2d(pixels, projection.weight, projection.bias, stride).permute(0, 2, 3, 1)
    tokens = backbone.embed(images)
    assert tokens.shape[1:3] == (224 // stride - 1,) * 2
    # Both pictures get the same positions, which cancel.
    torch.testing.assert_close(tokens[0] - tokens[1], expected[0] - expected[1], atol=2e-4, rtol=1e-4)


def test_bfloat16_stays_close(pair):
    _, folder = pair
    exact, half = (
        VitBackbone(folder, 2, device="cpu", precision=p).patches(pictures(56, 56)) for p in ("float32", "bfloat16")
    )
    assert torch.cosine_similarity(exact, half, dim=-1).min() > 0.999

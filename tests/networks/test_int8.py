import numpy as np
import pytest
import torch
from stage_tools import bracket, photograph, turned

from zs6d_bop.errors import InputError
from zs6d_bop.networks.backbone import VitBackbone
from zs6d_bop.networks.int8 import Int8Linear
from zs6d_bop.networks.runtime import choose_dtype, has_onednn
from zs6d_bop.networks.segmenter import Sam2Segmenter

pytestmark = pytest.mark.skipif(not has_onednn(), reason="needs an x86 CPU with AVX2")


@pytest.fixture
def layer():
    generator = torch.manual_seed(0)
    return torch.randn(48, 96, generator=generator), torch.randn(48, generator=generator)


def relative_errors(weight, bias, tokens):
    exact = tokens.double() @ weight.double().T + bias
    return (Int8Linear(weight, bias)(tokens) - exact).norm(dim=-1) / exact.norm(dim=-1)


def test_a_huge_token_costs_the_others_nothing(layer):
    tokens = torch.randn(2, 20, 96)
    tokens[0, 3] *= 1000
    assert relative_errors(*layer, tokens).max() < 0.02
    assert torch.equal(Int8Linear(*layer)(tokens)[1, 5:6], Int8Linear(*layer)(tokens[1, 5:6]))


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_the_largest_products_do_not_saturate(sign):
    tokens = torch.ones(64, 96)
    tokens[:, 0] = 0
    assert relative_errors(torch.full((48, 96), sign), torch.zeros(48), tokens).max() < 0.01


def test_a_constant_token_and_a_row_of_zeros_give_no_nan(layer):
    weight, bias = layer
    weight[7] = 0
    assert relative_errors(weight, bias, torch.stack([torch.zeros(96), torch.full((96,), 3.0)])).max() < 0.02


def test_the_real_networks_stay_close_to_float32():
    photo, silhouette = photograph(bracket(), turned(np.eye(3), (40, 20, 10)), np.array([0.0, 0, 700]))
    crop = photo.rgb[None, 128:352, 208:432]
    exact, rounded = (VitBackbone(device="cpu", precision=name).patches(crop) for name in ("float32", "int8"))
    mean = exact.mean((1, 2))
    assert 0.99 < torch.cosine_similarity(exact - mean, rounded - mean, dim=-1).mean() < 0.99999

    pixels = np.argwhere(silhouette)[:, ::-1].astype(float)
    prompt = np.stack([pixels.min(0), pixels.max(0), np.median(pixels, axis=0)])
    masks = [Sam2Segmenter(size=512, device="cpu", precision=p).in_boxes(photo, [prompt]) for p in ("float32", "int8")]
    assert np.logical_and(*masks).sum() > 0.98 * np.logical_or(*masks).sum()


@pytest.mark.parametrize(
    ("capabilities", "fastest"),
    [({"avx2": True, "avx512_bf16": True}, torch.bfloat16), ({"avx2": True}, torch.int8), ({}, torch.float32)],
)
def test_auto_follows_the_cpu(monkeypatch, capabilities, fastest):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert choose_dtype.__wrapped__("auto", "cpu") == fastest
    assert choose_dtype.__wrapped__("float32", "cpu") == torch.float32


def test_int8_is_refused_where_it_has_no_kernels(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    with pytest.raises(InputError, match=r"precision=int8 needs .* AVX2"):
        choose_dtype.__wrapped__("int8", "cpu")

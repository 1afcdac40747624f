import sys

import numpy as np
import pytest
import torch

from lineside.nets import Network
from lineside.nets.weights import backbone
from lineside.relay_sound.paper import networks

IMAGES = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (2, 64, 64), np.uint8))


def test_i_swin_is_swin_t_and_5297_parameters():
    plain, salient = (networks.NETWORKS[n](7, 224, None) for n in ("swin", "i-swin"))
    sizes = [sum(p.numel() for p in module.parameters()) for module in (plain, salient)]
    assert sizes == [27_524_737, 27_524_737 + 5297]


def test_swin_t_costs_its_published_flops():
    network = Network(lambda: networks.swin(7, 224, None))
    assert network.flops(np.zeros((1, 224, 224), np.uint8)) == pytest.approx(4.5e9, rel=0.01)


@pytest.mark.parametrize("name", ["vit", "ast", "mobilenet"])
def test_the_halves_together_are_timms_network(name, monkeypatch):
    made = []

    def twice(model, weights, **arguments):
        shallow = {"depth": 2, "embed_dim": 24} if "vit" in model else {}
        made.extend(backbone(model, weights, **arguments, **shallow) for _ in range(2))
        made[1].load_state_dict(made[0].state_dict())
        return made[0]

    monkeypatch.setattr(networks, "backbone", twice)
    ours = networks.NETWORKS[name](3, 64, "random").eval()
    with torch.no_grad():
        expected = made[1].eval()(ours.early[0](IMAGES))
        assert torch.allclose(ours.late(ours.early(IMAGES)), expected, atol=1e-5)


@pytest.mark.parametrize("side", [48, 112, 144])
def test_swin_is_timms_whether_or_not_the_windows_fit(side, monkeypatch):
    monkeypatch.setitem(networks.SHAPE, "depths", (2, 2, 2, 1))
    monkeypatch.setitem(networks.SHAPE, "mlp_ratio", 0.25)
    name = "swin_tiny_patch4_window7_224.ms_in1k"
    timms = backbone(name, "random", num_classes=3, img_size=side, **networks.SHAPE).eval()
    for key, weight in timms.state_dict().items():
        weight *= 50 if "table" in key else 3 if "qkv" in key else 1  # so that attention matters
    monkeypatch.setattr(networks, "backbone", lambda *_, **__: timms)
    images = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (2, side, side), np.uint8))
    plain, salient = (networks.NETWORKS[n](3, side, "random") for n in ("swin", "i-swin"))
    with torch.inference_mode():
        expected = timms(networks.Colour(timms)(images))
        assert torch.allclose(plain(images), expected, atol=1e-5)
        assert torch.allclose(salient(images)[0], expected, atol=1e-5)


def test_a_swin_that_is_to_be_restored_needs_no_timm(monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    assert "late.2.fc.weight" in networks.NETWORKS["i-swin"](3, 32, None).state_dict()


def test_the_saliency_branch_follows_the_equations():
    patches = networks.SalientPatches(backbone("test_vit", "random").patch_embed)
    patches.main = torch.nn.Conv2d(3, 96, 4, stride=4)
    torch.nn.init.normal_(patches.branch.weight)
    images, conv = torch.randn(1, 3, 8, 8), torch.nn.functional.conv2d
    first, _, second, _ = patches.saliency
    hidden = conv(torch.nn.functional.pad(images, (1, 1, 1, 1)), first.weight, first.bias).clamp(0)
    weights = 1 / (1 + torch.exp(-conv(hidden, second.weight, second.bias, padding=1)))
    fused = patches.main(images) + conv(images * weights, patches.branch.weight, stride=4)
    tokens, saliency = patches.with_saliency(images)
    assert torch.allclose(saliency, weights, atol=1e-6)
    assert torch.allclose(tokens.permute(0, 3, 1, 2), fused, atol=1e-5)

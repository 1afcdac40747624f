import numpy as np
import timm
import torch

from lineside.nets import Network
from lineside.nets.dinov2 import PatchDescriber


def test_it_describes_patches_as_timm_does():
    network = Network(lambda: PatchDescriber("pretrained"), device="cpu")
    # At the size of the weights' own grid, neither side interpolates its positions.
    state = network.module.vit.state_dict()
    grid = np.arange(37**2).reshape(37, 37)[:6, :6].ravel()
    state["pos_embed"] = state["pos_embed"][:, np.append(0, 1 + grid)]
    peer = timm.create_model("vit_small_patch14_dinov2", depth=11, img_size=84, weight_init="skip")
    peer.load_state_dict(state)
    picture = torch.randn(1, 3, 84, 84, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        tapped = peer.eval().get_intermediate_layers(picture, [7, 10], norm=True)
    expected = torch.cat(tapped, dim=-1).numpy()

    patches = torch.nn.functional.unfold(picture, 14, stride=14).mT.numpy()
    places = (np.column_stack([grid % 37, grid // 37])[None].astype("f4") + 0.5) * 2 / 37 - 1
    for coarse, most in (False, 1e-4), (True, 0.04):
        error = network.predict((patches, places), coarse=coarse) - expected
        assert np.linalg.norm(error) < most * np.linalg.norm(expected)

import pytest

from lineside.nets.weights import backbone
from lineside.relay_sound.paper import networks

SHALLOW = {
    "vit_": {"depth": 2, "embed_dim": 24},
    "resn": {"layers": (1, 1, 1, 1)},
}


@pytest.fixture(scope="module")
def shallow():
    """Each backbone with a few layers and random weights, so that it trains in a moment."""

    def small(name, weights, **arguments):
        return backbone(name, "random", **arguments, **SHALLOW.get(name[:4], {}))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(networks, "backbone", small)
        patch.setitem(networks.SHAPE, "depths", (1, 1, 1, 1))
        patch.setitem(networks.SHAPE, "mlp_ratio", 0.5)
        yield

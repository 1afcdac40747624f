"""I-Swin and the networks that the paper compares it with.

Each takes grey images as bytes, shape ``(n, side, side)``, and is cut in two: the output of the
`early` part can be computed once while the `late` part goes on learning.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from lineside.nets.batches import several
from lineside.nets.weights import backbone
from lineside.relay_sound.paper.colours import COLOURS
from lineside.relay_sound.paper.swin import SHAPE, swin_t

_SWIN = "swin_tiny_patch4_window7_224.ms_in1k"
_VIT = "vit_base_patch16_224.augreg_in21k_ft_in1k"
_MOBILENET = "mobilenetv3_large_100.ra_in1k"
_RESNET = "resnet18.a1_in1k"
_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


class Halves(nn.Module):
    """A classifier of images, as an `early` and a `late` part."""

    def __init__(self, early: list[nn.Module], late: list[nn.Module]) -> None:
        super().__init__()
        self.early, self.late = nn.Sequential(*early), nn.Sequential(*late)

    def forward(self, images: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        """The logits."""
        return self.late(self.early(images))


class ISwin(Halves):
    """Swin-T whose patch embedding is a `SalientPatches`."""

    def forward(self, images: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        """The logits, and the saliency maps, shape ``(n, side, side)``."""
        colour, patches, first, second, third = self.early
        # The large maps of the first stages fit a CPU's cache only for one image at a time.
        singly = images.is_cpu and torch.is_inference_mode_enabled()
        tokens, maps = [], []
        for some in images.split(1) if singly else [images]:
            embedded, saliency = patches.with_saliency(colour(some))
            tokens.append(second(first(embedded)))
            maps.append(saliency[:, 0])
        return self.late(third(torch.cat(tokens))), torch.cat(maps)


class Colour(nn.Module):
    """Eqs. 26 and 27, then the scaling that the pretrained `network` expects, or ImageNet's."""

    def __init__(self, network: Any = None) -> None:
        super().__init__()
        expected = network.pretrained_cfg if network else _IMAGENET
        mean, spread = (torch.tensor(expected[key]) for key in ("mean", "std"))
        self.register_buffer("table", (torch.tensor(COLOURS) - mean) / spread)

    def forward(self, images: Tensor) -> Tensor:
        """Shape ``(n, 3, side, side)``."""
        return nn.functional.embedding(images.long(), self.table).permute(0, 3, 1, 2)


class SalientPatches(nn.Module):
    """Eqs. 28 to 36: Swin's own projection of the patches, plus that of the weighted image."""

    def __init__(self, plain: Any) -> None:
        super().__init__()
        self.main, self.norm = plain.proj, plain.norm
        self.saliency = nn.Sequential(
            nn.Conv2d(3, 16, 3, padding=1),
            nn.ReLU(True),
            nn.Conv2d(16, 1, 3, padding=1),
            nn.Sigmoid(),
        )
        self.branch = nn.Conv2d(3, 96, 4, stride=4)
        # The branch starts silent, so that pretrained stages first get the input that they know.
        for parameter in self.branch.parameters():
            nn.init.zeros_(parameter)

    def with_saliency(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The tokens, shape ``(n, side / 4, side / 4, 96)``, and the saliency maps."""
        saliency = self.saliency(images)
        fused = self.main(images) + self.branch(images * saliency)
        return self.norm(fused.permute(0, 2, 3, 1)), saliency

    def forward(self, images: Tensor) -> Tensor:
        """The tokens."""
        return self.with_saliency(images)[0]


class Apply(nn.Module):
    """A function of one tensor, and of `parts` that hold weights, as a layer."""

    def __init__(self, function: Callable[..., Tensor], *parts: nn.Module) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, values: Tensor) -> Tensor:
        """``function(values, *parts)``."""
        return self.function(values, *self.parts)


def swin(n_classes: int, side: int, weights: str | None, *, salient: bool = False) -> Halves:
    """Swin-T, or with `salient` I-Swin. The late part is the fourth stage and Eqs. 49 to 51.

    With no `weights`, they are left to be restored, and timm is not imported.
    """
    net = swin_t(n_classes, side)
    if weights is not None:
        source = backbone(_SWIN, weights, num_classes=n_classes, img_size=side, **SHAPE)
        net.load_state_dict(source.state_dict())
    patches = SalientPatches(net.patch_embed) if salient else net.patch_embed
    early, late = [Colour(), patches, *net.layers[:3]], [net.layers[3], net.norm, net.head]
    return (ISwin if salient else Halves)(early, late)


def vit(n_classes: int, side: int, weights: str, *, grey: bool = False) -> Halves:
    """ViT-B/16. With `grey` it is AST: one channel, and the mean of the tokens is classified."""
    form = {"in_chans": 1, "global_pool": "avg", "fc_norm": False} if grey else {}
    net = backbone(_VIT, weights, num_classes=n_classes, img_size=side, **form)
    blocks, net.blocks = net.blocks, nn.Identity()
    late = [blocks[-1], net.norm, Apply(_patch_mean if grey else _class_token), net.head]
    net.norm = net.head = nn.Identity()
    paint = Apply(_centred) if grey else Colour(net)
    return Halves([paint, Apply(_features, net), *blocks[:-1]], late)


def mobilenet(n_classes: int, side: int, weights: str) -> Halves:
    """MobileNetV3-Large."""
    net = backbone(_MOBILENET, weights, num_classes=n_classes)
    head = [net.global_pool, net.conv_head, net.act2, net.flatten, net.classifier]
    early = [Colour(net), net.conv_stem, net.bn1, *net.blocks[:5]]
    return Halves(early, [*net.blocks[5:], *head])


def res_fd_cnn(n_classes: int, side: int, weights: str) -> Halves:
    """A ResNet-18, then a convolution over all frequencies, and the mean over time."""
    net = backbone(_RESNET, weights)
    stem = [Colour(net), net.conv1, net.bn1, net.act1, net.maxpool]
    across = nn.Conv2d(512, 512, (-(-side // 32), 1))
    head = [across, nn.ReLU(), net.global_pool, nn.Linear(512, n_classes)]
    return Halves([*stem, net.layer1, net.layer2, net.layer3], [net.layer4, *head])


def gru(n_classes: int, side: int, weights: str) -> Halves:
    """Four layers of 64 units, which read the grey image column by column. Never pretrained."""
    cells = nn.GRU(side, 64, num_layers=4, batch_first=True)
    return Halves([Apply(_centred)], [Apply(_mean_state, cells), nn.Linear(64, n_classes)])


def smoothed_cross_entropy(output: Tensor | tuple[Tensor, ...], classes: Tensor) -> Tensor:
    """The loss of all these networks. A tenth of each target is spread over the classes."""
    return nn.functional.cross_entropy(several(output)[0], classes, label_smoothing=0.1)


def _centred(images: Tensor) -> Tensor:
    return images[:, None].float() / 127.5 - 1


def _features(images: Tensor, net: Any) -> Tensor:
    return net.forward_features(images)


def _mean_state(images: Tensor, cells: nn.GRU) -> Tensor:
    with torch.autocast("cpu", enabled=False):  # small layers are slower in 16 bits
        return cells(images[:, 0].mT)[0].mean(1)


def _class_token(tokens: Tensor) -> Tensor:
    return tokens[:, 0]


def _patch_mean(tokens: Tensor) -> Tensor:
    return tokens[:, 1:].mean(1)


NETWORKS: dict[str, Callable[..., Halves]] = {
    "i-swin": partial(swin, salient=True),
    "swin": swin,
    "vit": vit,
    "ast": partial(vit, grey=True),
    "mobilenet": mobilenet,
    "res-fd-cnn": res_fd_cnn,
    "gru": gru,
}

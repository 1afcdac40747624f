"""The paper's comparison (Table 3) and ablation (Table 6), as methods."""

from lineside.relay_sound.paper.method import Paper
from lineside.relay_sound.paper.settings import ConvolutionSettings, GruSettings, VitSettings


class ResFdCnn(Paper):
    """A residual network with a convolution across frequency."""

    name = architecture = "res-fd-cnn"
    Settings = ConvolutionSettings


class Gru(Paper):
    """A recurrent network on the grey image."""

    name = architecture = "gru"
    Settings = GruSettings


class MobileNet(Paper):
    """A convolutional network made for phones."""

    name = architecture = "mobilenet"
    Settings = ConvolutionSettings


class Vit(Paper):
    """The vision transformer."""

    name = architecture = "vit"
    Settings = VitSettings


class Ast(Vit):
    """The audio spectrogram transformer, started from ViT's weights."""

    name = architecture = "ast"


class Swin(Paper):
    """Without the saliency branch."""

    name = architecture = "swin"


class SwinMfcc(Swin):
    """Without the saliency branch, on the MFCC image."""

    name, image = "swin-mfcc", "mfcc"


class SwinCwt(Swin):
    """Without the saliency branch, on the wavelet image."""

    name, image = "swin-cwt", "cwt"


class ISwinMfcc(Paper):
    """On the MFCC image."""

    name, image = "i-swin-mfcc", "mfcc"


class ISwinCwt(Paper):
    """On the wavelet image."""

    name, image = "i-swin-cwt", "cwt"

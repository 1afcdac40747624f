"""The paper's two baselines, each input alone, and the method without each of its parts."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

from lineside.asset import Example
from lineside.finding import Assessment
from lineside.learn.calibration import softmax
from lineside.nets import Network
from lineside.power_equipment.paper.base import PairNetwork
from lineside.power_equipment.paper.inputs import Visit, stacked
from lineside.power_equipment.paper.method import TwoStages

if TYPE_CHECKING:
    from torch import nn


class Baseline(PairNetwork):
    """One network, with no memory and no sense of what is unfamiliar."""

    network: Network

    def build(self) -> "nn.Module":
        """The module, which takes what `stacked` gives."""
        raise NotImplementedError

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        y, _ = self.name_classes(examples, healthy)
        lessons = self.lessons(examples, y)
        self.network = Network(self.build, seed=self.seed, device=self.device)
        self.training = self.network.fit(*lessons, title=self.name)

    def assess(self, prepared: Sequence[Visit]) -> list[Assessment]:
        return [self.verdict(row, 0.0) for row in softmax(self.network.predict(stacked(prepared)))]


class LSTM(Baseline):
    """Baseline 1: the two encoders, not coupled."""

    name = "lstm"

    def build(self) -> "nn.Module":
        from lineside.power_equipment.paper.encoders import SeparateLSTMs

        return SeparateLSTMs(len(self.classes), self.settings.width, self.uses)


class CNN(Baseline):
    """Baseline 2: a plain convolutional network."""

    name = "cnn"

    def build(self) -> "nn.Module":
        from lineside.power_equipment.paper.encoders import PlainCNN

        return PlainCNN(len(self.classes), self.settings.width)


class PhotoAlone(TwoStages):
    """The method, deaf."""

    name = "paper-photo"
    overrides = MappingProxyType({"inputs": "photo"})


class SoundAlone(TwoStages):
    """The method, blind."""

    name = "paper-sound"
    overrides = MappingProxyType({"inputs": "sound"})


class NoLSTM(TwoStages):
    """Patches and frames go straight to the attention."""

    name = "no-lstm"
    overrides = MappingProxyType({"lstm": False})


class NoAffine(TwoStages):
    """Without the offset that the inputs share."""

    name = "no-affine"
    overrides = MappingProxyType({"affine": False})


class NoSelfAttention(TwoStages):
    """Without vertical attention."""

    name = "no-self-attention"
    overrides = MappingProxyType({"self_attention": False})


class NoCrossAttention(TwoStages):
    """Without horizontal attention."""

    name = "no-cross-attention"
    overrides = MappingProxyType({"cross_attention": False})


class NoSecondStage(TwoStages):
    """The preliminary identification is the answer."""

    name = "no-second-stage"
    overrides = MappingProxyType({"second_stage": False})


class NoGroups(TwoStages):
    """Every visit is judged without its unit's past."""

    name = "no-groups"
    overrides = MappingProxyType({"groups": False})


class NoFeedback(TwoStages):
    """Without Eqs. 26 to 29."""

    name = "no-feedback"
    overrides = MappingProxyType({"feedback": False})

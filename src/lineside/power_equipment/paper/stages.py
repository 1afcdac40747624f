"""The coupled attention (Eqs. 3 to 17) and the two Swish CNNs (Eqs. 18 to 25), in torch."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lineside.power_equipment.paper.encoders import Encoders, thinned
from lineside.power_equipment.paper.inputs import GRID, STEPS
from lineside.power_equipment.paper.loop import FIRST_COEFFICIENT
from lineside.power_equipment.paper.settings import PaperSettings

_HEADS = 4
_POOL = 4
_SMOOTHING = 0.02
_DISAGREEMENT = 0.2


class CoupledAttention(nn.Module):
    """Each sequence attends to itself and to the other, under an offset that both share."""

    def __init__(self, settings: PaperSettings) -> None:
        super().__init__()
        width = settings.width
        self.theta = nn.Parameter(torch.full((2,), 0.5)) if settings.affine else None
        self.projections = nn.ModuleList(nn.Linear(width, 3 * width, bias=False) for _ in range(2))
        self.vertical, self.horizontal = (
            nn.ModuleList(
                nn.MultiheadAttention(width, _HEADS, batch_first=True) for _ in range(2 * wanted)
            )
            for wanted in (settings.self_attention, settings.cross_attention)
        )
        # Where each layer finds its query, key and value among the photo's three and the sound's.
        sources = [0, 1, 2, 3, 4, 5] * settings.self_attention
        sources += [0, 4, 5, 3, 1, 2] * settings.cross_attention
        self.sources = nn.Buffer(torch.tensor(sources, dtype=torch.long), persistent=False)

    def forward(self, sequences: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """Each row of Eq. 20, summed; and the self-attention that each step gets, of mean 1.

        The photo's and the sound's lie along the first axis of `sequences` and of both results.
        """
        *shape, width = sequences.shape
        layers = [*self.vertical, *self.horizontal]
        rows, received = torch.zeros_like(sequences), sequences.new_ones(shape)
        if not layers:
            return rows, received
        projections = _stack(self.projections, "weight").view(2, 3, width, width)
        triples = sequences.view(2, 1, -1, width) @ projections.mT  # Eqs. 4 and 5
        if self.theta is not None:  # Eq. 3. A temporal feature is a state's change in one step.
            mixed = (self.theta @ sequences.view(2, -1)).view(-1, STEPS, width)
            triples = triples + (mixed - functional.pad(mixed, (0, 0, 1, -1))).view(-1, width)
        each, scores = _attended(layers, triples.flatten(0, 1).index_select(0, self.sources))
        each = each.view(-1, *shape, width)
        if self.vertical:  # Eqs. 6 to 11
            rows = each[0]
            received = scores.view(-1, *shape[:2], _HEADS * STEPS, STEPS)[0].sum(dim=2) / _HEADS
        if self.horizontal:  # Eqs. 12 to 17
            rows = rows + each[-1] * present.T.flip(0)[..., None, None]
        return rows, received


def _attended(layers: list[nn.Module], triples: Tensor) -> tuple[Tensor, Tensor]:
    """The outputs and scores of attention `layers`, given each one's query, key and value.

    They run as one, since four small layers in turn are mostly the cost of their calls.
    """
    count, _, width = triples.shape
    weights = _stack(layers, "in_proj_weight").view(count, width, width)
    biases = _stack(layers, "in_proj_bias").view(count, 1, width)
    projected = torch.baddbmm(biases, triples, weights.mT)
    heads = projected.view(len(layers), 3, -1, STEPS, _HEADS, width // _HEADS)
    query, key, value = heads.permute(1, 0, 2, 4, 3, 5).flatten(1, 3)
    scores = (query @ key.mT * (width // _HEADS) ** -0.5).softmax(dim=-1)
    joined = (scores @ value).unflatten(0, (-1, _HEADS)).transpose(1, 2)
    outputs = [layer.out_proj for layer in layers]
    return _applied(outputs, joined.reshape(len(layers), -1, width)), scores


def _applied(layers: Sequence[nn.Module], steps: Tensor) -> Tensor:
    """Linear or 1-D convolutional `layers`, each on its own `steps`, in one matrix product.

    `steps` have the shape ``(n_layers, ..., n_channels)``, with time before the channels.
    """
    weights = _stack(layers, "weight")
    if weights.ndim == 4 and weights.shape[3] == 3:
        before, after = (functional.pad(steps, (0, 0, shift, -shift)) for shift in (1, -1))
        steps, weights = torch.cat([before, steps, after], dim=-1), weights.mT
    rows, biases = steps.flatten(1, -2), _stack(layers, "bias")[:, None]
    return torch.baddbmm(biases, rows, weights.flatten(2).mT).view(*steps.shape[:-1], -1)


def _stack(layers: Iterable[nn.Module], name: str) -> Tensor:
    return torch.stack([getattr(layer, name) for layer in layers])


def _swish_convolution(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv1d(before, after, 3, padding=1), nn.SiLU())


class FirstStage(nn.Module):
    """From photos, frames and which of them are present, to a preliminary identification.

    Returns
    -------
    scores, shape ``(n, 2, n_classes)``
        What each input says for each class. Their sum is the stage's answer.
    maps, shape ``(n, 2, width, 4)``
        The features of Eq. 19.
    weights, shape ``(n, 2, n_classes)``
        The self-attention received by the steps that speak for each class.
    places, shape ``(n, 2, n_classes, STEPS)``
        How much each step speaks for each class.
    looks, shape ``(n, width)``
        The peaks of the photo's states, which does not depend on the sound.
    bands, shape ``(n, width, GRID)``
        The peaks of the photo's patches, at each height.
    """

    def __init__(self, n_classes: int, settings: PaperSettings, uses: tuple[bool, bool]) -> None:
        super().__init__()
        width = settings.width
        self.encoders = Encoders(width, uses, settings.lstm)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.attention = CoupledAttention(settings)
        self.networks = nn.ModuleList(_swish_convolution(width, width) for _ in range(2))
        self.heads = nn.ModuleList(nn.Conv1d(width, n_classes, 1) for _ in range(2))

    def forward(self, photos: Tensor, frames: Tensor, present: Tensor) -> tuple[Tensor, ...]:
        *states, patches = self.encoders(photos, frames, present)
        sequences = torch.stack([norm(one) for norm, one in zip(self.norms, states, strict=True)])
        rows, received = self.attention(sequences, present)
        convolutions = [convolution for convolution, _ in self.networks]
        own = functional.silu(_applied(convolutions, functional.silu(sequences) + rows))  # Eq. 19
        maps = own.unflatten(2, (-1, _POOL)).amax(dim=3).permute(1, 0, 3, 2)
        mask, each = present[..., None], _applied(self.heads, own).permute(1, 0, 3, 2)
        places = each.softmax(dim=-1)
        return (
            each.logsumexp(dim=-1) * mask,
            maps * mask[..., None],
            (places * received.transpose(0, 1)[:, :, None]).sum(dim=-1),
            places,
            states[0].amax(dim=1),
            patches.unflatten(1, (GRID, GRID)).amax(dim=2).mT,
        )


class SecondStage(nn.Module):
    """Eq. 25: from `maps`, and signs that have been weighted by Eq. 24, to each class's score.

    Classes learnt after the first stage was trained come last, and have no sign.
    """

    def __init__(self, n_signs: int, n_classes: int, width: int) -> None:
        super().__init__()
        self.network = nn.Sequential(
            nn.Flatten(1, 2),
            nn.SiLU(),
            _swish_convolution(2 * width, 2 * width),
            nn.MaxPool1d(STEPS // _POOL),
            nn.Flatten(),
        )
        self.head = nn.Linear(2 * width, n_classes)
        # The initial coefficients, as logarithms: more of a sign never makes its class less likely.
        self.initial = nn.Parameter(torch.zeros(2, n_signs))

    def forward(self, maps: Tensor, signs: Tensor) -> Tensor:
        added = (self.initial.exp() * signs).sum(dim=1)
        unsigned = self.head.out_features - added.shape[1]
        return self.head(self.network(maps)) + functional.pad(added, (0, unsigned))


class BothStages(nn.Module):
    """The stages joined, to be trained end to end on pairs that have no past.

    It gives the scores of the second stage, of the first, of the photo's LSTM alone and of its
    convolutions alone. Without the last two, training learns to know units by their sound, and
    neglects the photos.
    """

    def __init__(self, first: FirstStage, second: SecondStage | None) -> None:
        super().__init__()
        self.first, self.second = first, second
        width, n_classes = first.heads[0].in_channels, first.heads[0].out_channels
        self.glance = nn.Linear(width, n_classes)
        # A small defect is never a photo's strongest feature. It stands out only against what
        # other photos show at the same height.
        self.spot = nn.Sequential(
            nn.Flatten(),
            nn.BatchNorm1d(width * GRID, affine=False),
            nn.Unflatten(1, (width, GRID)),
            nn.Conv1d(width, n_classes, 1),
        )

    def forward(self, photos: Tensor, frames: Tensor, present: Tensor) -> tuple[Tensor, ...]:
        present = thinned(present) if self.training else present
        scores, maps, weights, _, looks, bands = self.first(photos, frames, present)
        first = last = scores.sum(dim=1)
        if self.second is not None:
            signs = first.softmax(dim=-1)[:, None] * present[..., None]
            last = self.second(maps, signs * (weights + FIRST_COEFFICIENT))
        return last, first, 4 * self.glance(looks), self.spot(bands).logsumexp(dim=-1)


def joint_loss(scores: tuple[Tensor, ...], labels: Tensor) -> Tensor:
    """The mean cross-entropy of all that `BothStages` gives."""
    repeated = labels.repeat(len(scores))
    return functional.cross_entropy(torch.cat(scores), repeated, label_smoothing=_SMOOTHING)


def feedback_loss(scores: Tensor, labels: Tensor, first: Tensor) -> Tensor:
    """Eq. 29: the error on confirmed labels, and the RMS disagreement with the first stage."""
    squares = (scores.softmax(dim=-1) - first).square().mean()
    error = functional.cross_entropy(scores, labels, label_smoothing=_SMOOTHING)
    return error + _DISAGREEMENT * (squares + 1e-8).sqrt()

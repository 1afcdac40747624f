"""The numbers behind each reading's verdict, worked out for many readings at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT, Candidate
from lineside.recording import Array
from lineside.track_circuit.atlas import Atlas, Estimate
from lineside.track_circuit.channels import INDEX, SIX
from lineside.track_circuit.episodes import Episode
from lineside.track_circuit.section import CLEAR_V, SHUNTED_V

RIVAL = 0.1  # A second state this likely is named too.
_AT_RECEIVER = [INDEX["receiver"], INDEX["M6"]]
_BLOCK = 256
_NEGLIGIBLE = 1e-9  # A smaller probability is given as 0. The state keeps its rank.
_MARGINS_V = CLEAR_V * np.array([0, 1, 1.5, 3])
_SEVERITIES = np.array([0.95, SEVERITY_ACT, 0.6, SEVERITY_INSPECT])


class Weighed(NamedTuple):
    """One reading beside the states.

    Attributes
    ----------
    values, expected
        Each channel as measured, and if the section were healthy in the same weather.
    changes
        How far M1 to M6 are from that, in whole per cent.
    estimates
        For the likeliest state and then its rivals.
    explained
        Whether any state fits.
    severity
        That of a fault, by the receiver's margin to the limit.
    """

    values: list[float]
    expected: list[float]
    changes: list[float]
    candidates: tuple[Candidate, ...]
    estimates: dict[str, Estimate]
    explained: bool
    receiver_v: float
    severity: float


def ranked(labels: Sequence[str], log_p: Array) -> list[tuple[Candidate, ...]]:
    """For each row of `log_p`, every state with its probability, the likeliest first."""
    shares = np.exp(log_p - log_p.max(axis=1, keepdims=True))
    order = np.argsort(-shares, axis=1, kind="stable")
    shares = np.take_along_axis(shares, order, 1) / shares.sum(axis=1, keepdims=True)
    # Most of a table's many candidates are negligible, and those of one state share an object.
    found = np.fromiter((Candidate(label, 0.0) for label in labels), object)[order]
    rows, places = np.nonzero(shares > _NEGLIGIBLE)
    names = np.array(labels, object)[order[rows, places]]
    found[rows, places] = np.fromiter(map(Candidate, names, shares[rows, places].tolist()), object)
    return list(map(tuple, found.tolist()))


def weigh(atlas: Atlas, values: Array, episode: Episode | None) -> Iterator[Weighed]:
    """Weigh readings, shape ``(n, n_channels)``, or the episode that a single one stands for."""
    for start in range(0, len(values), _BLOCK):
        yield from _weigh(atlas, values[start : start + _BLOCK], episode)


def _weigh(atlas: Atlas, values: Array, episode: Episode | None) -> Iterator[Weighed]:
    belief, rows = atlas.belief, np.arange(len(values))
    weights = np.empty((len(values), atlas.n_cells), np.float32)
    scores = atlas.score(belief.logs(values), episode.pooled if episode else 1, weights)
    log_p, explained, receiver_v = scores.log_p, scores.misfit <= 0, belief.receiver_v(values)
    if episode:
        log_p[0], explained[0], receiver_v[0] = episode.log_p, episode.explained, episode.receiver_v
    # It is the voltage left, and not the shunt's resistance, that makes a shunt poor.
    good, poor = atlas.shunts
    either = np.logaddexp(log_p[:, good], log_p[:, poor])
    log_p[:, atlas.shunts] = -np.inf
    log_p[rows, np.where(receiver_v > SHUNTED_V, poor, good)] = either

    candidates = ranked(atlas.labels, log_p)
    estimates = _estimates(atlas, weights, candidates)
    best = [next(iter(own.values())) for own in estimates]
    expected = belief.values(atlas.healthy(np.array([one.ballast for one in best])))
    # A fault may lie between the last meter and the receiver.
    further_off = np.isnan(values[:, _AT_RECEIVER]).all(axis=1) & (either < log_p.max(axis=1))
    modelled = belief.values(np.array([one.logs for one in best]))[:, INDEX["receiver"]]
    receiver_v = np.where(further_off | np.isnan(receiver_v), modelled, receiver_v)
    changes = np.round(100 * (values / np.maximum(expected, 1e-9) - 1))[:, : len(SIX)]
    severity = np.interp(receiver_v, _MARGINS_V, _SEVERITIES)
    own = values.tolist(), expected.tolist(), changes.tolist(), candidates, estimates
    return map(Weighed, *own, explained.tolist(), receiver_v.tolist(), severity.tolist())


def _estimates(
    atlas: Atlas, weights: Array, candidates: Sequence[Sequence[Candidate]]
) -> list[dict[str, Estimate]]:
    named = [
        [first.label, *(label for label, probability in (second, third) if probability > RIVAL)]
        for first, second, third in (own[:3] for own in candidates)
    ]
    rows = defaultdict(list)
    for row, labels in enumerate(named):
        for label in labels:
            rows[label].append(row)
    each = {label: atlas.estimates(weights, own, label) for label, own in rows.items()}
    return [{label: next(each[label]) for label in labels} for labels in named]

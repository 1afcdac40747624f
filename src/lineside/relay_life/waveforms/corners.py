"""Where a line or a parabola changes course, by least squares at every place, in linear time."""

from functools import lru_cache

import numpy as np

from lineside.recording import Array


def departure(samples: Array, noise: float) -> int:
    """The first sample off a line, after a bend or, where that fits clearly better, a step."""
    if len(samples) < 4:
        return max(len(samples) - 1, 1)
    bends, steps = gains(samples[-_usual_length(len(samples)) :], 1)
    bend, step = int(bends.argmax()), int(steps.argmax())
    is_step = steps.item(step) > 12 * noise**2 + (1 + 1e-4) * bends.item(bend)
    return len(samples) - 1 - (step if is_step else max(bend - 1, 0))


def cusp(samples: Array) -> int:
    """The first sample after one parabola gives way to another."""
    length = _usual_length(len(samples))
    stop = (len(samples) + length) // 2
    return stop - int(gains(samples[stop - length : stop], 2)[1].argmax())


def gains(samples: Array, degree: int) -> tuple[Array, Array]:
    """How far the squared error of a polynomial falls if terms are added from some place ``k`` on.

    Returns
    -------
    bends, both : ndarray of shape (n_samples,)
        For ``k`` from the last sample backwards: with the term ``t - k``, and with both that and a
        step (`degree` 1) or its square (2). They are 0 where too few samples lie on either side.
    """
    basis, bend_weight, other_weight, shared = _geometry(len(samples), degree)
    backwards = samples[::-1].astype(np.float64)
    backwards -= basis.dot(backwards).dot(basis)
    bends, both = _products(backwards, degree)
    both -= shared * bends
    both *= both
    both *= other_weight
    bends *= bends
    bends *= bend_weight
    both += bends
    return bends, both


def _products(backwards: Array, degree: int) -> tuple[Array, Array]:
    """The products with the bend and with the other term at every place, as running sums.

    The second only has to span the same plane with the first.
    """
    steps = np.add.accumulate(backwards, -1)
    bends = np.add.accumulate(steps, -1)
    bends -= steps
    return bends, steps if degree == 1 else np.add.accumulate(bends, -1)


@lru_cache(maxsize=64)
def _geometry(length: int, degree: int) -> tuple[Array, Array, Array, Array]:
    """Orthonormal polynomials, and the weights that make the terms orthonormal to them too."""
    basis = np.linalg.qr(np.vander(np.linspace(-1, 1, length), degree + 1))[0].T.copy()
    bend = np.arange(length, dtype=float)
    other = np.ones(length) if degree == 1 else bend.cumsum()
    on_bend, on_other = _products(basis, degree)
    bend_norm = (bend * bend).cumsum() - (on_bend * on_bend).sum(0)
    overlap = (bend * other).cumsum() - (on_bend * on_other).sum(0)
    other_norm = (other * other).cumsum() - (on_other * on_other).sum(0)
    weights, inner = np.zeros((3, length)), slice(degree, length - degree - 1)
    shared = overlap[inner] / bend_norm[inner]
    left = other_norm[inner] - shared * overlap[inner]
    # Near the start of a very long stretch, nothing but rounding is left of a term.
    sound = left > 1e-13 * (other * other).cumsum()[inner]
    np.divide(1, [bend_norm[inner], left], out=weights[:2, inner], where=sound)
    weights[2, inner] = shared
    return basis, weights[0], weights[1], weights[2]


def _usual_length(length: int) -> int:
    """At most a sixteenth shorter, so that few lengths occur and each one's geometry is reused."""
    spare = max(length.bit_length() - 5, 0)
    return length >> spare << spare

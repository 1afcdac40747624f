"""Dual-Q decomposition against a plain NumPy version. The goal is 5x, with the same result."""

import numpy as np
from harness import best_time, print_machine, print_table
from peers.dual_q import plain_dual_q

from lineside.bearing.paper.synthetic import synthetic_parts
from lineside.dsp.resonance import decompose_resonance


def compare(name, signals):
    def plain():
        return np.stack([plain_dual_q(row) for row in signals], axis=1)

    expected, plain_s = plain(), best_time(plain)
    row = [name, f"{1000 * plain_s:.0f} ms"]
    for dtype in ("float64", "float32"):
        given = signals.astype(dtype)
        ours_s = best_time(lambda given=given: decompose_resonance(given), repeats=9)
        error = np.abs(decompose_resonance(given) - expected).max() / np.abs(signals).max()
        row += [f"{1000 * ours_s:.0f} ms, {plain_s / ours_s:.0f}x", f"{error:.0e}"]
    return row


def main():
    print_machine()
    noise = np.random.default_rng(0).standard_normal
    rows = [
        compare("Eq. 18, 22800 samples", sum(synthetic_parts())[None]),
        compare("4 segments at 48 kHz", noise((4, 19200))),
        compare("8 segments at 12 kHz", noise((8, 4800))),
    ]
    header = ["Signal", "Plain", "Ours, float64", "Difference", "Ours, float32", "Difference"]
    print_table(header, rows, name="dual-q-speed")


if __name__ == "__main__":
    main()

"""The colour map of Eqs. 26 and 27."""

import numpy as np

# Jet: the red, green and blue, from 0 to 1, of each of 256 grey levels.
COLOURS = np.clip(1.5 - np.abs(np.linspace(0, 4, 256)[:, None] - [3, 2, 1]), 0, 1).astype("f4")

"""The eight features of each make and break, by fixed thresholds in NumPy."""

import numpy as np
from nptdms import TdmsFile

CHANNELS = "coil_voltage", "coil_current", "contact_voltage", "contact_current"


def operations(row):
    group = TdmsFile.read(row["file"])["relay"]
    coil, drawn, volts, amperes = (group[name][:] for name in CHANNELS)
    ms = 1000 * group[CHANNELS[0]].properties["wf_increment"]
    driven, open_v = coil > coil.max() / 2, np.median(volts[:100])
    starts = np.flatnonzero(driven[1:] & ~driven[:-1])
    starts = starts[coil[starts - round(1 / ms)] < 0.1 * coil.max()]
    for start, end in zip(starts, [*starts[1:], len(coil)], strict=True):
        own = slice(start, end)
        u, i, off = volts[own], amperes[own], np.flatnonzero(coil[own] > 0.98 * coil.max())[-1]
        closed = np.flatnonzero(u < 0.1 * open_v)
        if not len(closed):
            yield [np.nan] * 8
            continue
        touch, parted = closed[0], closed[-1]
        still = np.flatnonzero(u[:off] > 0.1 * open_v)[-1]
        seated = touch + drawn[own][touch : touch + round(10 / ms)].argmin()
        arc = slice(parted, parted + np.argmax(i[parted:] < 0.02 * i.max()))
        held = slice((still + off) // 2, off)
        times = touch, still - touch, seated - touch, parted - off
        yield [
            u[held].mean() / i[held].mean(),
            *(ms * time for time in times),
            u[arc] @ i[arc] * ms / 1000,
            ms * (arc.stop - arc.start),
            coil[own][parted],
        ]


def diagnose(rows, learnt):
    return [features for row in rows for features in operations(row)]

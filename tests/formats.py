"""Writers of each format of recording: other libraries, or the format's specification."""

import struct

import av
import h5py
import numpy as np
import pyuff
import scipy.io
import soundfile
import xlsxwriter
from nptdms import ChannelObject, TdmsWriter

RATE = 8000


def write_aac(path, samples):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", rate=RATE, layout="stereo")
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32), "fltp", "stereo")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])


def write_mat73(path, samples):
    with h5py.File(path, "w", userblock_size=512) as file:
        run = file.create_group("run")
        for name, values in {"a": samples[:1], "b": samples[1:], "Fs": [[float(RATE)]]}.items():
            run.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_tdms(path, samples):
    with TdmsWriter(path) as writer:
        for part in np.array_split(samples, 3, axis=1):
            writer.write_segment(
                [
                    ChannelObject("run", name, values, {"wf_increment": 1 / RATE})
                    for name, values in zip("ab", part, strict=True)
                ]
            )


def write_comtrade(path, samples):
    kind = "ASCII" if "ascii" in path.name else "BINARY"
    analogue = [f"{i},u{i},,,V,{2**-15},0.25,0,-32767,32767,1,1,S" for i in (1, 2)]
    stamp = "04/01/2027,08:00:00.000000"
    lines = ["rig,1,1999", "2,2A,0D", *analogue, "50", "1", f"{RATE},{samples.shape[1]}"]
    path.write_text("\n".join([*lines, stamp, stamp, kind, "1"]))
    counts = np.round((samples.T - 0.25) * 2**15).astype(int)
    rows = [(i + 1, 125 * i, *row) for i, row in enumerate(counts)]
    path.with_suffix(".dat").write_bytes(
        b"".join(
            b"%d,%d,%d,%d\n" % row if kind == "ASCII" else struct.pack("<IIhh", *row)
            for row in rows
        )
    )


def write_uff(path, samples):
    for node, values in enumerate(samples):
        function = pyuff.prepare_58(
            binary=0, func_type=1, rsp_node=node, rsp_dir=1, ref_node=0, ref_dir=1, data=values,
            x=np.arange(len(values)) / RATE, abscissa_spacing=1, abscissa_spec_data_type=17,
            ordinate_spec_data_type=12, orddenom_spec_data_type=0,
        )  # fmt: skip
        pyuff.UFF(str(path)).write_sets(function, "add")


def write_lvm(path, samples):
    lines = ["LabVIEW Measurement\t", "Separator\tTab", "X_Columns\tNo", "***End_of_Header***"]
    for i, part in enumerate(np.split(samples, 2, axis=1)):
        n = part.shape[1]
        lines += [
            "",
            "Channels\t2",
            f"Samples\t{n}\t{n}",
            f"X0\t{i * n / RATE}",
            "Delta_X\t0.000125",
        ]
        lines += ["***End_of_Header***", "X_Value\ta\tb\tComment"]
        lines += [f"\t{a:.6f}\t{b:.6f}" for a, b in part.T]
    path.write_text("\n".join(lines) + "\n")


def write_table(path, samples):
    rows = [["time (s)", "a", "b"], *([i / RATE, *row] for i, row in enumerate(samples.T))]
    if path.suffix == ".csv":
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        return
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows):
            sheet.write_row(i, 0, row)


def write_sound(path, samples):
    soundfile.write(path, samples.T, RATE)


WRITERS = {
    **dict.fromkeys(["a.wav", "a.flac", "a.aiff", "a.ogg", "a.mp3"], write_sound),
    **dict.fromkeys(["a.m4a", "a.aac"], write_aac),
    **dict.fromkeys(["ascii.cfg", "binary.cfg"], write_comtrade),
    **dict.fromkeys(["a.csv", "a.xlsx"], write_table),
    "a.rf64": lambda path, samples: soundfile.write(path, samples.T, RATE, format="RF64"),
    "a.npy": lambda path, samples: np.save(path, samples.T),
    "v5.mat": lambda path, samples: scipy.io.savemat(path, {"fs": RATE, "x": samples}),
    "v7.mat": lambda path, samples: scipy.io.savemat(
        path, {"fs": RATE, "x": samples.T}, do_compression=True
    ),
    "v73.mat": write_mat73,
    "a.tdms": write_tdms,
    "a.uff": write_uff,
    "a.lvm": write_lvm,
}

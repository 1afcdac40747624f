"""Labelled recordings of relays at work, in rooms and through phones that differ."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy import fft

from lineside.dsp.frames import excerpt, resample
from lineside.dsp.rooms import ECHO_S, in_room
from lineside.io.recordings import write_sound
from lineside.recording import Array, Recording
from lineside.relay_sound.mechanism import CLICK_S, FAULTS, TYPES, Relay
from lineside.relay_sound.options import RelaySoundSimulateOptions


@dataclass(frozen=True)
class Room:
    """A room and the recorder in it.

    Attributes
    ----------
    reverberation_s, echo_db, colour_db
        As for `in_room`.
    background_db, neighbour_db
        The power of hum and hiss, and the clicks of another relay, against this one's clicks.
    automatic_gain, overdrive, aac
        What the phone does: it ducks after each click, clips peaks above ``1 / overdrive``, and
        compresses.
    """

    reverberation_s: float = 0.3
    echo_db: float = -14.0
    colour_db: tuple[float, ...] = (0.0, 0.0)
    background_db: float = -30.0
    neighbour_db: float | None = None
    automatic_gain: bool = False
    overdrive: float = 1.0
    aac: bool = False

    @classmethod
    def draw(cls, scene: str, rng: np.random.Generator) -> Self:
        """Where one recording is made. Even in a depot, the microphone moves a little."""
        if scene == "depot":
            return cls(echo_db=rng.normal(-14, 1.5), colour_db=tuple(rng.normal(0, 0.7, 9)))
        return cls(
            reverberation_s=rng.uniform(0.15, 0.6),
            echo_db=rng.uniform(-18, -6),
            colour_db=tuple(rng.normal(0, 2.5, 9)),
            background_db=rng.uniform(-30, -8),
            neighbour_db=rng.uniform(-30, -18) if rng.random() < 0.5 else None,
            automatic_gain=rng.random() < 0.5,
            overdrive=rng.uniform(1, 2.5) if rng.random() < 0.3 else 1.0,
            aac=rng.random() < 0.5,
        )

    def record(self, clicks: Array, rate: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """A recording of `clicks`, one after another, and the second at which each begins."""
        pace_s = rng.uniform(0.55, 0.8)
        times_s = np.cumsum(pace_s * rng.uniform(0.9, 1.1, len(clicks))) - pace_s / 2
        length = round((times_s[-1] + CLICK_S + ECHO_S) * rate)
        level = np.sqrt(np.mean(clicks**2))
        samples = self._placed(clicks / level, times_s, length, rate, rng)
        if self.neighbour_db is not None:
            count = len(clicks) // 3 + 1
            neighbour = Relay.draw(str(rng.choice(list(TYPES))), rng)
            theirs = neighbour.clicks([i % 2 == 0 for i in range(count)], rate, rng)
            theirs *= 10 ** (self.neighbour_db / 20) / np.sqrt(np.mean(theirs**2))
            samples += self._placed(theirs, rng.uniform(0, times_s[-1], count), length, rate, rng)
        time = np.arange(length, dtype=np.float32) / rate
        hum = sum(rng.rayleigh(0.5 / k) * np.sin(2 * np.pi * 100 * k * time) for k in (1, 2, 3))
        size = fft.next_fast_len(length, real=True)
        slope = (1 + fft.rfftfreq(size, 1 / rate) / 200) ** -rng.uniform(0.4, 1)
        hiss = fft.irfft(fft.rfft(rng.standard_normal(size)) * slope, size)[:length]
        samples += 10 ** (self.background_db / 20) * (hum + hiss / hiss.std())
        if self.automatic_gain:
            samples *= _ducking(samples, rate)
        samples = 0.9 * np.clip(samples * self.overdrive / np.abs(samples).max(), -1, 1)
        return np.clip(_through_aac(samples, rate), -1, 1) if self.aac else samples, times_s

    def _placed(
        self, clicks: Array, times_s: Array, length: int, rate: int, rng: np.random.Generator
    ) -> Array:
        """The clicks at their times, as the microphone hears them from one place in the room."""
        heard = in_room(
            clicks,
            rate,
            rng,
            reverberation_s=self.reverberation_s,
            echo_db=self.echo_db,
            colour_db=self.colour_db,
        )
        size = heard.shape[1]
        samples = np.zeros(length + size, np.float32)
        for click, start in zip(heard, np.round(times_s * rate).astype(int), strict=True):
            samples[start : start + size] += click
        return samples[:length]


def _ducking(samples: Array, rate: int) -> Array:
    """A gain that falls within 5 ms of a loud sound, and takes 0.2 s to come back."""
    step = rate // 200
    peaks = np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), step))
    fading = np.arange(len(peaks)) * step / rate / 0.2
    held = np.exp(np.maximum.accumulate(np.log(peaks / peaks.max() + 1e-9) + fading) - fading)
    gain = np.maximum(held, 0.1) ** -0.5
    return np.interp(np.arange(len(samples)) / step - 1, np.arange(len(gain)), gain)


def _through_aac(samples: Array, rate: int) -> Array:
    """Encode as a phone does, and decode again."""
    import av

    phone_rate, priming = 48_000, 1024
    stored = io.BytesIO()
    with av.open(stored, "w", format="adts") as container:
        settings = {"aac_coder": "fast", "b": "64000"}
        stream = container.add_stream("aac", phone_rate, settings, layout="mono")
        sent = resample(samples.astype(np.float32), rate, phone_rate)
        frame = av.AudioFrame.from_ndarray(sent[None], format="fltp", layout="mono")
        frame.sample_rate = phone_rate
        container.mux([*stream.encode(frame), *stream.encode(None)])
    stored.seek(0)
    with av.open(stored, "r", format="aac") as container:
        decoded = np.concatenate([part.to_ndarray()[0] for part in container.decode(audio=0)])
    return excerpt(resample(decoded[priming:], phone_rate, rate), 0, len(samples))


def simulate(folder: Path, options: RelaySoundSimulateOptions) -> list[dict[str, object]]:
    """Write a sub-folder of recordings for each label, and return the manifest's rows."""
    rows: list[dict[str, object]] = []
    rate = options.sample_rate
    pick_ups = [i % 2 == 0 for i in range(options.operations)]
    states = [*(("normal", type_name) for type_name in TYPES), *FAULTS.items()]
    for state, (label, type_name) in enumerate(states):
        (folder / label).mkdir(exist_ok=True)
        for number in range(1, options.units + 1):
            rng = np.random.default_rng([options.seed, state, number])
            relay = Relay.draw(type_name, rng).with_fault(label, rng.uniform(0.7, 1.3))
            unit = f"sim{options.seed}-{state + 1}-{number}"
            for take in range(1, options.recordings + 1):
                room = Room.draw(options.scene, rng)
                samples, _ = room.record(relay.clicks(pick_ups, rate, rng), rate, rng)
                name = f"{label}/{unit}_{take}.flac"
                write_sound(folder / name, Recording(samples, rate, simulated=True))
                rows.append({"file": name, "label": label, "unit": unit, "relay_type": type_name})
    return rows

"""``--method paper``: I-Swin on the fused image. Its comparisons differ in network or image."""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from lineside.asset import Case
from lineside.dsp.noise import noisy_copies
from lineside.errors import UsageError
from lineside.evidence import Evidence, Image
from lineside.finding import Assessment
from lineside.learn.calibration import softmax
from lineside.learn.sounds import SoundClassifier
from lineside.learn.splits import random_test_set
from lineside.message import Message
from lineside.nets import History, Network, Placed, Schedule
from lineside.nets.batches import in_order, several
from lineside.nets.devices import require_torch
from lineside.options import Options
from lineside.recording import Array
from lineside.relay_sound.cases import Traits, take_of
from lineside.relay_sound.classifier import ClipClassifier, Lessons
from lineside.relay_sound.clips import Heard
from lineside.relay_sound.described import Described
from lineside.relay_sound.paper.colours import COLOURS
from lineside.relay_sound.paper.images import IMAGES
from lineside.relay_sound.paper.settings import PaperSettings

_VALIDATION_SHARE = 1 / 9  # the paper deals 8 : 1 : 1
CLICK_S = 0.1  # the impacts and the first ringing; more would squeeze them into a few columns
_LEAST_RATE_SHARE = 0.95
_BATCH = 16
# In 16 bits, the gap between two logits is off by about a third of this.
_ROUNDING = 0.1


class Paper(Placed, Described, ClipClassifier):
    """Classifies the `image` of each click with the network called `architecture`.

    A network gives any sound some class, so the default method is kept beside it as a `guard`.
    That says whether a sound is familiar. It names the fault only in a recording that lacks the
    highest frequencies: without them every coefficient of an image changes, as with a fault.
    """

    name = "paper"
    version = 1
    Settings: ClassVar[type[Options]] = PaperSettings
    saveable = True
    units_to_score = 10
    architecture: ClassVar[str] = "i-swin"
    image: ClassVar[str] = "fusion"

    network: Network
    guard: SoundClassifier
    _history: tuple[Evidence, ...] = ()
    # Set on the copy that judges one recording: its images, and what the network made of them.
    _images: Array
    _outputs: tuple[Array, ...] = ()

    def configure(self, options: Any) -> None:
        require_torch()  # before the images are made
        super().configure(options)

    def adapt_to_traits(self, traits: Sequence[Traits]) -> None:
        chosen = self.settings.clip_s
        super().adapt_to_traits(traits)
        if not chosen and self.settings.cut == "clicks":
            self.adjust(clip_s=min(self.settings.clip_s, CLICK_S))

    def preparation(self) -> Hashable:
        settings = self.settings
        cutting = settings.rate_hz, settings.cut, settings.clip_s
        return self.image, settings.image_size, cutting, self.noises

    def describe(self, clips: Array) -> Array:
        """Each clip's ``image``, and the features of its ``sound`` for the guard."""
        side, sound = self.settings.image_size, super().describe(clips)
        rows = np.empty(len(clips), [("image", np.uint8, (side, side)), ("sound", sound.dtype)])
        rows["sound"] = sound
        for some in in_order(clips, _BATCH):
            rows["image"][some] = IMAGES[self.image](clips[some], self.settings.rate_hz, side)
        return rows

    def augment(self, case: Case, prepared: Heard) -> Heard:
        """The paper trains on clean clicks. With ``--noise``, each is also heard twice in it."""
        if not self.noises:
            return prepared
        rate = self.settings.rate_hz
        noisy = noisy_copies(self.clips(take_of(case)).rows, rate, self.noises.at(rate))[:, -2:]
        noisy /= np.abs(noisy).max(axis=-1, keepdims=True)
        return replace(prepared, copies=np.array([self.describe(copies) for copies in noisy]))

    def learn(self, lessons: Lessons) -> None:
        rows, y, groups, copies = lessons
        versions = rows[:, None] if copies is None else np.column_stack([rows, copies])
        held = random_test_set(y, share=_VALIDATION_SHARE, seed=self.seed)
        images = versions["image"].reshape(-1, *rows["image"].shape[1:])
        self._train(images, *(one.repeat(versions.shape[1]) for one in (y, held)))
        self.guard = SoundClassifier.fit(
            rows["sound"],
            versions["sound"][:, 1:],
            y,
            groups,
            decoys=self.decoys,
            seed=self.seed,
        )

    def predict(self, heard: Heard) -> tuple[Array, Array]:
        probabilities, novelty = self.guard.predict(heard.rows["sound"])
        if self._outputs:
            probabilities = softmax(self._outputs[0].astype(float))
        return probabilities, novelty

    def _assess(self, heard: Heard) -> Assessment:
        own = copy(self)
        if heard.sample_rate >= _LEAST_RATE_SHARE * self.settings.rate_hz:
            own._images = heard.rows["image"]
            run = partial(self.network.predict, own._images, batch_size=_BATCH)
            own._outputs = several(run(coarse=True))
            if own._is_close(heard):
                own._outputs = several(run())
            return ClipClassifier._assess(own, heard)
        own.temperature = None  # that temperature is the network's
        found = ClipClassifier._assess(own, heard)
        warning = Message(
            "The network needs {rate:g} samples a second, so the default method judged this.",
            rate=self.settings.rate_hz,
        )
        return replace(found, warnings=(*found.warnings, warning))

    def _is_close(self, heard: Heard) -> bool:
        """Whether the rounding of 16 bits could have decided the verdict."""
        logits, trial, said = self._outputs[0], copy(self), set()
        leading = np.arange(logits.shape[1]) == logits.mean(axis=0).argmax()
        for error in -_ROUNDING, _ROUNDING:
            trial._outputs = (logits + error * leading,)
            found = ClipClassifier._assess(trial, replace(heard, clips=None))
            said.add((found.verdict, found.label))
        return len(said) > 1

    def show(self, clip: Array, row: Array) -> tuple[Evidence, ...]:
        """The three images of the clip and, from I-Swin, its saliency map."""
        titles = {
            "mfcc": Message("MFCC image (time to the right, first coefficient at the bottom)"),
            "cwt": Message("Wavelet image (time to the right, frequency upwards)"),
            "fusion": Message("The two images fused"),
        }
        size = self.settings.rate_hz, self.settings.image_size
        pictures = []
        for name, title in titles.items():
            grey = row["image"] if name == self.image else IMAGES[name](clip[None], *size)[0]
            pictures.append(Image(f"{name}_image", title, COLOURS[grey]))
        if len(self._outputs) > 1:
            place = (self._images == row["image"]).all(axis=(1, 2)).argmax()
            title = Message("Saliency: the weight that I-Swin gives each point of its image")
            pictures.append(Image("saliency", title, self._outputs[1][place]))
        return tuple(pictures)

    def history(self) -> tuple[Evidence, ...]:
        return self._history

    def state(self) -> dict[str, Any]:
        return super().state() | {"network": self.network.state(), "guard": self.guard.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.network = Network.restore(state["network"], lambda: self._build(None), self.device)
        self.guard = SoundClassifier.restore(state["guard"])

    def _train(self, images: Array, y: Array, held: Array) -> None:
        """Train the whole network, and then its late part on what the early part makes."""
        from lineside.nets.weights import from_arrays, to_arrays
        from lineside.relay_sound.paper.networks import smoothed_cross_entropy

        settings, epochs = self.settings, self.settings.epochs
        if epochs is None:
            epochs = 20 if settings.weights == "random" else 2
        if not epochs + settings.late_epochs:
            raise UsageError("--set epochs and late_epochs cannot both be 0.")
        schedule = Schedule(
            epochs=epochs,
            batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            weight_decay=0.05,
            cosine=True,
            clip=1.0,
            cpu_bfloat16=True,
        )

        def train(network: Network, inputs: Array, schedule: Schedule, part: str) -> History:
            return network.fit(
                inputs[~held],
                y[~held],
                schedule,
                validation=(inputs[held], y[held]),
                loss=smoothed_cross_entropy,
                title=f"{self.name}, {part}",
            )

        self.network = self._network(lambda: self._build(settings.weights))
        whole = history = train(self.network, images, schedule, "all layers")
        if settings.late_epochs:
            early = self._network(lambda: self.network.module.early)
            stored = [
                early.predict(images[some], coarse=True).astype(np.float16)
                for some in in_order(images, _BATCH)
            ]
            schedule = replace(
                schedule,
                epochs=settings.late_epochs,
                batch_size=2 * settings.batch_size,
                learning_rate=settings.late_learning_rate,
            )
            late = self._network(lambda: self.network.module.late)
            before = to_arrays(late.module)
            history = whole.then(train(late, np.concatenate(stored), schedule, "last stage"))
            if history.epochs_since_best >= settings.late_epochs:
                from_arrays(late.module, before)
        self._history = (*self._costs(images, whole), *history.curves())

    def _build(self, weights: str | None) -> Any:
        from lineside.relay_sound.paper.networks import NETWORKS

        return NETWORKS[self.architecture](len(self.classes), self.settings.image_size, weights)

    def _network(self, build: Any) -> Network:
        return Network(build, seed=self.seed, device=self.device)

    def _costs(self, images: Array, whole: History) -> list[Evidence]:
        from lineside.workflow.result import Cost

        millions, billions = self.network.n_parameters() / 1e6, self.network.flops(images) / 1e9
        epoch_s = float(np.mean(whole.seconds)) if whole.seconds else None
        return [
            Cost("parameters_m", Message("parameters M"), millions),
            Cost("gflops", Message("GFLOPs"), billions),
            Cost("epoch_s", Message("epoch s"), epoch_s),
        ]

"""The one training loop: seeded, with progress, early stopping, and resumption."""

import hashlib
import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from multiprocessing import parent_process
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lineside.learn import checkpoints
from lineside.nets.adamw import AdamW
from lineside.nets.batches import Inputs, count, in_order, several, take
from lineside.nets.devices import mixed_precision, seeded
from lineside.nets.schedule import History, Schedule
from lineside.nets.weights import from_arrays, to_arrays
from lineside.recording import Array

logger = logging.getLogger(__name__)

CHECKPOINT_EVERY_S = 10.0
_PROGRESS_EVERY_S = 5.0
_LEAST_WARM_UP = 20  # steps: until then, Adam moves every weight by the full rate
_WORK_PER_WRITE = 20  # a large network is saved less often, so that saving costs 5% at most


@dataclass
class Training:
    """One run of the loop. `Network.fit` describes the parameters."""

    module: nn.Module
    device: torch.device
    seed: int
    schedule: Schedule
    data: tuple[Inputs, Inputs]
    validation: tuple[Inputs, Inputs] | None
    loss: Callable[..., Tensor] | None
    title: str
    history: History = field(default_factory=History, init=False)

    def __post_init__(self) -> None:
        learnt: list[Tensor] = [p for p in self.module.parameters() if p.requires_grad]
        self.optimiser: Any = AdamW(learnt, self.schedule.weight_decay)
        self.precision = mixed_precision(self.device, self.schedule.cpu_bfloat16)
        # Also with bfloat16 on a GPU, where cuDNN's recurrent layers are still cast to float16.
        scaled = self.device.type == "cuda" or self.precision.fast_dtype == torch.float16
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=scaled)
        self.n_batches = math.ceil(count(self.data[0]) / self.schedule.batch_size)
        self.step = 0
        self.sums = np.zeros(3)  # of this epoch's losses, right answers and seconds
        self.best: dict[str, Array] = {}
        targets = take(self.data[1], np.arange(1))[0]
        self.classifying = targets.dtype.kind in "iu" and targets.ndim == 1

    def run(self) -> History:
        """Train to the end, from where an interrupted run of the very same training stopped."""
        key = self._key()
        if kept := checkpoints.recall(key):
            self._restore(kept)
            logger.info("%s: resuming after step %d", self.title, self.step)
        self.module.train()
        saving = time.monotonic() + CHECKPOINT_EVERY_S
        showing = time.monotonic() + _PROGRESS_EVERY_S
        while not self._finished():
            self._advance()
            if self._finished():
                break
            if (now := time.monotonic()) >= showing:
                # A worker process has no handlers of ours, and logging then shows only warnings.
                self._show(logging.WARNING if parent_process() else logging.INFO)
                showing = now + _PROGRESS_EVERY_S
            if now >= saving:
                checkpoints.keep(key, kept := self._state(), finished=False)
                writing = time.monotonic() - now
                saving = now + max(CHECKPOINT_EVERY_S, _WORK_PER_WRITE * writing)
        if self.best:
            from_arrays(self.module, self.best)
        if kept:
            checkpoints.keep(key, self._state() | {"optimiser": {}, "best": {}}, finished=True)
        self._show(logging.INFO)
        self.module.eval().zero_grad()
        return self.history

    def _finished(self) -> bool:
        stale = self.history.epochs_since_best >= (self.schedule.patience or math.inf)
        return stale or len(self.history.loss) >= self.schedule.epochs

    def _advance(self) -> None:
        """Take one step. All that is random in it follows from the seed and the step's number."""
        start, total = time.perf_counter(), count(self.data[0])
        epoch, batch = divmod(self.step, self.n_batches)
        if batch == 0 or not hasattr(self, "batches"):
            order = np.random.default_rng([self.seed, epoch]).permutation(total)
            # Equal batches: a last one of a single example would break batch normalisation.
            self.batches = np.array_split(order, self.n_batches)
        if not self.module.training:
            self.module.train()
        rows = self.batches[batch]
        self.optimiser.forget_gradients()
        with seeded(self.seed * 1_000_003 + self.step, self.device):
            loss, right = self._score(self.data, rows)
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimiser, self._rate(), self.schedule.clip)
        self.scaler.update()
        self.step += 1
        self.sums += loss.item() * len(rows) / total, right / total, time.perf_counter() - start
        if batch == self.n_batches - 1:
            self._end_epoch()

    def _rate(self) -> float:
        if not self.schedule.cosine:
            return self.schedule.learning_rate
        done, total = self.step + 0.5, self.schedule.epochs * self.n_batches
        rising = done / max(total / 10, _LEAST_WARM_UP)
        return self.schedule.learning_rate * min(rising, math.cos(done / total * math.pi / 2) ** 2)

    def _score(self, data: tuple[Inputs, Inputs], rows: Array) -> tuple[Tensor, float]:
        """A batch's mean loss, and how many of its classes were named rightly."""
        inputs, targets = (
            [torch.from_numpy(array).to(self.device) for array in take(part, rows)] for part in data
        )
        with self.precision:
            outputs = tuple(output.float() for output in several(self.module(*inputs)))
        if self.classifying:
            targets[0] = targets[0].long()
        if self.loss:
            loss = self.loss(outputs if len(outputs) > 1 else outputs[0], *targets)
        elif self.classifying:
            loss = nn.functional.cross_entropy(outputs[0], targets[0])
        else:
            loss = nn.functional.mse_loss(outputs[0].view_as(targets[0]), targets[0])
        if not math.isfinite(loss.item()):
            raise ValueError("the loss is not finite. Lower the learning rate with --set.")
        right = (outputs[0].argmax(-1) == targets[0]).sum().item() if self.classifying else 0
        return loss, right

    def _end_epoch(self) -> None:
        history = self.history
        loss, accuracy, seconds = self.sums.tolist()
        self.sums = np.zeros(3)
        history.loss.append(loss)
        history.seconds.append(seconds)
        history.accuracy += [accuracy] * self.classifying
        if self.validation is None or not (total := count(self.validation[0])):
            return
        self.module.eval()
        loss = accuracy = 0.0
        with torch.no_grad():
            for rows in in_order(self.validation[0], self.schedule.batch_size):
                mean, right = self._score(self.validation, rows)
                loss += mean.item() * len(rows) / total
                accuracy += right / total
        history.validation_loss.append(loss)
        history.validation_accuracy += [accuracy] * self.classifying
        if history.epochs_since_best == 0:
            self.best = to_arrays(self.module)

    def _show(self, level: int) -> None:
        epochs = self.schedule.epochs
        line = f"{self.title}: epoch {self.step / self.n_batches:.1f} of {epochs}"
        for name in ("loss", "accuracy", "validation_loss", "validation_accuracy"):
            if values := getattr(self.history, name):
                line += f", {name.replace('_', ' ')} {values[-1]:.3g}"
        if not self._finished():
            spent_s = sum(self.history.seconds) + self.sums[2]
            line += f", about {spent_s * (epochs * self.n_batches / self.step - 1):.0f} s to go"
        logger.log(level, line)

    def _key(self) -> str:
        """A digest of the network as it starts, its data and its settings."""
        loss = getattr(self.loss, "__qualname__", self.loss)
        digest = hashlib.sha256(repr((self.module, self.seed, self.schedule, loss)).encode())
        for weight in self.module.state_dict().values():
            digest.update(weight.cpu().contiguous().numpy().data)
        digest.update(bytes(p.requires_grad for p in self.module.parameters()))
        for part in (*self.data, *(self.validation or ())):
            for rows in in_order(part, self.schedule.batch_size):
                for array in take(part, rows):
                    digest.update(array.data)
        return digest.hexdigest()[:32]

    def _state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "sums": self.sums,
            "history": asdict(self.history),
            "weights": to_arrays(self.module),
            "best": self.best,
            "scaler": self.scaler.state_dict(),
            "optimiser": self.optimiser.state(),
        }

    def _restore(self, state: Mapping[str, Any]) -> None:
        self.step, self.sums, self.best = state["step"], state["sums"].copy(), state["best"]
        self.history = History(**state["history"])
        from_arrays(self.module, state["weights"])
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        self.optimiser.restore(state["optimiser"])

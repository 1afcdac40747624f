"""The power-equipment paper's network in a plain torch loop, fed by Pillow and librosa."""

import librosa
import numpy as np
import soundfile
import torch
from PIL import Image

from lineside.power_equipment.paper.inputs import BANDS, SIDE, STEPS
from lineside.power_equipment.paper.settings import PaperSettings
from lineside.power_equipment.paper.stages import BothStages, FirstStage, SecondStage, joint_loss


def read(row) -> tuple[torch.Tensor, ...]:
    photo = np.array(Image.open(row["photo"]).resize((SIDE, SIDE)))
    sound, rate = soundfile.read(row["sound"], dtype="float32")
    mel = librosa.feature.melspectrogram(y=sound, sr=rate, hop_length=2048, n_mels=BANDS)
    frames = np.log(mel.T[:STEPS] / mel.sum() + 1e-7)
    return torch.tensor(photo), torch.tensor(frames).contiguous(), torch.ones(2)


def train(rows, epochs):
    labels, settings = sorted({row["label"] for row in rows}), PaperSettings()
    data = [(*read(row), labels.index(row["label"])) for row in rows]
    n = len(labels)
    network = BothStages(FirstStage(n, settings, (True, True)), SecondStage(n, n, settings.width))
    optimiser = torch.optim.AdamW(network.parameters(), settings.learning_rate)
    for _ in range(epochs):
        for *inputs, y in torch.utils.data.DataLoader(data, 32, shuffle=True):
            optimiser.zero_grad()
            joint_loss(network(*inputs), y).backward()
            optimiser.step()
    return labels, network.eval()


@torch.inference_mode()
def diagnose(rows, learnt):
    labels, network = learnt
    batches = torch.utils.data.DataLoader([read(row) for row in rows], 32)
    return [labels[best] for batch in batches for best in network(*batch)[0].argmax(dim=1)]

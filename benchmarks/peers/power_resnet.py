"""Power equipment by photo and sound: a frozen ResNet-18's features beside the sound's."""

from functools import cache, partial

import numpy as np
import timm
import torch
from PIL import Image

from peers import power_sound


@cache
def backbone(name, **shape):
    network = timm.create_model(name, pretrained=True, num_classes=0, **shape).eval()
    return network, timm.data.create_transform(224)


@torch.inference_mode()
def features(rows, name="resnet18.a1_in1k", **shape):
    network, transform = backbone(name, **shape)
    photos = torch.stack([transform(Image.open(row["photo"])) for row in rows])
    seen = torch.cat([network(batch) for batch in photos.split(8)])
    return np.hstack([seen.numpy(), power_sound.features(rows)])


train = partial(power_sound.train, features=features)
diagnose = partial(power_sound.diagnose, features=features)

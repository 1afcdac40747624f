"""The same as `power_resnet`, with lineside's own backbone: DINOv2-small, at 224 pixels."""

from functools import partial

from peers import power_resnet, power_sound

features = partial(power_resnet.features, name="vit_small_patch14_dinov2.lvd142m", img_size=224)
train = partial(power_sound.train, features=features)
diagnose = partial(power_sound.diagnose, features=features)

"""The relay-sound asset's declaration."""

from lineside.asset import Asset
from lineside.relay_sound.options import RelaySoundOptions, RelaySoundSimulateOptions
from lineside.workflow.noise_options import NoisyEvaluateOptions, NoisyTrainOptions

ASSET = Asset(
    name="relay-sound",
    options=RelaySoundOptions,
    simulate_options=RelaySoundSimulateOptions,
    train_options=NoisyTrainOptions,
    evaluate_options=NoisyEvaluateOptions,
    cases="lineside.relay_sound.cases:cases",
    distortion="lineside.relay_sound.cases:distortion",
    simulator="lineside.relay_sound.simulator:simulate",
    methods={
        "default": "lineside.relay_sound.default:SoundKernels",
    },
    demo={"relays": {"units": 1, "recordings": 1, "operations": 6}},
    demo_training={"relays": {"seed": 1, "units": 4, "recordings": 1, "operations": 4}},
)

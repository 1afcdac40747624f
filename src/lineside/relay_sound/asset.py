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
        "paper": "lineside.relay_sound.paper.method:Paper",
        "res-fd-cnn": "lineside.relay_sound.paper.comparisons:ResFdCnn",
        "gru": "lineside.relay_sound.paper.comparisons:Gru",
        "mobilenet": "lineside.relay_sound.paper.comparisons:MobileNet",
        "vit": "lineside.relay_sound.paper.comparisons:Vit",
        "ast": "lineside.relay_sound.paper.comparisons:Ast",
        "swin-mfcc": "lineside.relay_sound.paper.comparisons:SwinMfcc",
        "swin-cwt": "lineside.relay_sound.paper.comparisons:SwinCwt",
        "swin": "lineside.relay_sound.paper.comparisons:Swin",
        "i-swin-mfcc": "lineside.relay_sound.paper.comparisons:ISwinMfcc",
        "i-swin-cwt": "lineside.relay_sound.paper.comparisons:ISwinCwt",
    },
    reproduction="lineside.relay_sound.paper.reproduction:reproduction",
    healthy_method="lineside.relay_sound.healthy:HealthyOnly",
    features="lineside.relay_sound.described:PlainFeatures",
    demo={"relays": {"units": 1, "recordings": 1, "operations": 6}},
    demo_training={"relays": {"seed": 1, "units": 4, "recordings": 1, "operations": 4}},
)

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
        "paper": "lineside.relay_sound.paper.method:ISwinMethod",
        **{
            name: f"lineside.relay_sound.paper.comparisons:{kind}"
            for name, kind in {
                "res-fd-cnn": "ResFdCnn",
                "gru": "Gru",
                "mobilenet": "MobileNet",
                "vit": "Vit",
                "ast": "Ast",
                "swin-mfcc": "SwinMfcc",
                "swin-cwt": "SwinCwt",
                "swin": "Swin",
                "i-swin-mfcc": "ISwinMfcc",
                "i-swin-cwt": "ISwinCwt",
            }.items()
        },
    },
    reproduction="lineside.relay_sound.paper.reproduction:reproduction",
    healthy_method="lineside.relay_sound.healthy:HealthyOnly",
    features="lineside.relay_sound.described:PlainFeatures",
    demo={"relays": {"units": 1, "recordings": 1, "operations": 6}},
    demo_training={"relays": {"seed": 1, "units": 4, "recordings": 1, "operations": 4}},
)

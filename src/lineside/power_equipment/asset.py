"""The power-equipment asset's declaration."""

from lineside.asset import Asset
from lineside.power_equipment.options import (
    PowerEquipmentEvaluateOptions,
    PowerEquipmentOptions,
    PowerEquipmentSimulateOptions,
)

# Sounds alone, so that the demo needs no torch.
_DEMO = {"inputs": "sound", "seconds": 1, "sample_rate": 8000}

ASSET = Asset(
    name="power-equipment",
    options=PowerEquipmentOptions,
    simulate_options=PowerEquipmentSimulateOptions,
    evaluate_options=PowerEquipmentEvaluateOptions,
    photos=True,
    cases="lineside.power_equipment.cases:cases",
    simulator="lineside.power_equipment.simulator:simulate",
    distortion="lineside.power_equipment.distortion:distortion",
    healthy_method="lineside.power_equipment.healthy:HealthyOnly",
    methods={
        "default": "lineside.power_equipment.default:PhotoAndSound",
        "default-photo": "lineside.power_equipment.default:PhotoAlone",
        "default-sound": "lineside.power_equipment.default:SoundAlone",
        "physics": "lineside.power_equipment.physics:Physics",
        "paper": "lineside.power_equipment.paper.method:Paper",
        "lstm": "lineside.power_equipment.paper.comparisons:LSTM",
        "cnn": "lineside.power_equipment.paper.comparisons:CNN",
        "paper-photo": "lineside.power_equipment.paper.comparisons:PhotoAlone",
        "paper-sound": "lineside.power_equipment.paper.comparisons:SoundAlone",
        "no-lstm": "lineside.power_equipment.paper.comparisons:NoLSTM",
        "no-affine": "lineside.power_equipment.paper.comparisons:NoAffine",
        "no-self-attention": "lineside.power_equipment.paper.comparisons:NoSelfAttention",
        "no-cross-attention": "lineside.power_equipment.paper.comparisons:NoCrossAttention",
        "no-second-stage": "lineside.power_equipment.paper.comparisons:NoSecondStage",
        "no-groups": "lineside.power_equipment.paper.comparisons:NoGroups",
        "no-feedback": "lineside.power_equipment.paper.comparisons:NoFeedback",
    },
    reproduction="lineside.power_equipment.paper.reproduction:reproduction",
    demo={"substation": _DEMO | {"units": 2, "recordings": 1}},
    demo_training={"substation": _DEMO | {"seed": 1, "units": 6, "sites": 6, "recordings": 2}},
)

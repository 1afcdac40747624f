"""The power-equipment asset's declaration."""

from lineside.asset import Asset
from lineside.power_equipment.options import (
    PowerEvaluateOptions,
    PowerOptions,
    PowerSimulateOptions,
)

ASSET = Asset(
    name="power-equipment",
    options=PowerOptions,
    simulate_options=PowerSimulateOptions,
    evaluate_options=PowerEvaluateOptions,
    photos=True,
    cases="lineside.power_equipment.cases:cases",
    simulator="lineside.power_equipment.simulator:simulate",
    distortion="lineside.power_equipment.distortion:distortion",
    methods={
        "default": "lineside.power_equipment.physics:Physics",
    },
    demo={"substation": {"units": 1, "recordings": 1, "inputs": "sound"}},
)

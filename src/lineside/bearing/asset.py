"""The bearing asset's declaration."""

from lineside.asset import Asset
from lineside.bearing.options import BearingOptions, BearingSimulateOptions

ASSET = Asset(
    name="bearing",
    options=BearingOptions,
    simulate_options=BearingSimulateOptions,
    cases="lineside.bearing.cases:cases",
    simulator="lineside.bearing.simulator:simulate",
    methods={"default": "lineside.bearing.default:FaultLines"},
    demo={"bench": {"units": 1, "recordings": 1}},
)

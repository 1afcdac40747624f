"""The track-circuit asset's declaration."""

from lineside.asset import Asset
from lineside.track_circuit.options import TrackCircuitOptions, TrackCircuitSimulateOptions

ASSET = Asset(
    name="track-circuit",
    options=TrackCircuitOptions,
    simulate_options=TrackCircuitSimulateOptions,
    cases="lineside.track_circuit.cases:cases",
    simulator="lineside.track_circuit.simulator:simulate",
    methods={
        "default": "lineside.track_circuit.default:Inversion",
        "paper": "lineside.track_circuit.paper.method:Paper",
        "dbn": "lineside.track_circuit.paper.method:BeliefNetwork",
        "dbn-no-cwt": "lineside.track_circuit.paper.comparisons:WithoutWavelets",
        "mlp": "lineside.track_circuit.paper.comparisons:MLP",
        "cnn": "lineside.track_circuit.paper.comparisons:CNN",
        "bp": "lineside.track_circuit.paper.comparisons:BP",
    },
    features="lineside.track_circuit.paper.method:SixVoltages",
    reproduction="lineside.track_circuit.paper.reproduction:reproduction",
    demo={
        "readings": {"sections": 1, "readings": 1, "states": "F1,F3,F8,F12,F13,F18,broken_rail"},
        "history": {"scene": "history", "sections": 1, "hours": 1},
        "curves": {"scene": "curves", "sections": 1},
    },
)

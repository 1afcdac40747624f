"""The relay-life asset's declaration."""

from lineside.asset import Asset
from lineside.relay_life.options import (
    RelayLifeEvaluateOptions,
    RelayLifeOptions,
    RelayLifeTrainOptions,
)
from lineside.relay_life.waveforms.options import RelayLifeSimulateOptions

ASSET = Asset(
    name="relay-life",
    options=RelayLifeOptions,
    simulate_options=RelayLifeSimulateOptions,
    cases="lineside.relay_life.cases:cases",
    simulator="lineside.relay_life.waveforms.simulator:simulate",
    methods={
        "default": "lineside.relay_life.default.method:WearTrend",
        "paper": "lineside.relay_life.paper.method:Paper",
        "cnn-bilstm-all": "lineside.relay_life.paper.comparisons:PaperAll",
        "bilstm": "lineside.relay_life.paper.comparisons:BiLSTM",
        "bilstm-all": "lineside.relay_life.paper.comparisons:BiLSTMAll",
        "lstm": "lineside.relay_life.paper.comparisons:LSTM",
        "lstm-all": "lineside.relay_life.paper.comparisons:LSTMAll",
        "rnn": "lineside.relay_life.paper.comparisons:RNN",
        "rnn-all": "lineside.relay_life.paper.comparisons:RNNAll",
    },
    reproduction="lineside.relay_life.paper.reproduction:reproduction",
    suffixes=(".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"),
    train_options=RelayLifeTrainOptions,
    evaluate_options=RelayLifeEvaluateOptions,
    dataset="lineside.relay_life.dataset:LifeData",
    trainer="lineside.relay_life.training:train",
    evaluator="lineside.relay_life.scoring:evaluate",
    demo={"relays": {"units": 10, "every": 2000, "working_pct": 100, "seed": 1}},
    demo_training={"relays": {"units": 24, "every": 2000, "seed": 2}},
)

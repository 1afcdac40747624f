"""The networks that the paper compares its own with, each with and without selection."""

from lineside.relay_life.paper.method import Paper


class PaperAll(Paper):
    """The CNN-BiLSTM without selection."""

    name, selects = "cnn-bilstm-all", False


class BiLSTM(Paper):
    """Without the convolution."""

    name, convolves = "bilstm", False


class BiLSTMAll(BiLSTM):
    """The BiLSTM without selection."""

    name, selects = "bilstm-all", False


class LSTM(BiLSTM):
    """Without the convolution, and forwards only."""

    name, both_ways = "lstm", False


class LSTMAll(LSTM):
    """The LSTM without selection."""

    name, selects = "lstm-all", False


class RNN(LSTM):
    """Plain recurrent cells, forwards only."""

    name, cell = "rnn", "rnn"


class RNNAll(RNN):
    """The RNN without selection."""

    name, selects = "rnn-all", False

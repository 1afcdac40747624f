"""The paper's method: two rounds of feature selection, then a CNN-BiLSTM."""

base: gat
auto: {tries: 1}
model: {layers: 8, hidden: 64, heads: 1, residual: true, norm: batch, output_layer: true, activation: relu, init: pyg,
        dropout: 0.2, input_dropout: 0.0, attention_dropout: 0.0}
train: {lr: 0.01, weight_decay: 0.0, epochs: 800, patience: 100}

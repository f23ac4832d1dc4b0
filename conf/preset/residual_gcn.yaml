base: gcn
auto: {tries: 1}
model: {layers: 4, hidden: 128, residual: true, norm: batch, output_layer: true, dropout: 0.2, input_dropout: 0.0}
train: {weight_decay: 0.0, epochs: 500, patience: 100}

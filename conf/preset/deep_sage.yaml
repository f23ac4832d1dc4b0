base: sage
auto: {tries: 1}
model: {layers: 10, residual: true, norm: batch, output_layer: true, dropout: 0.2, input_dropout: 0.0}
train: {lr: 0.01, weight_decay: 0.0, epochs: 2000, patience: 150, validate_every: 3}

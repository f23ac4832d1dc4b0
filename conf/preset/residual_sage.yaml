base: sage
auto: {tries: 1}
model: {layers: 4, residual: true, norm: layer, output_layer: true, dropout: 0.2, input_dropout: 0.0}
train: {lr: 0.003, weight_decay: 5.0e-5, epochs: 500, patience: 100}

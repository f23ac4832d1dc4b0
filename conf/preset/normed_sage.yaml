base: sage
auto: {tries: 1}
model: {layers: 3, input_layer: true, norm: layer, output_layer: true, dropout: 0.2, input_dropout: 0.2}
train: {lr: 0.01, weight_decay: 1.0e-4, epochs: 1000, patience: 60, validate_every: 3}

base: sage
auto: {tries: 1}
model: {output_layer: true, dropout: 0.2, input_dropout: 0.6}
train: {lr: 0.03, weight_decay: 0.01, patience: 50}

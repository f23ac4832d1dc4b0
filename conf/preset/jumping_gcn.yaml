base: jknet
auto: {tries: 1}
model: {layers: 4, hidden: 128, dropout: 0.2, input_dropout: 0.0}
train: {lr: 0.008, weight_decay: 2.0e-5, epochs: 400, patience: 80}

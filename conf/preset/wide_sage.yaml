base: normed_sage
model: {layers: 4, hidden: 256, dropout: 0.4, input_dropout: 0.1}
train: {lr: 0.003, weight_decay: 1.0e-5, epochs: 1500, patience: 120}

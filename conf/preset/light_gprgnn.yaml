base: gprgnn
model: {hops: 6, alpha: 0.5, input_dropout: 0.3, logit_dropout: 0.0}
train: {lr: 0.02, weight_decay: 5.0e-5, epochs: 300, patience: 50}

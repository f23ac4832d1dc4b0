base: gprgnn
model: {alpha: 0.2, logit_dropout: 0.0}
features: {scaling: l2}
train: {lr: 0.05, weight_decay: 5.0e-5, epochs: 400, patience: 50, validate_every: 2}

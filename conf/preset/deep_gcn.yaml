base: residual_gcn
model: {layers: 12, hidden: 64}
train: {epochs: 2000, patience: 150, validate_every: 3}

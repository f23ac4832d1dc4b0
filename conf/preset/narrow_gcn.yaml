base: residual_gcn
model: {hidden: 64}
train: {epochs: 300, patience: 50}

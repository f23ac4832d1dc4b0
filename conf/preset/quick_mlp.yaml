base: mlp
train: {patience: 30}

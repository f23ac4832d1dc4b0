base: linkx
train: {patience: 30}

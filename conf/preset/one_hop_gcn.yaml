base: loopless_gcn
model: {layers: 1, hidden: 256}
train: {epochs: 1000, patience: 200}

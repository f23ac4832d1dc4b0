base: trees
model: {hops: 4, leaves: 7}
train: {lr: 0.03, weight_decay: 15}

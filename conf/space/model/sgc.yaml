train.lr: tag(log, interval(0.01, 0.5))
train.weight_decay: tag(log, interval(1e-7, 0.01))
features.scaling: choice(none, l1)
model.hops: range(1, 11)

# 1,797 handwritten digits joined to their nearest neighbours. Real data, no download
_target_: farhop.data.loaders.digits.load
name: digits
neighbours: 10
train_per_class: 3
valid_per_class: 30
seed: 0

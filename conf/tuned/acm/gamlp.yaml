# @package _global_
# The best of 6 settings on validation
model:
  hops: 4
  operator: mean
features:
  scaling: l2
train:
  epochs: 100
  validate_every: 5

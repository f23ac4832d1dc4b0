# @package _global_
# The best of 3 settings on validation
model:
  input_dropout: 0.5
features:
  scaling: l2

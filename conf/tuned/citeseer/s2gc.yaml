# @package _global_
# The S2GC authors' settings
train:
  weight_decay: 1.0e-4
  epochs: 150

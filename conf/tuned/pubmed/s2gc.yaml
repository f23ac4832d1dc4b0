# @package _global_
# The S2GC authors' setting
train:
  weight_decay: 2.0e-5

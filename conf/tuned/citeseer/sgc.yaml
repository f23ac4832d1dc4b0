# @package _global_
# The SGC authors' weight decay. Like them, keep the last epoch
train:
  weight_decay: 2.35e-5
  validate_every: 100

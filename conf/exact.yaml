# @package _global_
# The arithmetic with which the recipes were published or tuned
features:
  components: null
train:
  precision: float32

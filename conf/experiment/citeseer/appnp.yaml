# @package _global_
# APPNP with the settings of DGL's example
defaults:
  - /experiment/cora/appnp
  - override /dataset: citeseer
reference:
  test: 71.5

# @package _global_
# APPNP with the settings of DGL's example
defaults:
  - /experiment/cora/appnp
  - override /dataset: pubmed
reference:
  test: 79.3

# @package _global_
# GRAND with Citeseer's published settings
defaults:
  - /experiment/cora/grand
  - override /dataset: citeseer
model:
  hops: 2
  hop_weight: 0.16666667
  input_dropout: 0.0
  dropout: 0.2
trick:
  scr:
    views: 2
    temperature: 0.3
    weight: 0.7
reference:
  test: 75.4 ± 0.4

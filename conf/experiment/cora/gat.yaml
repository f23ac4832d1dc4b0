# @package _global_
# GAT with the settings of DGL's example
defaults:
  - /exact
  - override /dataset: cora
  - override /model: gat
features:
  scaling: l1
auto:
  tries: 1
reference:
  source: DGL's example
  test: 82.1

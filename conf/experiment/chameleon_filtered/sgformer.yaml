# @package _global_
# SGFormer with its authors' settings
defaults:
  - /exact
  - override /dataset: chameleon_filtered
  - override /model: sgformer
model:
  hidden: 64
  layers: 2
  graph_weight: 0.8
  attention_weight: 0.5
  dropout: 0.6
  input_dropout: 0.0
  attention_dropout: 0.6
  attention_weight_decay: 0.001
features:
  scaling: l1
train:
  epochs: 200
  lr: 0.001
  weight_decay: 0.001
auto:
  tries: 1
reference:
  source: the SGFormer paper
  test: 44.9 ± 3.9
  runs: 10

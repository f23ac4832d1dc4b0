# @package _global_
# SeHGNN with its authors' settings, stopping early
defaults:
  - /exact
  - override /dataset: hgb_acm
  - override /model: sehgnn
model:
  hops: 4
  label_hops: 4
  metapaths: 64
  id_width: 0
  without: [term]
  hidden: 512
  layers: 2
  output_layers: 1
  residual: false
  batch_norm: all
  init: published
  dropout: 0.5
  input_dropout: 0.5
train:
  epochs: 200
  lr: 0.001
  weight_decay: 0.0
  select: loss
  patience: 20
reference:
  source: the SeHGNN paper
  test: 94.05 ± 0.35
  runs: 5

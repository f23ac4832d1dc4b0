# @package _global_
# SeHGNN with its authors' settings, stopping early
defaults:
  - /exact
  - override /dataset: hgb_dblp
  - override /model: sehgnn
model:
  hops: 2
  label_hops: 4
  metapaths: 64
  id_width: 128
  hidden: 512
  layers: 2
  output_layers: 3
  residual: true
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
  test: 95.06 ± 0.17
  runs: 5

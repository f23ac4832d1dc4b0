# @package _global_
# SeHGNN: attention over the means along a typed graph's metapaths
model:
  _target_: farhop.models.sehgnn.SeHGNN
  name: sehgnn
  hops: 2
  label_hops: 4
  label_folds: 10
  metapaths: 16 # the most for the features, and for the labels
  id_width: 128
  without: [] # node types that no path enters
  hidden: 128
  layers: 2
  output_layers: 2
  residual: true
  batch_norm: hidden # or all, none
  init: torch # or published
  dropout: 0.5
  input_dropout: 0.1
  direction: auto # or undirected, in, out
  edge_weights: auto # or raw, log, none
train:
  lr: 0.001
  weight_decay: 1.0e-4
  patience: 30

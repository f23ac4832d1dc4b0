# @package _global_
# GCN: a degree-normalised sum over neighbours
model:
  _target_: farhop.models.message_passing.GCN
  name: gcn
  hidden: 64
  layers: auto
  self_loops: true
  dropout: auto
  input_dropout: auto
  input_layer: false
  output_layer: auto
  residual: auto
  norm: auto # or none, layer, batch
  activation: relu # or elu, none
  direction: auto # or undirected, in, out, both
  edge_weights: auto # or raw, log, none
train:
  lr: auto
  weight_decay: auto
  patience: auto
auto:
  candidates:
    plain:
      model: {layers: 2, dropout: 0.5, input_dropout: 0.5, output_layer: false, residual: false, norm: none}
      train: {lr: 0.01, weight_decay: 5.0e-4, patience: null}
    many_labels:
      model: {layers: 6, dropout: 0.2, input_dropout: 0.0, output_layer: true, residual: true, norm: batch}
      train: {lr: 0.01, weight_decay: 0.0, patience: 50}
    own_features:
      model: {layers: 1, dropout: 0.5, input_dropout: 0.2, output_layer: true, residual: true, norm: none}
      train: {lr: 0.02, weight_decay: 0.002, patience: 50}

# @package _global_
# GraphSAGE: separate weights for a node and its neighbours
model:
  _target_: farhop.models.message_passing.GraphSAGE
  name: sage
  hidden: 64
  layers: auto
  aggregator: auto # or mean, gcn, pool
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
features:
  scaling: auto
auto:
  candidates:
    plain:
      model: {layers: 2, aggregator: mean, dropout: 0.5, input_dropout: 0.5, output_layer: false, residual: false,
        norm: none}
      train: {lr: 0.01, weight_decay: 0.002, patience: null}
      features: {scaling: none}
    few_labels:
      model: {layers: 2, aggregator: gcn, dropout: 0.7, input_dropout: 0.5, output_layer: false, residual: true,
        norm: none}
      train: {lr: 0.003, weight_decay: 5.0e-5, patience: null}
      features: {scaling: l1}
    many_labels:
      model: {layers: 4, aggregator: mean, dropout: 0.1, input_dropout: 0.0, output_layer: true, residual: true,
        norm: batch}
      train: {lr: 0.01, weight_decay: 0.0, patience: 50}
      features: {scaling: none}
    own_features:
      model: {layers: 2, aggregator: mean, dropout: 0.2, input_dropout: 0.6, output_layer: true, residual: false,
        norm: none}
      train: {lr: 0.03, weight_decay: 0.01, patience: 50}
      features: {scaling: none}

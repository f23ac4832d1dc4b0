# @package _global_
# GAT: multi-head attention over neighbours
model:
  _target_: farhop.models.message_passing.GAT
  name: gat
  hidden: auto # for each head
  heads: auto
  output_heads: 1
  layers: auto
  bias: true
  dropout: auto
  input_dropout: auto
  attention_dropout: auto
  input_layer: false
  output_layer: auto
  residual: auto
  norm: auto # or none, layer, batch
  activation: auto # or elu, relu, none
  init: auto # or dgl, pyg
  direction: auto # or undirected, in, out, both
  edge_weights: auto # or raw, log, none
train:
  weight_decay: auto
  lr: auto
  patience: auto
features:
  scaling: auto
auto:
  candidates:
    plain:
      model: {hidden: 8, heads: 8, layers: 2, dropout: 0.6, input_dropout: 0.6, attention_dropout: 0.6,
        output_layer: false, residual: false, norm: none, activation: elu, init: dgl}
      train: {lr: 0.005, weight_decay: 5.0e-4, patience: null}
      features: {scaling: none}
    few_labels:
      model: {hidden: 16, heads: 8, layers: 2, dropout: 0.6, input_dropout: 0.7, attention_dropout: 0.6,
        output_layer: false, residual: false, norm: none, activation: elu, init: dgl}
      train: {lr: 0.01, weight_decay: 5.0e-4, patience: null}
      features: {scaling: l1}
    many_labels:
      model: {hidden: 64, heads: 1, layers: 4, dropout: 0.2, input_dropout: 0.0, attention_dropout: 0.0,
        output_layer: true, residual: true, norm: layer, activation: relu, init: pyg}
      train: {lr: 0.01, weight_decay: 0.0, patience: 50}
      features: {scaling: none}
    own_features:
      model: {hidden: 8, heads: 8, layers: 1, dropout: 0.5, input_dropout: 0.2, attention_dropout: 0.2,
        output_layer: true, residual: true, norm: none, activation: elu, init: dgl}
      train: {lr: 0.02, weight_decay: 0.005, patience: 50}
      features: {scaling: none}

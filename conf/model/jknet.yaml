# @package _global_
# JK-Net: a classifier on the outputs of all layers
model:
  _target_: farhop.models.jknet.JKNet
  name: jknet
  layers: auto
  hidden: auto
  jump: concat # or max, lstm
  conv: gcn # or sage, gat
  aggregator: mean # for sage; or gcn, pool
  heads: 4 # for gat
  dropout: auto
  input_dropout: auto
  attention_dropout: 0.0 # for gat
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
      model: {layers: 3, hidden: 32, dropout: 0.5, input_dropout: 0.5}
      train: {lr: 0.01, weight_decay: 5.0e-4, patience: null}
      features: {scaling: none}
    few_labels:
      model: {layers: 6, hidden: 64, dropout: 0.7, input_dropout: 0.7}
      train: {lr: 0.01, weight_decay: 2.0e-4, patience: null}
      features: {scaling: l1}
    many_labels:
      model: {layers: 4, hidden: 64, dropout: 0.2, input_dropout: 0.0}
      train: {lr: 0.008, weight_decay: 2.0e-5, patience: 50}
      features: {scaling: none}

# @package _global_
# SAGN: attention between each hop and the node itself, with an optional label branch
model:
  _target_: farhop.models.sagn.SAGN
  name: sagn
  hops: auto
  operator: gcn
  hidden: 64
  layers: 2
  zero_attention: auto
  batch_norm: auto
  dropout: auto
  input_dropout: auto
  attention_dropout: auto
  labels: auto # or none, published, cross_fitted
  label_hops: 9
  label_operator: da
  label_folds: 10
  label_layers: 4
  label_dropout: 0.5
  subsets: 8 # on a typed graph: how many to draw, lists of relations, or null to ignore the types
  subset_seed: 0
  subset_init: mean # or published
  direction: auto # or undirected, in, out, both
  edge_weights: auto # or raw, log, none
train:
  lr: auto
  weight_decay: 0.0
  patience: 50
features:
  scaling: auto
auto:
  common:
    model: {zero_attention: true, batch_norm: true}
  candidates:
    plain:
      model: {hops: 8, dropout: 0.5, input_dropout: 0.5, attention_dropout: 0.4, labels: none}
      train: {lr: 0.01}
      features: {scaling: none}
    few_labels:
      model: {hops: 8, dropout: 0.3, input_dropout: 0.8, attention_dropout: 0.2, labels: none}
      train: {lr: 0.003}
      features: {scaling: l2}
    many_labels:
      model: {hops: 4, dropout: 0.2, input_dropout: 0.0, attention_dropout: 0.2, labels: cross_fitted}
      train: {lr: 0.01}
      features: {scaling: none}
    no_norm:
      model: {hops: 6, dropout: 0.2, input_dropout: 0.9, attention_dropout: 0.1, labels: none,
              zero_attention: false, batch_norm: false}
      train: {lr: 0.003}
      features: {scaling: l2}

# @package _global_
# GAMLP: node-wise attention over precomputed hops, with an optional label branch
model:
  _target_: farhop.models.gamlp.GAMLP
  name: gamlp
  hops: auto
  operator: gcn
  hidden: 64
  encoders: separate # or shared
  attention: recursive # or jk, smoothing
  score_activation: sigmoid # or leaky_relu
  residual: auto
  initial_residual: 0.5
  output_layers: 2
  reference_layers: 2
  batch_norm: none # or hidden, all
  dropout: 0.5
  input_dropout: auto
  attention_dropout: auto
  labels: auto # or none, published, attention, cross_fitted
  label_hops: 9
  label_operator: da
  label_folds: 10
  label_layers: 2
  label_reference_layers: 2
  train_label_reference: true
  label_dropout: 0.0
  metapaths: 12 # the most, on a typed graph
  subsets: metapaths # or in their place NARS: how many subsets to draw, or lists of relations. null ignores the types
  subset_seed: 0
  subset_init: mean # or published
  direction: auto # or undirected, in, out, both
  edge_weights: auto # or raw, log, none
train:
  weight_decay: auto
  patience: 50
auto:
  scarce_labels:
    model: {encoders: shared, operator: da_loops, hops: 8, residual: false, dropout: 0.0, input_dropout: 0.0,
            attention_dropout: 0.0, labels: none}
    train: {weight_decay: 3.0e-3}
  candidates:
    few_labels:
      model: {hops: 8, residual: false, input_dropout: 0.5, attention_dropout: 0.5, labels: none}
      train: {weight_decay: 2.0e-3}
    many_labels:
      model: {hops: 3, residual: false, input_dropout: 0.2, attention_dropout: 0.2, labels: cross_fitted}
      train: {weight_decay: 1.0e-4}
    own_features:
      model: {hops: 1, residual: true, input_dropout: 0.0, attention_dropout: 0.0, labels: none}
      train: {weight_decay: 1.0e-2}

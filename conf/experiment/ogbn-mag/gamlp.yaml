# @package _global_
# NARS-GAMLP with ComplEx embeddings, as published
defaults:
  - /exact
  - override /dataset: ogbn-mag
  - override /model: gamlp
dataset:
  fill:
    method: complex
model:
  hops: 5
  operator: mean
  subsets:
    - [writes, cites]
    - [affiliated_with, has_topic]
    - [affiliated_with, writes]
    - [affiliated_with, writes, cites, has_topic]
    - [writes]
    - [affiliated_with, cites]
    - [cites, has_topic]
    - [affiliated_with, writes, cites]
  subset_init: published
  hidden: 512
  attention: jk
  score_activation: leaky_relu
  residual: true
  initial_residual: 0.5
  output_layers: 4
  reference_layers: 4
  batch_norm: all
  dropout: 0.5
  input_dropout: 0.1
  attention_dropout: 0.0
  labels: published
  label_hops: 3
  label_operator: mean
  label_layers: 4
  label_dropout: 0.0
features:
  scaling: none
train:
  epochs: 250
  lr: 0.001
  weight_decay: 0.0
  batch_size: 10000
  patience: 300
  validate_every: 10
  pool: held_out
reference:
  source: the OGB leaderboard
  valid: 55.48 ± 0.08
  test: 53.96 ± 0.18
  parameters: 6734882

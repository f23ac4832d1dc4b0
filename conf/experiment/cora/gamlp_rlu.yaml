# @package _global_
# GAMLP with settings that suit RLU
defaults:
  - /exact
  - override /dataset: cora
  - override /model: gamlp
  - override /trick: rlu
model:
  hops: 8
  hidden: 64
  encoders: separate
  attention: recursive
  score_activation: sigmoid
  residual: false
  dropout: 0.5
  input_dropout: 0.5
  attention_dropout: 0.5
  labels: none
features:
  scaling: none
trick:
  rlu:
    keep: last
train:
  lr: 0.01
  weight_decay: 2.0e-3
  validate_every: 1

# @package _global_
# GAMLP and smoothing on edges and training labels, without node features
defaults:
  - /exact
  - override /dataset: ogbn-arxiv
  - override /model: gamlp
  - override /trick: correct_smooth
dataset:
  features: structural
model:
  hops: 2
  hidden: 128
  residual: false
  batch_norm: hidden
  dropout: 0.3
  input_dropout: 0.1
  attention_dropout: 0.0
  labels: cross_fitted
trick:
  correct_smooth:
    scale: 0
    smooth_alpha: 0.6
train:
  epochs: 20
  weight_decay: 0.0
  batch_size: 4096

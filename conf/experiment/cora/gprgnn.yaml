# @package _global_
# GPR-GNN as published, on random splits with 2.5% each for training and validation
defaults:
  - /exact
  - override /dataset: cora
  - override /model: gprgnn
  - override /split: planetoid
split:
  train: 10
  valid: 68
  test: 2570 # the rest
model:
  hidden: 64
  hops: 10
  alpha: 0.1
  dropout: 0.5
  input_dropout: 0.5
  logit_dropout: 0.5
features:
  scaling: l1
train:
  epochs: 1000
  lr: 0.01
  weight_decay: 5.0e-4
  select: loss
  patience: 200
reference:
  source: the GPR-GNN paper
  test: 79.51 # of 100 splits

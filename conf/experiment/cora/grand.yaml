# @package _global_
# GRAND, as published: an MLP on the mean of the hops, with DropNode and consistency
defaults:
  - /exact
  - override /dataset: cora
  - override /model: gbp
  - override /trick: scr
model:
  name: grand
  hops: 8
  # 0.5 / (hops + 1). The authors' program halves the features where DropNode here doubles the kept ones.
  hop_weight: 0.05555556
  hidden: 32
  input_dropout: 0.5
  dropout: 0.5
trick:
  scr:
    nodes: all
    target: views
    distance: squared
    perturbation: drop_node
    rate: 0.5
    views: 4
    temperature: 0.5
    weight: 1.0
features:
  scaling: l1
train:
  epochs: 5000
  lr: 0.01
  weight_decay: 5.0e-4
  batch_size: null
  pool: all
  select: loss
  patience: 200
  patience_on: either
reference:
  source: the GRAND paper
  test: 85.4 ± 0.4
  runs: 100

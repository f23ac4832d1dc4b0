# @package _global_
# HGT with HGB's settings
defaults:
  - /exact
  - override /dataset: hgb_imdb
  - override /model: hgt
  - override /optimizer: adamw
  - override /scheduler: cosine
model:
  hidden: 64
  heads: 8
  layers: 5
  per_relation: true
  norm: true
  last_norm: true
  dropout: 0.2
  input_dropout: 0.0
scheduler:
  warmup: 15
  final_share: 0.0
train:
  epochs: 300
  lr: 0.001
  weight_decay: 1.0e-4
  class_weight: none
  select: loss
  patience: 30
reference:
  source: the HGB paper
  test: 63.00 ± 1.19
  runs: 5

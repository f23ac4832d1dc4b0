# @package _global_
# HGT with HGB's settings
defaults:
  - /exact
  - override /dataset: hgb_dblp
  - override /model: hgt
  - override /optimizer: adamw
  - override /scheduler: cosine
model:
  hidden: 64
  heads: 8
  layers: 3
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
  select: loss
  patience: 30
reference:
  source: the HGB paper
  test: 93.01 ± 0.23
  runs: 5

# @package _global_
# HGT with HGB's settings
defaults:
  - /exact
  - override /dataset: hgb_acm
  - override /model: hgt
  - override /optimizer: adamw
  - override /scheduler: cosine
model:
  hidden: 64
  heads: 8
  layers: 2
  per_relation: true
  norm: false
  last_norm: false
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
  test: 91.12 ± 0.76
  runs: 5

# @package _global_
# GBP+RLU+SCR+C&S: the best of 24 trials on validation
defaults:
  - /exact
  - override /dataset: pubmed
  - override /model: gbp
  - override /trick: [rlu, scr, correct_smooth]
model:
  hidden: 128
  alpha: 0.0974
  exponent: 0.3
  dropout: 0.0
trick:
  rlu:
    stages: 3
    threshold: 0.813
    temperature: 0.383
    weight: 2
  scr:
    weight: 0.0502
    temperature: 0.498
    threshold: 0.522
    final_threshold: 0.221
  correct_smooth:
    scale: 1
    correct_alpha: 0.367
    smooth_alpha: 0.124
    smooth_operator: dad
train:
  lr: 0.0346
  weight_decay: 0.000796
  patience: 50

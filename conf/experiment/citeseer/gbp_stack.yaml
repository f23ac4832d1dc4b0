# @package _global_
# GBP+RLU+SCR+C&S: the best of 24 trials on validation
defaults:
  - /exact
  - override /dataset: citeseer
  - override /model: gbp
  - override /trick: [rlu, scr, correct_smooth]
model:
  hidden: 256
  alpha: 0.309
  exponent: 0.5
  dropout: 0.5
trick:
  rlu:
    stages: 3
    threshold: 0.584
    temperature: 0.382
    weight: 0.157
  scr:
    weight: 1.03
    temperature: 0.415
    threshold: 0.711
    final_threshold: 0.492
  correct_smooth:
    scale: 0
    correct_alpha: 0.841
    smooth_alpha: 0.262
    smooth_operator: da
train:
  lr: 0.00652
  weight_decay: 0.00845
  patience: 50

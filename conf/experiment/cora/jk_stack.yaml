# @package _global_
# JK-MaxPool+RLU+SCR on random 60/20/20 splits: the best of 200 settings on validation
defaults:
  - /experiment/cora/jk_max
  - override /trick: [rlu, scr]
model:
  layers: 2
  dropout: 0.2
  input_dropout: 0.9
trick:
  rlu:
    stages: 2
    threshold: 0.735
    weight: 0.361
  scr:
    weight: 0.126
train:
  lr: 0.00971
  weight_decay: 0.00381

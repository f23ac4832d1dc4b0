# @package _global_
# GAMLP: the best of 40 trials on validation
defaults:
  - /experiment/cora/gamlp_tuned
  - override /dataset: pubmed
model:
  hops: 26
  dropout: 0.4
  attention_dropout: 0.5
train:
  lr: 0.00942
  weight_decay: 0.00776

# @package _global_
# SGC, as published
defaults:
  - /experiment/cora/sgc
  - override /dataset: pubmed
train:
  weight_decay: 7.4e-5
reference:
  test: 78.9

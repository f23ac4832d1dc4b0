# @package _global_
# 5 labels a class, for task=pretrain and for training with or without its encoder
defaults:
  - /experiment/cora/few_labels
  - override /dataset: dblp

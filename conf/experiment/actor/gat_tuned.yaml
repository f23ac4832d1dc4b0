# @package _global_
# GAT: the best of 4 trials on validation
defaults:
  - /experiment/cornell/gat_tuned
  - override /dataset: actor

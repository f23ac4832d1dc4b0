# @package _global_
# GAT-EDA: the best of 4 trials on validation
defaults:
  - /experiment/actor/phgcn_tuned
  - override /model: gat_eda

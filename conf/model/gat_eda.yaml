# @package _global_
# GAT-EDA: the structural half of Permutohedral-GCN alone
defaults:
  - phgcn
model:
  name: gat_eda
  global_attention: none

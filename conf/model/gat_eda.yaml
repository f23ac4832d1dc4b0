# @package _global_
# GAT-EDA: the structural half of Permutohedral-GCN alone
defaults:
  - phgcn
model:
  name: gat_eda
  global_attention: none
  direction: auto # or undirected, in, out, both
  edge_weights: auto # or raw, log, none
auto:
  tries: 1 # the others were chosen with global attention

# @package _global_
# Rows that sum to 1, as in the GCN paper
features:
  scaling: l1
auto:
  tries: 1

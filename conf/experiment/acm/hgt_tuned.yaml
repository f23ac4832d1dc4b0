# @package _global_
# HGT: the best of 3 settings on validation
defaults:
  - /exact
  - override /dataset: acm
  - override /model: hgt
model:
  input_dropout: 0.5
features:
  scaling: l2

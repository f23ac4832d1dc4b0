# @package _global_
# GAMLP's second version with JK attention, as published
defaults:
  - /experiment/ogbn-papers100M/gamlp_v2
model:
  attention: jk
  reference_layers: 4
  label_reference_layers: 4
  train_label_reference: false
reference:
  valid: 71.92 ± 0.04
  test: 68.07 ± 0.10
  parameters: 67560875

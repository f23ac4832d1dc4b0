# @package _global_
# GAMLP's second version with JK attention, as published
defaults:
  - /experiment/ogbn-products/gamlp_v2
model:
  attention: jk
  reference_layers: 2
  label_reference_layers: 2
  input_dropout: 0.3
reference:
  valid: 93.19 ± 0.03
  test: 83.54 ± 0.25

# @package _global_
# SAGN+SLE in three stages, as published in April 2021
defaults:
  - /experiment/ogbn-products/sagn_sle
model:
  hops: 5
  label_hops: 9
  zero_attention: false
trick:
  sle:
    stages: 3
    threshold: 0.9
train:
  stage_epochs: [1000, 200]
reference:
  valid: 92.87 ± 0.03
  test: 84.28 ± 0.14
  parameters: 2179678 # the count for 3 hops
  recipe_parameters: 2810462

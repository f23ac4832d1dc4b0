# @package _global_
# SAGN+SLE in four stages, then C&S, as published
defaults:
  - /experiment/ogbn-products/sagn_sle
  - override /trick: [sle, correct_smooth]
trick:
  correct_smooth:
    scale: 15
    correct_alpha: 0.45535
    correct_operator: dad
    smooth_alpha: 0.71535
    smooth_operator: dad
    rounds: 50
    keep: last
reference:
  valid: 93.02 ± 0.03
  test: 84.85 ± 0.10

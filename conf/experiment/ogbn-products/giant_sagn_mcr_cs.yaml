# @package _global_
# SAGN+MCR+C&S on GIANT's text features, as published
defaults:
  - /experiment/ogbn-products/giant_sagn_mcr
  - override /trick: [mcr, correct_smooth]
trick:
  correct_smooth:
    scale: 20
    correct_alpha: 0.42299
    correct_operator: dad
    smooth_alpha: 0.42942
    smooth_operator: dad
    rounds: 50
    keep: last
reference:
  valid: 93.87 ± 0.02
  test: 86.73 ± 0.08

# @package _global_
# SAGN+SCR+C&S on GIANT's text features, as published
defaults:
  - /experiment/ogbn-products/giant_sagn_scr
  - override /trick: [scr, correct_smooth]
trick:
  correct_smooth:
    scale: 20
    correct_alpha: 0.40032
    correct_operator: dad
    smooth_alpha: 0.49902
    smooth_operator: dad
    rounds: 50
    keep: last
reference:
  valid: 93.57 ± 0.04
  test: 86.80 ± 0.07

# @package _global_
# GAMLP+RLU+SCR+C&S, as published
defaults:
  - /experiment/ogbn-products/gamlp_rlu_scr
  - override /trick: [rlu, scr, correct_smooth]
trick:
  correct_smooth:
    scale: 20
    correct_alpha: 0.47808
    correct_operator: dad
    smooth_alpha: 0.4005
    smooth_operator: dad
    rounds: 50
    keep: last
reference:
  valid: 93.04 ± 0.05
  test: 85.20 ± 0.08

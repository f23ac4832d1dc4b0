# @package _global_
# NARS-SAGN with labels: the first stage of sagn_sle, as published
defaults:
  - /experiment/ogbn-mag/sagn_sle
trick:
  sle:
    stages: 1
reference:
  source: the SAGN authors
  valid: 54.12 ± 0.15
  test: 52.32 ± 0.25

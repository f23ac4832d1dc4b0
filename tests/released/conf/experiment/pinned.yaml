# @package _global_
# A made-up published score on the generated graph
defaults:
  - override /dataset: pinned
  - override /model: label_propagation
reference:
  source: a test
  test: 30.0 ± 1.0
  runs: 2

# @package _global_
# GBP with its authors' settings, and exact hops that leave out under 1% of the series
defaults:
  - /experiment/cora/gbp
  - override /dataset: pubmed
model:
  hops: 89
  alpha: 0.05
  hidden: 128
reference:
  test: 80.6 ± 0.4

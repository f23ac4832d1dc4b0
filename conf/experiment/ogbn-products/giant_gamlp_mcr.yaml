# @package _global_
# GAMLP+MCR on GIANT's text features, as published
defaults:
  - /experiment/ogbn-products/gamlp_mcr
dataset:
  features: X.all.xrt-emb.npy # GIANT's file, which you fetch yourself
model:
  hidden: 256
trick:
  mcr:
    decay: 0.99
    final_threshold: 0.7
reference:
  valid: 94.02 ± 0.04
  test: 85.91 ± 0.08
  parameters: 2144151
  features: 768
